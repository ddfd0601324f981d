"""The close reading, for stated ages and contact cues, of the few posts that pass the gate."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache, partial

from agewatch.profiling.text.cues import cues
from agewatch.profiling.text.normaliser import Normaliser
from agewatch.profiling.text.stated_age import StatedAge, stated_age
from agewatch.profiling.text.stated_age_gate import gate
from agewatch.profiling.text.tokens import Kind, Token, tokenize

_LONG_POST = 1500  # characters
_STRETCH = re.compile(r"(?:\S++\s*+){1,20}")  # more words than any statement of age has
_QUOTATION_MARKS = re.compile(r"""["“”«»„]|&quot;|(?<!\w)['‘’]|['‘’](?!\w)""")
_REMEMBERED_TOKENS, _LONGEST_REMEMBERED = 1 << 15, 40


class CloseReader:
    """`gates` gives what the gate finds in each of some texts of one language."""

    def __init__(self, normaliser: Normaliser, gates: Callable[[list[str], str], list[int]]) -> None:
        self._gates = gates
        self._standard = partial(_standard, normaliser)
        self._remembered = lru_cache(_REMEMBERED_TOKENS)(self._standard)

    def stated(self, text: str, lang: str, time: float | None, pairs: int | None) -> StatedAge | None:
        """`pairs` is what the gate found in a post, or None for a bio."""
        if pairs is not None and len(text) > _LONG_POST and not self._may_state(text, lang, time):
            return None
        today = None if time is None else datetime.fromtimestamp(time, UTC).date()
        return stated_age(*self._words(text, lang), lang, today, bio=pairs is None, text=text, pairs=pairs)

    def cues(self, text: str, lang: str) -> tuple[str, ...]:
        return cues(*self._words(text, lang), lang)

    def _may_state(self, text: str, lang: str, time: float | None) -> bool:
        """Most long posts pass the gate somewhere, so those places are tried alone first.

        Only the whole post can tell what is quoted: here nothing is.
        """
        stretches = _STRETCH.findall(_QUOTATION_MARKS.sub(",", text))
        excerpts = [first + second for first, second in zip(stretches, [*stretches[1:], ""], strict=True)]
        return any(
            pairs & gate().ages and (len(excerpt) > _LONG_POST or self.stated(excerpt, lang, time, pairs))
            for excerpt, pairs in zip(excerpts, self._gates(excerpts, lang), strict=True)
        )

    def _words(self, text: str, lang: str) -> tuple[list[Token], list[str]]:
        tokens, short, long = tokenize(text), self._remembered, self._standard
        return tokens, [
            (short if len(typed) <= _LONGEST_REMEMBERED else long)(typed, kind, lang) for typed, _, _, kind in tokens
        ]


def _standard(normaliser: Normaliser, text: str, kind: Kind, lang: str) -> str:
    return normaliser.word(Token(text, 0, len(text), kind), lang)
