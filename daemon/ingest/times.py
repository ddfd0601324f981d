"""Times and birth dates as systems and people write them. A date that could be either of two is never guessed.

Each reader raises ValueError with a cause that does not repeat the value.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from agewatch.daemon.birth_dates import DAY
from agewatch.daemon.ingest.events import MAX_AGE
from agewatch.daemon.ingest.values import unwrapped
from agewatch.daemon.ingest.written_dates import written_time

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
NAIVE_EPOCH = EPOCH.replace(tzinfo=None)
EARLIEST = datetime(2000, 1, 1, tzinfo=UTC).timestamp()
MAX_AHEAD = DAY
# Seconds to nanoseconds. A time is in the first unit that puts it before the year 5138, which is 1973 in the next.
TICKS_A_SECOND = np.array([1, 1e3, 1e6, 1e9])
UNIT_ENDS = 1e11 * TICKS_A_SECOND[:-1]
MOST_DAYS = 100_000  # a smaller number counts days, and not seconds
SPREADSHEET_DAYS_TO_EPOCH = 25_569  # a spreadsheet counts days from 1899-12-30
YEARS = range(1900, 2100)

_NUMBER = re.compile(r"[-+]?\d+(?:[.,]\d+)?(?:e\+?\d+)?", re.IGNORECASE)
_COMPACT_DATE = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{6})?")
_DOT_NET_DATE = re.compile(r"/Date\((-?\d+)(?:[+-]\d{4})?\)/")  # milliseconds since 1970 in UTC


@dataclass(frozen=True)
class DateStyle:
    """What is known of how a source writes dates."""

    format: str | None = None  # for strptime
    day_first: bool | None = None  # in 03/05/2015
    day_numbers: Literal["since_1970", "spreadsheet"] | None = None

    @classmethod
    def of(cls, format: str | None, day_numbers: Literal["since_1970", "spreadsheet"] | None) -> "DateStyle":
        """A format's order of day and month also holds for values that differ from it, as by having a time."""
        day, month = ((format or "").find(code) for code in ("%d", "%m"))
        return cls(format, day < month if min(day, month) >= 0 else None, day_numbers)


def event_times(values: Sequence[Any], style: DateStyle, now: float) -> tuple[NDArray[np.float64], dict[int, str]]:
    """Epoch seconds, with NaN for a value that is absent or bad; and by position, why a value is not a time."""
    seconds = _uniform_times(values)
    faults = {}
    for at in np.flatnonzero(~((seconds >= EARLIEST) & (seconds <= now + MAX_AHEAD))).tolist():
        if (value := unwrapped(values[at])) in (None, ""):
            continue
        try:
            seconds[at] = own = moment(value, style).timestamp()
            if not EARLIEST <= own <= now + MAX_AHEAD:
                raise ValueError("it is before 2000 or more than a day ahead")
        except ValueError as error:
            seconds[at], faults[at] = np.nan, str(error)
    return seconds, faults


def _uniform_times(values: Sequence[Any]) -> NDArray[np.float64]:
    """A whole column at once if it is all numbers or all RFC 3339; otherwise NaN."""
    with suppress(ValueError, TypeError, OverflowError):
        if not values or type(values[0]) in (int, float):
            return _epoch_seconds(np.array(msgspec.convert(values, list[float])))
        moments = msgspec.convert(values, list[datetime])
        in_utc = "".join(values).split("Z")[:-1] if type(values[0]) is str else []
        if len(in_utc) == len(values):  # NumPy takes no offsets, but is faster
            return np.array(in_utc, "datetime64[us]").astype(np.int64) / 1e6
        return np.array([(each - (EPOCH if each.tzinfo else NAIVE_EPOCH)).total_seconds() for each in moments])
    return np.full(len(values), np.nan)


def _epoch_seconds(numbers: Any) -> NDArray[np.float64]:
    return np.asarray(numbers / TICKS_A_SECOND[UNIT_ENDS.searchsorted(numbers, "right")])


def moment(value: Any, style: DateStyle) -> datetime:
    """The time with its zone, which is UTC if it names none."""
    try:
        found = _written(value, style) or _counted(_number(value), style)
    except OverflowError:
        raise ValueError("it is not a date") from None
    return found if found.tzinfo else found.replace(tzinfo=UTC)


