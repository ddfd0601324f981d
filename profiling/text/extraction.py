"""Finds what one post, bio or name says outright, in every language that has phrases, whatever the text's tag."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime

from agewatch.profiling.text import phrase_search
from agewatch.profiling.text.cues import CUES, cues
from agewatch.profiling.text.lexicons import slang
from agewatch.profiling.text.phrase_lines import LineWriter, atoms
from agewatch.profiling.text.phrase_search import Match
from agewatch.profiling.text.phrases import phrasebooks
from agewatch.profiling.text.stated_age import AGES, StatedAge
from agewatch.profiling.text.statements import (
    BIO_RULES,
    NAME_RULES,
    POST_RULES,
    WISH_RULES,
    birth_year_ages,
    numbers_in,
    stated_age,
)

# The names of the patterns that are looked for in each kind of text.
IN_POSTS = tuple(POST_RULES)
IN_ADDRESSED_POSTS = (*CUES, *WISH_RULES, "asks_age", "answer")
_IN_BIOS = tuple(BIO_RULES)
_IN_NAMES = tuple(NAME_RULES)

Among = Container[tuple[LineWriter, tuple[str, ...]]] | None  # a book's writer, and names of its patterns

_DIGITS = re.compile(r"\d+")
_AGES_IN_NAMES = range(10, 60)  # other numbers of two digits are years: "sofi09", "tom87"


@dataclass(frozen=True, slots=True)
class Extraction:
    """What one post says outright. All but `stated` are read only in a post that addresses somebody."""

    stated: StatedAge | None = None  # the author's own age
    cues: tuple[str, ...] = ()
    wish: StatedAge | None = None  # the addressee's age, from a birthday wish
    asks_age: bool = False
    number: int | None = None  # the post is this number and little more, so it may answer that question


_NOTHING = Extraction()


class Extractor:
    """Texts must be free of markup and quoted lines. `time` is in epoch seconds; without it, no birth year is read.

    `forms` holds a language's chat forms and their standard forms, in place of those in its `slang.tsv`.
    """

    def __init__(self, forms: Mapping[str, Mapping[str, str]] | None = None) -> None:
        self.writers = [LineWriter(book, (forms or {}).get(book.lang) or slang(book.lang)) for book in phrasebooks()]

    def post(
        self, text: str, time: float | None = None, addressed: bool = False, among: Among = None
    ) -> Extraction | None:
        """None if the post says nothing. A caller that has run the prefilters says which passed."""
        found = atoms(text)
        stated = stated_age(self._matches(found, IN_POSTS, among), _day(time))
        matches = self._matches(found, IN_ADDRESSED_POSTS, among) if addressed else []
        if not matches:
            return Extraction(stated) if stated else None
        numbers = (numbers_in(match)[0] for match in matches if match.name == "answer")
        extraction = Extraction(
            stated,
            cues(matches),
            wish=stated_age((match for match in matches if match.name in WISH_RULES), None),
            asks_age=any(_asks_age(match) for match in matches),
            number=next((number for number in numbers if number in AGES), None),
        )
        return None if extraction == _NOTHING else extraction

    def bio(self, text: str, time: float | None = None) -> StatedAge | None:
        """In a bio an age needs no verb: "12 | madrid" counts too."""
        found = atoms(text)
        return self._in_profile(found, self._matches(found, IN_POSTS) + self._matches(found, _IN_BIOS), time)

    def name(self, text: str, time: float | None = None) -> StatedAge | None:
        """A "name" for a plain age ("Sofi 12 años"), or a "name_number" for a number that may be one ("sofi2014")."""
        found = atoms(text.replace("_", " ").lstrip("@"))
        numbers = _DIGITS.findall(" ".join(found).replace("2k", "20"))
        if not numbers:
            return None
        matches = self._matches(found, _IN_NAMES)
        if matches or len(numbers) > 1:
            return self._in_profile(found, matches, time)
        return _name_number(numbers[0], _day(time))

    def _matches(self, found: list[str], names: tuple[str, ...], among: Among = None) -> list[Match]:
        writers = (writer for writer in self.writers if among is None or (writer, names) in among)
        return [match for writer in writers for match in phrase_search.matches(writer.line(found), names)]

    def _in_profile(self, found: list[str], matches: list[Match], time: float | None) -> StatedAge | None:
        return stated_age(matches, _day(time), [writer.line(found) for writer in self.writers]) if matches else None


def _asks_age(match: Match) -> bool:
    return match.name == "asks_age" and not match.line.ends_at("warning", match.start, 8)


def _name_number(digits: str, today: date | None) -> StatedAge | None:
    if len(digits) not in (2, 4):
        return None
    if int(digits) in _AGES_IN_NAMES and len(digits) == 2:
        return StatedAge("name_number", int(digits), int(digits))
    if today is None or (len(digits) == 4 and int(digits) < 100):
        return None
    low, high = birth_year_ages(int(digits), today)
    return StatedAge("name_number", low, high) if low in AGES and high in AGES else None


def _day(time: float | None) -> date | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).date()
