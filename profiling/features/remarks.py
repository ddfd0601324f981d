"""The close reading, for stated ages and contact cues, of the few posts that pass the gate and the sieve."""

from datetime import UTC, date, datetime
from functools import cache, partial

from agewatch.profiling.text.cues import cues
from agewatch.profiling.text.memo import Memo
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.phrase_lines import piece, spaced
from agewatch.profiling.text.phrases import Phrasebook
from agewatch.profiling.text.stated_age import StatedAge, age_in, stated_age
from agewatch.profiling.text.tokens import Kind, Token, tokenize


class CloseReader:
    """`pairs` is always what the gate found in the whole post."""

    def __init__(self, normaliser: Normaliser) -> None:
        self._normaliser = normaliser
        self._chunks = cache(lambda book, lang: Memo(partial(self._spoken, book, lang)))
        self._pieces = cache(lambda book, lang, kind: Memo(partial(read_piece, normaliser, book, lang, kind)))

    def stated(self, text: str, lang: str, time: float | None, pairs: int) -> StatedAge | None:
        return age_in(partial(self._words, text, lang), pairs, lang, _day(time))

    def cues(self, text: str, lang: str, pairs: int) -> tuple[str, ...]:
        return cues(partial(self._words, text.replace("\n", " "), lang), pairs, lang)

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


def read_piece(normaliser: Normaliser, book: Phrasebook, lang: str, kind: Kind, text: str) -> str:
    """One token as typed, in the book's words. Only a word needs its standard form."""
    standard = normaliser.word(Token(text, 0, len(text), kind), lang) if kind is Kind.WORD else text
    return piece(book, text, standard, kind)


def _day(time: float | None) -> date | None:
    return None if time is None else datetime.fromtimestamp(time, UTC).date()
