"""Gives each token its standard form."""

from collections.abc import Sequence
from pathlib import Path

from agewatch.profiling.text.letters import plain
from agewatch.profiling.text.lexicons import contractions, emoticons, stopwords
from agewatch.profiling.text.tokens import Kind, Token

__all__ = ["Normaliser", "contractions", "stopwords"]


class Normaliser:
    def __init__(self, lexicons: Sequence[Path] = (), *, rules: bool = True, translate: bool = True) -> None:
        self._translate = translate

    def word(self, token: Token, lang: str) -> str:
        text = plain(token.text)
        if token.kind is Kind.EMOTICON and self._translate:
            return emoticons(lang).get(text, text)
        return text.lower()

    def line(self, tokens: Sequence[Token], lang: str) -> list[str]:
        return [self.word(token, lang) for token in tokens]

    def is_word(self, word: str, lang: str) -> bool:
        return word.isalpha()
