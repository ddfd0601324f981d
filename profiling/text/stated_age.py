"""Reads an author's own present age from what they say."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Literal

from agewatch.profiling.text.tokens import Token

_AGE = re.compile(r"\b(?:tengo|i am|i'm) (\d\d) (?:años|years old)(?! de)")


@dataclass(frozen=True, slots=True)
class StatedAge:
    """The author's age in whole years, both ends included."""

    kind: Literal["age", "birthday", "birth_year", "school_year"]
    min: int
    max: int


def stated_age(
    tokens: Sequence[Token], standards: Sequence[str], lang: str, today: date | None, *, bio: bool = False
) -> StatedAge | None:
    """What a post says of its author's age. Without `today`, birth years are not read."""
    found = _AGE.search(" ".join(standards).lower())
    return StatedAge("age", int(found[1]), int(found[1])) if found else None
