"""Ages and age groups as people write them: `12`, `14-17`, `under 14`, `50-XX`, `adult`, `10s`."""

import re
from collections.abc import Iterable

from agewatch.profiling.corpora.tables import fold, quoted

OLDEST = 120
# PAN 2013 stops at 47; the Blog corpus, whose groups it took, has some authors of 48.
PAN13 = {"10s": (13, 17), "20s": (23, 27), "30s": (33, 48)}
WORDS = {
    **dict.fromkeys(("adult", "adulto", "adulta", "mayordeedad"), (18, OLDEST)),
    **dict.fromkeys(("minor", "menor", "menordeedad"), (0, 17)),
}
YEARS = re.compile(r" ?(?:years?(?: old)?|yrs?|y/?o|a[ñn]os?)\.?$", re.IGNORECASE)
BETWEEN = re.compile(r"(?:between |entre |de )?(\d+) ?(?:[-–—_]|to|or|and|a|o|y) ?(\d+)")
BELOW = re.compile(r"(?:<|under|below|younger than|menor de|menos de)[ _-]?(\d+)")
UP_TO = re.compile(r"(?:<=|≤|up to|hasta) ?(\d+)|(\d+) (?:or (?:under|younger|less)|and under|o menos)")
# "Over 18" includes 18, as people use it.
FROM = re.compile(r"(?:>=?|≥|over|mayor de|más de)[ _-]?(\d+)|(\d+) ?(?:\+|-xx|(?:or|and) (?:over|older|more)|o más)")
LONGEST = 40  # characters


def number_of_years(text: str) -> float | None:
    found = re.fullmatch(r"[+-]?\d+(?:[.,]\d*)?(?:[eE][+-]?\d\d?)?", YEARS.sub("", text))
    return float(found[0].replace(",", ".")) if found and len(text) <= LONGEST else None


def age_span(text: str) -> tuple[int, int]:
    """The lowest and highest age in whole years. Raises ValueError where the text names no ages."""
    words = YEARS.sub("", text.lower()) if len(text) <= LONGEST else ""
    if fold(words) in WORDS:
        return WORDS[fold(words)]
    if found := BETWEEN.fullmatch(words):
        low, high = int(found[1]), int(found[2])
    elif found := BELOW.fullmatch(words):
        low, high = 0, int(found[1]) - 1
    elif found := UP_TO.fullmatch(words):
        low, high = 0, int(found[1] or found[2])
    elif found := FROM.fullmatch(words):
        low, high = int(found[1] or found[2]), OLDEST
    else:
        low = high = int(number_of_years(words) or 0)
    if not 0 <= low <= high <= OLDEST or not high:
        raise ValueError(f"{quoted(text)} is not an age; write it like 12, 14-17, under 14 or 18+")
    return low, high


def group_of(label: int | str, groups: Iterable[str]) -> str | None:
    """The one group that has this name or that holds all of these ages: 16 is in `14_17`, and `25-34` in `adult`."""
    groups = list(groups)
    fitting = [group for group in groups if group.casefold() == str(label).casefold()]
    if not fitting and (ages := _ages(str(label))):
        fitting = [group for group in groups if (span := _ages(group)) and span[0] <= ages[0] and ages[1] <= span[1]]
    return fitting[0] if len(fitting) == 1 else None


def _ages(group: str) -> tuple[int, int] | None:
    try:
        return PAN13.get(group.lower()) or age_span(group)
    except ValueError:
        return None
