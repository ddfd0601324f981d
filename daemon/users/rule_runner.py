"""Applies the rules to users who have been scored, and reports what they find to the desk."""

from collections import defaultdict
from functools import partial

import numpy as np

from agewatch.daemon.alerts import Kind
from agewatch.daemon.birth_dates import ADULT_AGE
from agewatch.daemon.messages import Label, Report, Suspicion, Verdict, review_draw
from agewatch.daemon.settings.engine import EngineSettings
from agewatch.daemon.users import addressing, rows
from agewatch.daemon.users.age_limits import AgeLimits
from agewatch.daemon.users.claims import dated_claims, oldest_declared
from agewatch.daemon.users.conditions import Conditions
from agewatch.daemon.users.facts import Facts, is_under
from agewatch.daemon.users.outgoing import Outgoing
from agewatch.daemon.users.rows import OLD, YOUNG
from agewatch.daemon.users.rules import RULES, contact_with_minors, random_sample, under_minimum_age
from agewatch.daemon.users.rules.adults import as_adult
from agewatch.daemon.users.scoring import Scored
from agewatch.daemon.users.table import UserTable


class RuleRunner:
    def __init__(self, table: UserTable, settings: EngineSettings, limits: AgeLimits, out: Outgoing) -> None:
        self._table, self._settings, self._limits, self._out = table, settings, limits, out
        self.children_reported = 0  # new suspicions of being under the minimum age

    def apply(self, scored: Scored, conditions: Conditions, *, least_change: float = 0) -> None:
        """Passes over users whose scores have both moved by less than `least_change` since they were last judged."""
        columns, scores = self._table.columns, scored.assessments.scores.copy()
        scores[scored.declares_under, YOUNG] = under_minimum_age.CERTAIN_SCORE
        moved = ~(np.abs(scores - columns["scores"][scored.slots]).max(axis=1) < least_change)
        columns["scores"][scored.slots[moved]] = scores[moved]
        self._draw_sample(scored)
        for at, kinds in sorted(self.kinds_to_judge(scored).items()):
            if moved[at]:
                self._report(scored, at, kinds, conditions)
        for at, details in enumerate(scored.details):
            if details.social and details.social.watchers:
                slot, age = scored.slots[at], age_as_minor(self.facts(scored, at, conditions))
                addressing.tell_watchers(
                    self._table.keys[slot], self._table.user_ids[slot], details.social, age, self._out
                )

    def kinds_to_judge(self, scored: Scored) -> dict[int, set[Kind]]:
        """By place in the batch."""
        found = defaultdict(set, {at: set(each.reported) for at, each in enumerate(scored.details) if each.reported})
        for rule in RULES:
            for at in np.flatnonzero(rule.candidates(scored, self._settings)).tolist():
                found[at].add(rule.kind)
        return found

    def facts(self, scored: Scored, at: int, conditions: Conditions) -> Facts:
        details, slot = scored.details[at], scored.slots[at]
        return Facts(
            details,
            scored.assessments[at],
            scored.aged[at],
            scored.present[at],
            scored.minimum_ages[at],
            details.consent and self._limits.accepts_consent(details.country),
            scored.declared[at],
            scored.youngest[at],
            oldest_declared(details, conditions.common),
            dated_claims(details, conditions.common),
            scored.heard_by(at),
            int(self._table.columns["judged"][slot]),
            partial(self._cited, slot),
            self._settings,
        )

    def verdict(self, scored: Scored, at: int, label: Label) -> None:
        """Tells the desk of a label, beside the scores, which never depend on the user's own labels."""
        details, slot, scores = scored.details[at], scored.slots[at], scored.assessments.scores[at].tolist()
        minor = is_under(label, ADULT_AGE)
        verdict = Verdict(
            label.key,
            young_score=scores[YOUNG],
            young=is_under(label, scored.minimum_ages[at]),
            old_score=scores[OLD],
            old=None if minor is None else not minor,
            sampling_rate=details.sampling_rate,
            first=not details.ever_labelled,
            label_id=label.id or "",
            time=label.time,
            age=label.born.words(label.time),
            source=label.source,
            reviewer=label.reviewer,
            country=details.country,
            lang=self._table.languages[slot],
        )
        details.ever_labelled = True
        self._out.to_desk(verdict, slot)

    def _draw_sample(self, scored: Scored) -> None:
        """Draws users for blind review, and notes what their reviews found."""
        table, rate = self._table, self._settings.sample_rate
        eligible = table.columns["judged"][scored.slots] >= random_sample.LEAST_POSTS
        drawn_before = table.columns["review"][scored.slots] != rows.NOT_DRAWN
        for at in np.flatnonzero(drawn_before | eligible & (rate > 0)).tolist():
            details, slot = scored.details[at], scored.slots[at]
            if not details.sampling_rate and review_draw(table.keys[slot]) < rate:
                details.sampling_rate = rate
            if details.sampling_rate:
                under = is_under(details.label, scored.minimum_ages[at]) if details.label else None
                table.columns["review"][slot] = rows.REVIEWS[under]

    def _report(self, scored: Scored, at: int, kinds: set[Kind], conditions: Conditions) -> None:
        facts, slot, table = self.facts(scored, at, conditions), scored.slots[at], self._table
        details, before = facts.details, facts.details.reported
        if "contact_with_minors" in kinds and details.social:
            unasked = [key for key, each in contact_with_minors.of_concern(facts).items() if not each.watch]
            addressing.watch(table.keys[slot], details.social, unasked, self._out)
        found = suspicions(facts, kinds)
        if not found:
            return
        if contact := found.get("contact_with_minors"):
            details.suspect = as_adult(facts) if contact.state == "passes" else None
        going_on = [kind for kind, each in found.items() if each.state in ("passes", "holds")]
        details.reported = (*going_on, *(kind for kind in before if kind not in found))
        self.children_reported += "under_minimum_age" in going_on and "under_minimum_age" not in before
        youngest, oldest = scored.assessments.estimated_ages[at].tolist()
        report = Report(
            table.keys[slot],
            table.user_ids[slot],
            scored.times[at],
            facts.posts,
            facts.declared.years(facts.time) if facts.declared else None,
            facts.minimum_age,
            conditions.model.version,
            found,
            details.country,
            table.languages[slot],
            (youngest, oldest),
        )
        self._out.to_desk(report, slot)

    def _cited(self, slot: int, direction: int) -> tuple[str, ...]:
        order = np.argsort(-self._table.columns["cited_weights"][slot, direction], kind="stable")
        return tuple(dict.fromkeys(each for each in self._table.cited[slot, direction, order] if each))


def suspicions(facts: Facts, kinds: set[Kind]) -> dict[Kind, Suspicion]:
    """Of these kinds, those that pass and those that the desk holds."""
    found = {rule.kind: rule.judge(facts) for rule in RULES if rule.kind in kinds}
    held = facts.details.reported
    return {kind: each for kind, each in found.items() if each and (each.state == "passes" or kind in held)}


def age_as_minor(facts: Facts) -> int | None:
    """The age of a declared or suspected minor; None for anyone else."""
    label, assessment = facts.details.label, facts.assessment
    if label and (minor := is_under(label, ADULT_AGE)) is not None:
        age = int(label.born.middle(facts.time))
        return age if minor and age < ADULT_AGE else None
    ages = [each.years(facts.time) for each in (facts.declared, facts.youngest and facts.youngest.born) if each]
    if assessment.young.passes:
        ages.append(facts.minimum_age - 1)
    if assessment.minor:
        ages.append(min(int(assessment.style_age or ADULT_AGE), ADULT_AGE - 1))
    return min(ages) if ages and min(ages) < ADULT_AGE else None
