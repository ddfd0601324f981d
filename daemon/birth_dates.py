"""Ages held as birth-date intervals, so that birthdays pass by themselves."""

import functools
import math
from datetime import date, timedelta

from msgspec import Struct

HOUR = 3600
DAY = 24 * HOUR
YEAR_SECONDS = 365.25 * DAY
ADULT_AGE = 18
POSSIBLE_AGES = range(5, 100)  # any other is an unset field or a slip of the hand
# Dates are counted in a calendar of twelve 31-day months, where an anniversary is always exactly one YEAR later.
YEAR = 372


def _day_number(day: date) -> int:
    return day.year * YEAR + (day.month - 1) * 31 + day.day - 1


@functools.lru_cache(maxsize=4096)
def _day_since_epoch(days: int) -> int:
    return _day_number(date(1970, 1, 1) + timedelta(days))


def today(time: float) -> int:
    return _day_since_epoch(math.floor(time) // DAY)


class Born(Struct, frozen=True, array_like=True, gc=False):
    """The first and the last day on which someone can have been born."""

    earliest: int
    latest: int

    @classmethod
    def on(cls, day: date) -> "Born":
        return cls(_day_number(day), _day_number(day))

    @classmethod
    def aged(cls, youngest: float, oldest: float, time: float) -> "Born":
        """For someone whose age in whole years is within these bounds at `time`."""
        day = today(time)
        return cls(day - (int(oldest) + 1) * YEAR + 1, day - int(youngest) * YEAR)

    def ages(self, time: float) -> tuple[float, float]:
        """The exact age at `time` lies in [low, high)."""
        day = today(time)
        return (day - self.latest) / YEAR, (day - self.earliest + 1) / YEAR

    def middle(self, time: float) -> float:
        return sum(self.ages(time)) / 2

    def years(self, time: float) -> int:
        """The lowest possible age in whole years: a declared 16 stays 16 until it must be 17."""
        return max((today(time) - self.latest) // YEAR, 0)

    def is_possible(self, time: float) -> bool:
        """Whether somebody who signs up at `time` could have this birth date."""
        return self.years(time) in POSSIBLE_AGES

    def overlaps(self, other: "Born") -> bool:
        return self.earliest <= other.latest and other.earliest <= self.latest

    def whole_years(self, time: float) -> tuple[int, int]:
        """The lowest and the highest possible age."""
        return self.years(time), (today(time) - self.earliest) // YEAR

    def exact_day(self) -> str | None:
        """The date as YYYY-MM-DD, if it is known."""
        year, day = divmod(self.latest, YEAR)
        return f"{year}-{day // 31 + 1:02}-{day % 31 + 1:02}" if self.earliest == self.latest else None

    def words(self, time: float) -> str:
        low, high = self.whole_years(time)
        return f"{low} or older" if high >= 100 else str(low) if high <= low else f"{low} to {high}"
