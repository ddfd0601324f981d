"""Gathers some users' evidence into columns, and has the model weigh it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from agewatch.daemon.birth_dates import DAY, YEAR_SECONDS, Born
from agewatch.daemon.messages import Statement
from agewatch.daemon.settings.engine import EngineSettings
from agewatch.daemon.users import claims
from agewatch.daemon.users.age_limits import AgeLimits
from agewatch.daemon.users.batch import Indices, objects
from agewatch.daemon.users.conditions import Conditions
from agewatch.daemon.users.details import Details
from agewatch.daemon.users.facts import may_be_under
from agewatch.daemon.users.rows import YOUNG
from agewatch.daemon.users.table import UserTable
from agewatch.profiling.evidence import contacts
from agewatch.profiling.evidence.age_classes import ADULT_CLASS, CLASSES, Flags, Floats
from agewatch.profiling.models.assessing import Assessments, assess_users
from agewatch.profiling.models.scoring import Styles


@dataclass(frozen=True)
class Scored:
    """One item for each user.

    `times` is each user's own event time, moved on by as long as they have been quiet. `aged` adds the whole years by
    which their events came late, so old posts do not make a child of someone who has grown up. A declared age is
    judged at the `present`.
    """

    slots: Indices
    details: list[Details]
    times: list[float]
    aged: list[float]
    present: list[float]
    minimum_ages: list[int]
    declared: list[Born | None]
    declared_ages: Floats
    youngest: list[Statement | None]
    heard: NDArray[np.uint64]  # the estimates of each user's contacts, user after user
    heard_ends: Indices
    contacts: Floats
    assessments: Assessments

    @cached_property
    def declares_under(self) -> Flags:
        """Whether the lowest age that each user ever declared may still be under their minimum."""
        return np.fromiter(map(may_be_under, self.youngest, self.minimum_ages, self.present), np.bool_)

    def heard_by(self, at: int) -> NDArray[np.uint64]:
        return self.heard[self.heard_ends[at - 1] if at else 0 : self.heard_ends[at]]


class Scoring:
    def __init__(self, table: UserTable, settings: EngineSettings, limits: AgeLimits) -> None:
        self._table, self._limits = table, limits
        self._half_life = settings.half_life_days * DAY

    def judge_style(self, slots: Indices, bags: Sequence[bytes], conditions: Conditions) -> None:
        """Keeps what the model makes of these bags, so that other news of a user can be weighed without theirs."""
        styles = conditions.model.style(bags, self._table.fold_draws[slots])
        self._table.columns["style"][slots], self._table.columns["style_age"][slots] = styles.likelihoods, styles.ages
        self._table.columns["has_style"][slots], self._table.languages[slots] = True, objects(styles.languages)

    def usual_score(self, conditions: Conditions) -> float:
        """The log odds of being under the minimum age, for someone of whom nothing is known."""
        unknown, minimum = np.full(1, np.nan), np.array([self._limits.minimum_age(None)])
        styles = Styles(np.full((1, CLASSES), np.nan), unknown, [None])
        model = conditions.model
        found = assess_users(model.parts, model.evidence, styles, unknown, minimum, {}, np.zeros((1, CLASSES)))
        return float(found.scores[0, YOUNG])

    def score(self, slots: Indices, conditions: Conditions) -> Scored:
        columns, details = self._table.columns.take(slots), self._table.details[slots].tolist()
        model, common = conditions.model, conditions.common
        own_times = columns["last_seen"] + np.maximum(conditions.now - columns["touched"], 0)
        aged_times = own_times + (columns["touched"] - columns["last_seen"]) // YEAR_SECONDS * YEAR_SECONDS
        aged = aged_times.tolist()
        minimum_ages = [self._limits.minimum_age(each.country) for each in details]
        declared = [claims.declared(each, common) for each in details]
        declared_ages = np.array(list(map(claims.declared_age, declared, aged)), float)
        claimed = {
            at: tuple(claim.at(aged[at], self._half_life) for claim in claims.dated_claims(each, common))
            for at, each in enumerate(details)
            if claims.has_claims(each)
        }
        lists = [each.social.contacts.values() if each.social else () for each in details]
        heard = np.fromiter(chain.from_iterable(lists), np.uint64)
        ends = np.fromiter(map(len, lists), np.int64, len(lists)).cumsum()
        rows = np.zeros((len(slots), CLASSES))
        if len(heard):
            rows = contacts.likelihoods(model.evidence, heard, ends)
        years = ((aged_times - columns["last_post"]) // YEAR_SECONDS).astype(np.int64) * (columns["judged"] > 0)
        languages = self._table.languages[slots].tolist()
        styles = Styles(_grown_older(columns["style"].astype(float), years), columns["style_age"] + years, languages)
        return Scored(
            slots,
            details,
            own_times.tolist(),
            aged,
            np.maximum(aged_times, conditions.now).tolist(),
            minimum_ages,
            declared,
            declared_ages,
            [claims.youngest_declared(each, common) for each in details],
            heard,
            ends,
            rows,
            assess_users(model.parts, model.evidence, styles, declared_ages, np.array(minimum_ages), claimed, rows),
        )


def _grown_older(likelihoods: Floats, years: Indices) -> Floats:
    """What writing from so many years ago says of each age class today."""
    for at in np.flatnonzero(years > 0).tolist():
        then = np.maximum(np.arange(CLASSES) - years[at], 0)
        adult = likelihoods[at, then[ADULT_CLASS] :].max()
        likelihoods[at] = likelihoods[at, then]
        likelihoods[at, ADULT_CLASS] = adult
    return likelihoods
