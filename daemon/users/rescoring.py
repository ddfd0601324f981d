"""Scores users and acts on the result, for each of the three things that can change a score."""

import numpy as np
from msgspec import Struct

from agewatch.daemon.messages import Label
from agewatch.daemon.settings.engine import EngineSettings
from agewatch.daemon.tally import Tally
from agewatch.daemon.users import estimates
from agewatch.daemon.users.age_limits import AgeLimits
from agewatch.daemon.users.batch import Indices
from agewatch.daemon.users.conditions import Conditions
from agewatch.daemon.users.contacts import Contacts
from agewatch.daemon.users.outgoing import Outgoing
from agewatch.daemon.users.rule_runner import RuleRunner
from agewatch.daemon.users.score_metrics import ScoreMetrics
from agewatch.daemon.users.scoring import Scored, Scoring
from agewatch.daemon.users.table import UserTable
from agewatch.daemon.users.teaching import Teaching
from agewatch.daemon.users.writing import Writing
from agewatch.profiling.evidence.age_classes import Flags
from agewatch.profiling.models.change import follow_many
from agewatch.profiling.ragged import Ragged

LEAST_CHANGE = 0.15  # of a score, before news from contacts has the rules applied again


class News(Struct):
    """What some users' latest events ask for besides a score. Each holds slots."""

    labels: dict[int, Label] = {}
    retracted: set[int] = set()  # a label that may have been learnt is gone
    redescribed: set[int] = set()  # what the ledger holds of their age or claims has changed


class Rescorer:
    def __init__(
        self, table: UserTable, contacts: Contacts, settings: EngineSettings, out: Outgoing, tally: Tally
    ) -> None:
        self._table, self._contacts, self._settings, self._out = table, contacts, settings, out
        self.limits = AgeLimits(settings)
        self.writing = Writing(table, settings.half_life_days)
        self.scoring = Scoring(table, settings, self.limits)
        self.rules = RuleRunner(table, settings, self.limits, out)
        self._teaching = Teaching(table, self.writing, settings, out)
        self._metrics = ScoreMetrics(tally)

    def after_events(self, slots: Indices, at_point: Flags, news: News, conditions: Conditions) -> None:
        """For users whose own events call for a score. Those `at_point` have reached a scoring point."""
        merged = self.writing.merge_pending(slots, at_point)
        if at_point.any():
            self._follow_change(slots[at_point], merged.blocks[at_point], conditions)
        self._judge_style(slots, merged.bags, conditions)
        scored = self.scoring.score(slots, conditions)
        self._metrics.add(scored, has_model=bool(conditions.model.parts))
        if news.labels:
            for at, slot in enumerate(slots.tolist()):
                if slot in news.labels:
                    self.rules.verdict(scored, at, news.labels[slot])
        self._act(scored, conditions)
        due = at_point & self._teaching.is_due(slots)
        if news.redescribed:
            due |= np.isin(slots, list(news.redescribed)) & (self._table.columns["taught_at"][slots] > 0)
        self._teaching.send_samples(scored, np.flatnonzero(due), conditions)
        self._teaching.send_labelled(scored, news.retracted, conditions)

    def after_others(self, slots: Indices, conditions: Conditions, *, only_contacts: bool = False) -> Scored:
        """For users of whom there is news from other users."""
        scored = self._with_kept_style(slots, conditions)
        self._act(scored, conditions, LEAST_CHANGE if only_contacts else 0)
        return scored

    def after_time(self, slots: Indices, conditions: Conditions, *, rescore: bool) -> int:
        """For users whom a sweep visits. Returns how many are newly suspected of being under the minimum age."""
        if not len(slots):
            return 0
        before, columns = self.rules.children_reported, self._table.columns
        columns["tellings"][slots] = 0
        scored = self.with_fresh_style(slots, conditions) if rescore else self._with_kept_style(slots, conditions)
        self._act(scored, conditions)
        if rescore and conditions.common.birth_dates:
            dropped = [
                bool(own.declared and not kept) for own, kept in zip(scored.details, scored.declared, strict=True)
            ]
            self._teaching.send_samples(scored, np.flatnonzero((columns["taught_at"][slots] > 0) & dropped), conditions)
        return self.rules.children_reported - before

    def with_fresh_style(self, slots: Indices, conditions: Conditions) -> Scored:
        self._judge_style(slots, self.writing.with_pending(slots), conditions)
        return self.scoring.score(slots, conditions)

    def _with_kept_style(self, slots: Indices, conditions: Conditions) -> Scored:
        columns = self._table.columns
        if len(lacking := slots[(columns["judged"][slots] > 0) & ~columns["has_style"][slots]]):
            self._judge_style(lacking, self.writing.with_pending(lacking), conditions)
        return self.scoring.score(slots, conditions)

    def _judge_style(self, slots: Indices, merged: Ragged, conditions: Conditions) -> None:
        self.scoring.judge_style(slots, self.writing.current(slots, merged), conditions)

    def _follow_change(self, slots: Indices, blocks: Ragged, conditions: Conditions) -> None:
        table, keys = self._table, self._table.fold_draws[slots]
        histories, changes = follow_many(conditions.model, keys, blocks, table.detectors[slots])
        table.detectors.put(slots, histories)
        table.columns["tellings"][slots] = 0
        for at, change in changes.items():
            table.details[slots[at]].change = float(table.columns["last_seen"][slots[at]]), change

    def _act(self, scored: Scored, conditions: Conditions, least_change: float = 0) -> None:
        self.rules.apply(scored, conditions, least_change=least_change)
        self._contacts.tell(scored, conditions)
        if self._settings.estimates:
            estimates.publish(self._table, scored, conditions.model.version, self._out)