def birth_dates(values: Sequence[Any], style: DateStyle, as_of: list[float]) -> tuple[list[Any], dict[int, str]]:
    """The days, with None for a value that is absent or bad; and by position, why a value is not a birth date."""
    days: list[date | None] = [None] * len(values)
    faults = {}
    for at, value in enumerate(map(unwrapped, values)):
        try:
            days[at] = None if value in (None, "") else _birth_date(value, style, as_of[at])
        except ValueError as error:
            faults[at] = str(error)
    return days, faults


def _birth_date(value: Any, style: DateStyle, time: float) -> date:
    """The day, which must be no later than that of `time`, and within a lifetime of it."""
    today = (EPOCH + timedelta(seconds=time)).date()
    try:
        found = _written(value, style, latest_year=today.year)
    except OverflowError:
        raise ValueError("it is not a date") from None
    readings = [found.date()] if found else _counted_days(_number(value), style)
    possible = [day for day in readings if 0 <= (today - day).days < (MAX_AGE + 1) * 365.25]
    if not possible:
        raise ValueError(f"it is in the future or over {MAX_AGE} years ago")
    if len(set(possible)) > 1:
        raise ValueError("it is an ambiguous number; write it as YYYY-MM-DD")
    return possible[0]


def _written(value: Any, style: DateStyle, latest_year: int = YEARS[-1]) -> datetime | None:
    """The time that this value spells out, or None if it is a count of days or seconds."""
    if isinstance(value, date):
        return value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    if isinstance(value, dict | list):
        return _from_parts(value)
    text = str(value).strip()
    if style.format:
        with suppress(ValueError):
            found = datetime.strptime(text, style.format)
            return found.replace(year=found.year - 100) if "%y" in style.format and found.year > latest_year else found
    if counted := _DOT_NET_DATE.fullmatch(text):
        return EPOCH + timedelta(milliseconds=int(counted[1]))
    if _NUMBER.fullmatch(text) and not _COMPACT_DATE.fullmatch(text):
        return None
    return written_time(text, style.day_first, latest_year)


def _from_parts(value: dict[str, Any] | list[Any]) -> datetime:
    """Protobuf's and Firestore's times and dates as objects, and the lists in which Java's Jackson writes dates."""
    with suppress(KeyError, TypeError, ValueError):
        if isinstance(value, list):
            return datetime(*value[:6])
        value = {name.lstrip("_"): part for name, part in value.items()}
        if "seconds" in value:
            return EPOCH + timedelta(seconds=int(value["seconds"]), microseconds=int(value.get("nanos", 0)) // 1000)
        return datetime(value["year"], value["month"], value["day"])
    raise ValueError("it is not a date")


def _number(value: Any) -> float:
    return float(str(value).replace(",", "."))


def _counted(number: float, style: DateStyle) -> datetime:
    if number >= MOST_DAYS or not style.day_numbers:
        return EPOCH + timedelta(seconds=float(_epoch_seconds(number)))
    days = number - SPREADSHEET_DAYS_TO_EPOCH * (style.day_numbers == "spreadsheet")
    return EPOCH + timedelta(seconds=round(days * DAY))


def _counted_days(number: float, style: DateStyle) -> list[date]:
    """Each birth date that this number may stand for."""
    if abs(number) >= MOST_DAYS:
        # A number of seconds is also one of milliseconds in January 1970. That counts only if it falls on a midnight.
        in_each_unit = [days for days in (number / TICKS_A_SECOND / DAY).tolist() if abs(days) < MOST_DAYS]
        counts = in_each_unit[:1] + [days for days in in_each_unit[1:] if days.is_integer()]
    elif style.day_numbers == "spreadsheet":
        counts = [number, number - SPREADSHEET_DAYS_TO_EPOCH]
    elif not style.day_numbers and number in YEARS:
        raise ValueError("it may be a year or a count of days; write it as YYYY-MM-DD")
    else:
        counts = [number]
    return [(EPOCH + timedelta(days)).date() for days in counts]
