"""Values that too many accounts share to be evidence: a form's default birth date, and a joke that many repeat.

The desk counts them, and publishes those that stand out in the registry's store, which every worker follows.
"""

import logging
from collections import Counter

import msgspec
from msgspec import Struct, structs

from agewatch.daemon.birth_dates import DAY, YEAR, Born
from agewatch.daemon.messages import Repeated, Statement, encode
from agewatch.daemon.store import Store
from agewatch.daemon.store_keys import BIRTH_DATE_COUNTS, COMMON_VALUES, WORDING_COUNTS

log = logging.getLogger(__name__)

# A default is shared by many, and by several times as many as the same day a year earlier or later. That spares a
# network which asks only for the year, and sends 1 January for everyone.
DEFAULT_LEAST_USERS, DEFAULT_LEAST_SHARE, DEFAULT_TIMES_NEIGHBOURS = 30, 0.005, 5
# A surge is this many accounts in two days, at several times the wording's usual rate.
SURGE_LEAST_USERS, SURGE_TIMES_USUAL = 40, 4
# A running joke is one sentence from this many accounts lately, and this share of all statements. It stands out only
# beside enough statements whose wording nobody shares.
JOKE_LEAST_USERS, JOKE_LEAST_SHARE, JOKE_LEAST_UNSHARED = 25, 0.03, 100
JOKE_DAYS = 14  # for which the wording then counts for little
USUAL_DAYS = 14  # over which the usual rate is averaged
REPEATED_WEIGHT = 0.1
MOST_JOKES, MOST_FINDINGS = 256, 26  # wordings, and days for each
WORDING_BUCKETS = 1 << 16  # wordings share counters, so their number is bounded and none can be read back
_ALL, _EVERY, _UNSHARED = b"all", b"every", b"unshared"


class CommonValues(Struct, frozen=True, array_like=True):
    birth_dates: tuple[int, ...] = ()
    jokes: dict[int, tuple[int, ...]] = {}  # the days on which each bucket's wording was found to be one

    @classmethod
    def read(cls, registry: Store) -> "CommonValues":
        stored = registry.get(COMMON_VALUES)
        return msgspec.msgpack.decode(stored, type=cls) if stored else cls()

    def is_default(self, born: Born) -> bool:
        return born.latest in self.birth_dates and born.earliest == born.latest

    def weight(self, statement: Statement) -> float:
        """A wording that was found to be a joke was one shortly before, too."""
        days = self.jokes.get(statement.wording % WORDING_BUCKETS, ()) if statement.wording else ()
        before = 2 if statement.bare else JOKE_DAYS
        return REPEATED_WEIGHT if any(-before <= statement.time // DAY - day <= JOKE_DAYS for day in days) else 1.0


class Rate(Struct, array_like=True):
    """How many accounts used a wording on `day`, on the day before, and on an average day before that."""

    day: int
    today: int = 0
    yesterday: int = 0
    usual: float = 0

    @property
    def lately(self) -> float:
        """About how many did so in the last USUAL_DAYS."""
        return self.today + self.yesterday + USUAL_DAYS * self.usual


class ValueCounts:
    """Kept by the desk's owner."""

    def __init__(self, desk: Store, registry: Store) -> None:
        self._desk, self._registry = desk, registry

    def add(self, repeated: Repeated, common: CommonValues) -> CommonValues:
        """Counts the values, and returns what is common now."""
        jokes = common.jokes
        for wording, bare, time in repeated.statements:
            bucket, day = wording % WORDING_BUCKETS, int(time // DAY)
            days = jokes.get(bucket, ())
            if self._is_joke(bucket, bare, day) and day > max(days, default=0) + JOKE_DAYS:
                log.warning("many accounts state an age in the same words; each now counts for little")
                jokes = jokes | {bucket: (*days, day)[-MOST_FINDINGS:]}
                jokes = dict(sorted(jokes.items(), key=lambda each: each[1][-1])[-MOST_JOKES:])
        defaults = self._defaults(repeated.birth_dates, common) if repeated.birth_dates else common.birth_dates
        if set(defaults) - set(common.birth_dates):
            log.warning("many profiles share one birth date, as a form's default would; it now counts as undeclared")
        updated = structs.replace(common, birth_dates=defaults, jokes=jokes)
        if updated != common:
            self._registry.put(COMMON_VALUES, encode(updated))
        return updated

    def _defaults(self, dates: list[int], common: CommonValues) -> tuple[int, ...]:
        total = self._add_to(_ALL, len(dates))
        counts = {date: self._add_to(date.to_bytes(4), more) for date, more in Counter(dates).items()}
        counts |= {date: self._count(date.to_bytes(4)) for date in common.birth_dates}
        return tuple(
            date
            for date, count in sorted(counts.items())
            if count >= max(DEFAULT_LEAST_USERS, DEFAULT_LEAST_SHARE * total)
            and all(count > DEFAULT_TIMES_NEIGHBOURS * self._count((date + gap).to_bytes(4)) for gap in (-YEAR, YEAR))
        )

    def _count(self, key: bytes) -> int:
        return int.from_bytes(self._desk.get(BIRTH_DATE_COUNTS + key) or b"")

    def _add_to(self, key: bytes, more: int) -> int:
        count = self._count(key) + more
        self._desk.put(BIRTH_DATE_COUNTS + key, count.to_bytes(6))
        return count

    def _is_joke(self, bucket: int, bare: bool, day: int) -> bool:
        """Counts one more account's use of a wording. Real children share bare ones, so only a surge marks those."""
        if day < (rate := self._rate(key := bucket.to_bytes(2), day)).day - 1:
            return False
        unshared, every = self._count_use(_UNSHARED, day, rate.lately < 1), self._count_use(_EVERY, day)
        rate = self._count_use(key, day)
        is_running = not bare and rate.lately >= max(JOKE_LEAST_USERS, JOKE_LEAST_SHARE * every.lately)
        return self._is_surging(rate, bare, day) or (is_running and unshared.lately >= JOKE_LEAST_UNSHARED)

    def _rate(self, key: bytes, day: int) -> Rate:
        stored = self._desk.get(WORDING_COUNTS + key)
        return _on(msgspec.msgpack.decode(stored, type=Rate), day) if stored else Rate(day)

    def _count_use(self, key: bytes, day: int, accounts: int = 1) -> Rate:
        rate = self._rate(key, day)
        rate.today += accounts
        self._desk.put(WORDING_COUNTS + key, encode(rate))
        return rate

    def _is_surging(self, rate: Rate, bare: bool, day: int) -> bool:
        """A bare wording can surge only once its usual rate could be known."""
        history = self._days_before(day) - 1
        if history < 1 and bare:
            return False
        usual = rate.usual / (1 - (1 - 1 / USUAL_DAYS) ** history) if history >= 1 else 0
        return rate.today + rate.yesterday >= max(SURGE_LEAST_USERS, SURGE_TIMES_USUAL * 2 * usual)

    def _days_before(self, day: int) -> int:
        """How long before this day the first statement came."""
        if not (first := self._desk.get(WORDING_COUNTS + _ALL)):
            self._desk.put(WORDING_COUNTS + _ALL, first := day.to_bytes(4))
        return day - int.from_bytes(first)


def _on(rate: Rate, day: int) -> Rate:
    """The rate, moved on to this day."""
    for _ in range(min(day - rate.day, 10 * USUAL_DAYS)):
        rate = Rate(day, 0, rate.today, rate.usual + (rate.yesterday - rate.usual) / USUAL_DAYS)
    return rate
