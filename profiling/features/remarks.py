"""The close reading, for stated ages and contact cues, of the few posts that pass the gate."""

import re
from datetime import UTC, date, datetime
from functools import cache, partial

from agewatch.profiling.features.excerpts import Excerpt
from agewatch.profiling.text.cues import cue_sieve, cues_in
from agewatch.profiling.text.memo import Memo
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.phrase_lines import piece, piece_of_line, spaced
from agewatch.profiling.text.phrase_sieve import Sieve
from agewatch.profiling.text.phrases import Phrasebook, phrasebooks
from agewatch.profiling.text.stated_age import StatedAge, age_in, age_sieve, stated_age
from agewatch.profiling.text.tokens import Kind, Token, tokenize

_WORD_START = re.compile(r"(?<!\S)\w")


class CloseReader:
    """`pairs` is always what the gate found in the whole post."""

    def __init__(self, normaliser: Normaliser) -> None:
        self._normaliser = normaliser
        self._chunks = cache(lambda book, lang: Memo(partial(self._spoken, book, lang)))
        self._pieces = cache(lambda book, lang, kind: Memo(partial(self._piece, book, lang, kind)))

    def may_state(self, excerpt: Excerpt, lang: str, pairs: int) -> bool:
        """Whether a statement may lie where a pair closes. Most such places hold none, and this reads far less."""
        return any(self._may_hold(excerpt, lang, book, age_sieve(book, pairs), "\n") for book in phrasebooks(lang))

    def may_ask(self, excerpt: Excerpt, lang: str, pairs: int) -> bool:
        """The same for a cue, which a line's end does not break."""
        return any(self._may_hold(excerpt, lang, book, cue_sieve(book, pairs), " ") for book in phrasebooks(lang))

    def stated(self, text: str, lang: str, time: float | None, pairs: int) -> StatedAge | None:
        return age_in(partial(self._words, text, lang, "\n"), pairs, lang, _day(time))

    def cues(self, text: str, lang: str, pairs: int) -> tuple[str, ...]:
        return cues_in(partial(self._words, text, lang, " "), pairs, lang)

    def bio(self, text: str, lang: str, time: float | None) -> StatedAge | None:
        tokens = tokenize(text)
        standards = [self._normaliser.word(token, lang) for token in tokens]
        return stated_age(tokens, standards, lang, _day(time), bio=True, text=text)

    def _may_hold(self, excerpt: Excerpt, lang: str, book: Phrasebook, sieve: Sieve | None, line_end: str) -> bool:
        if not sieve:
            return False
        *texts, starts, ends = excerpt
        before, own, after = (self._words(text, lang, line_end, book) for text in texts)
        words = piece_of_line(book, " ".join(["\n" * starts, before, own, after, "\n" * ends]))
        return sieve.may_span(words, None if starts else _fewest(before), None if ends else _fewest(after))

    def _words(self, text: str, lang: str, line_end: str, book: Phrasebook) -> str:
        said = self._chunks(book, lang).__getitem__
        return line_end.join([" ".join(map(said, row.split())) for row in text.split("\n")])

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
