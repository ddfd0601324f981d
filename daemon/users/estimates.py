"""Each user's current estimate, for other services to keep in a table."""

from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec
import numpy as np

from agewatch.daemon.birth_dates import ADULT_AGE
from agewatch.daemon.users.outgoing import Outgoing
from agewatch.daemon.users.scoring import Scored
from agewatch.daemon.users.table import UserTable
from agewatch.profiling.evidence.age_classes import Floats, Ints

# What counts as a move. A chance is compared by the arcsine of its root, so that 0.50 must reach 0.55, and 0.01 only
# 0.02: small chances decide who is checked next.
CHANCE_STEP, YEARS_STEP = 0.05, 2


def publish(table: UserTable, scored: Scored, model_version: str, out: Outgoing) -> None:
    """Sends the estimates that are new, or have moved since they were last sent."""
    chances, ages = _estimated(scored)
    chance_steps = np.arcsin(np.sqrt(chances.clip(0, 1))) / CHANCE_STEP
    current = np.column_stack([chance_steps, ages / YEARS_STEP, scored.minimum_ages])
    moved = np.flatnonzero(~(np.abs(current - table.columns["published"][scored.slots]).max(axis=1) < 1))
    table.columns["published"][scored.slots[moved]] = current[moved]
    for at in moved.tolist():
        out.estimate(scored.slots[at], _encoded(table, scored, at, chances, ages, model_version))


def encoded(table: UserTable, scored: Scored, model_version: str) -> Iterable[bytes]:
    chances, ages = _estimated(scored)
    return (_encoded(table, scored, at, chances, ages, model_version) for at in range(len(ages)))


def _estimated(scored: Scored) -> tuple[Floats, Ints]:
    """The chances of being under the minimum age and of being a minor, and the likely ages.

    As in the rules, a declared age under the minimum overrules the model, and a label overrules both.
    """
    assessments = scored.assessments
    chances, ages = np.column_stack([assessments.p_under, assessments.p_minor]), assessments.estimated_ages.copy()
    for at, details in enumerate(scored.details):
        if known := details.label or (scored.youngest[at] if scored.declares_under[at] else None):
            low, high = known.born.whole_years(scored.present[at])
            if details.label and high - low <= 1:  # "13" a week ago may be 14 by now, but is no reason to doubt
                high = low
            ages[at] = ages[at].clip(low, high)
            for column, limit in enumerate((scored.minimum_ages[at], ADULT_AGE)):
                if low >= limit or high < limit or (not details.label and low < limit):
                    chances[at, column] = low < limit
    return chances, ages


def _encoded(table: UserTable, scored: Scored, at: int, chances: Floats, ages: Ints, model_version: str) -> bytes:
    slot, (under, minor), (youngest, oldest) = scored.slots[at], chances[at].tolist(), ages[at].tolist()
    return msgspec.json.encode(
        {
            "user_id": table.user_ids[slot],
            "time": datetime.fromtimestamp(int(scored.times[at]), UTC),
            "minimum_age": scored.minimum_ages[at],
            "posts": int(table.columns["posts"][slot]),
            "model_version": model_version,
            "estimated_age": {"min": youngest, "max": oldest},
            "p": {"under_minimum": round(under, 5), "minor": round(minor, 5)},
        }
    )
