"""The close reading, for stated ages and contact cues, of the few posts that pass the gate."""

import re
from datetime import UTC, date, datetime
from functools import cache, partial
from typing import NamedTuple

from agewatch.profiling.text.cues import cues_in
from agewatch.profiling.text.memo import Memo
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.phrase_lines import piece, piece_of_line, spaced
from agewatch.profiling.text.phrases import Phrasebook, phrasebooks
from agewatch.profiling.text.stated_age import StatedAge, age_in, sieve_for, stated_age
from agewatch.profiling.text.tokens import Kind, Token, tokenize

NEIGHBOURS = 5  # chunks on each side of a place
_WORD_START = re.compile(r"(?<!\S)\w")


class Place(NamedTuple):
    """A chunk of a post between its neighbours."""

    before: str
    own: str
    after: str
    starts: bool  # whether the post does, with `before`
    ends: bool


class CloseReader:
    """`pairs` is always what the gate found in the whole post."""

    def __init__(self, normaliser: Normaliser) -> None:
        self._normaliser = normaliser
        self._chunks = cache(lambda book, lang: Memo(partial(self._spoken, book, lang)))
        self._pieces = cache(lambda book, lang, kind: Memo(partial(self._piece, book, lang, kind)))

    def may_state(self, place: Place, lang: str, pairs: int) -> bool:
        """Whether a statement may lie where a pair closes. Most such places hold none, and this reads far less."""
        for book in phrasebooks(lang):
            if sieve := sieve_for(book, pairs):
                before, own, after = (self._words(text, lang, book) for text in place[:3])
                excerpt = piece_of_line(book, " ".join(["\n" * place.starts, before, own, after, "\n" * place.ends]))
                if sieve.may_span(
                    excerpt, None if place.starts else _fewest(before), None if place.ends else _fewest(after)
                ):
                    return True
        return False

    def stated(self, text: str, lang: str, time: float | None, pairs: int) -> StatedAge | None:
        return age_in(partial(self._words, text, lang), pairs, lang, _day(time))

    def cues(self, text: str, lang: str, pairs: int) -> tuple[str, ...]:
        return cues_in(partial(self._words, text.replace("\n", " "), lang), pairs, lang)

    def bio(self, text: str, lang: str, time: float | None) -> StatedAge | None:
        tokens = tokenize(text)
        standards = [self._normaliser.word(token, lang) for token in tokens]
        return stated_age(tokens, standards, lang, _day(time), bio=True, text=text)

    def _words(self, text: str, lang: str, book: Phrasebook) -> str:
        said = self._chunks(book, lang).__getitem__
        return "\n".join([" ".join(map(said, row.split())) for row in text.split("\n")])

    def _spoken(self, book: Phrasebook, lang: str, chunk: str) -> str:
        tokens, pieces = tokenize(chunk), self._pieces
        return spaced(tokens, [pieces(book, lang, kind)[text] for text, _, _, kind in tokens])

    def _piece(self, book: Phrasebook, lang: str, kind: Kind, text: str) -> str:
        standard = self._normaliser.word(Token(text, 0, len(text), kind), lang) if kind is Kind.WORD else text
        return piece(book, text, standard, kind)


def _fewest(words: str) -> int:
    """How many words these come to in a line at the least, given that two can be one number."""
    return max(len(_WORD_START.findall(words)) - 1, 0)


def _day(time: float | None) -> date | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).date()
