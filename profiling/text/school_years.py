"""Turns a school year into ages, in each school system that uses those words."""

from agewatch.profiling.text.phrase_lines import Line

AgesByCountry = tuple[tuple[str, int, int], ...]  # a country's code, and the youngest and oldest usual age
EVERYWHERE = ""  # the country of a row that names none


def school_ages(line: Line, start: int, number: int) -> AgesByCountry:
    """The ages of the level at `start`, whose first number is `number`. Empty if no system has such a year.

    Where a country uses the words for two levels, its ages span both.
    """
    book = line.book
    stops = {level: book.pattern(level).end(line.symbols, start) for level in book.levels}
    longest = max(stops.values())  # "junior in college" before "junior"
    spans: dict[str, tuple[int, int]] = {}
    for system in (system for level, stop in stops.items() if stop == longest for system in book.levels[level]):
        first, last = system.get("years", (number, number))
        if first <= number <= last:
            low, high = (age + number - first for age in system["ages"])
            for country in system.get("in", EVERYWHERE).split(" "):
                youngest, oldest = spans.get(country, (low, high))
                spans[country] = min(low, youngest), max(high, oldest)
    return tuple((country, low, high) for country, (low, high) in sorted(spans.items()))
