"""A language's phrases, from `resources/phrases.toml` and `resources/LANG/phrases/*.toml`.

Each word that the phrases name has a number as its *symbol*, and patterns match arrays of symbols. A list of words is
then one set of symbols, which is tested in one step.
"""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from agewatch.profiling.text.memo import Memo
from agewatch.profiling.text.phrase_compiler import Compiler, SymbolSet
from agewatch.profiling.text.phrase_grammar import PART, Choice, Phrase, is_number, is_sign, number_range, parsed
from agewatch.profiling.text.phrase_matcher import Pattern

_UNNAMED_WORD, _UNNAMED_NUMBER, _UNNAMED_SIGN = "*", "##", "§"
_SMALL = [*map(str, range(100)), *(f"0{digit}" for digit in range(10))]
_NUMBERS = {"#": _SMALL, "#º": [f"{number}º" for number in range(100)], "####": list(map(str, range(1900, 2100)))}


class Phrasebook:
    """The tables of one language's files, over those that all languages share."""

    def __init__(self, lang: str) -> None:
        self.lang = lang
        resources = files("agewatch.resources")
        tables: dict[str, dict[str, Any]] = {"spellings": {}, "words": {}, "levels": {}}
        for file in (resources / "phrases.toml", *sorted((resources / lang / "phrases").iterdir(), key=str)):
            for name, table in tomllib.loads(file.read_text("utf8")).items():
                tables[name] |= table
        self.levels: dict[str, list[dict[str, Any]]] = tables["levels"]
        self.sources: dict[str, str] = tables["words"] | {"level": " | ".join(self.levels)}
        self.spellings = {other: word for word, others in tables["spellings"].items() for other in others.split()}

        parts = dict.fromkeys(PART.findall(" ".join(self.sources.values())))
        named = [part for part in parts if not (is_number(part) or part[0] in "<()[]{}|!&^$" or part == "*")]
        self.vocabulary = frozenset(word for word in named if "*" not in word)
        self._endings = [*sorted((word for word in named if "*" in word), key=len, reverse=True), _UNNAMED_WORD]
        self._first_ending = re.compile("|".join(f"({ending.replace('*', '.*')})" for ending in self._endings))

        numbers = [number for kind in _NUMBERS.values() for number in kind] + [_UNNAMED_NUMBER]
        words = [*numbers, _UNNAMED_WORD, *(word for word in named if not is_sign(word))]
        every = [*words, _UNNAMED_SIGN, *filter(is_sign, named)]
        self.codes = {word: code for code, word in enumerate(every)}
        self._classes = _NUMBERS | {"##": numbers, "*": words}
        self.size = len(every)  # every symbol is less
        self.symbols = Memo(self._symbol)
        self.matched = cache(self._matched)
        self.compiler = Compiler(self.named, self.matched, self.size)
        # Compiled on first use: most processes never need most patterns.
        self.pattern = cache(lambda source: Pattern(self.compiler.program([parsed(source)])))

    def named(self, name: str) -> Choice:
        """The phrases of the pattern of that name."""
        if name not in self.sources:
            raise ValueError(f"the phrases in resources/{self.lang}/phrases have no pattern named {name}")
        return parsed(self.sources[name])

    def phrases(self, names: Sequence[str]) -> list[tuple[str, Phrase]]:
        """Those of the patterns that the book has among these, each with its pattern's name."""
        return [(name, phrase) for name in names if name in self.sources for phrase in self.named(name)]

    def _symbol(self, word: str) -> int:
        if word not in self.codes:
            if word[0].isalpha() and (fit := self._first_ending.fullmatch(word)):
                word = self._endings[(fit.lastindex or 0) - 1]
            else:
                word = _UNNAMED_NUMBER if word[0].isdecimal() else _UNNAMED_SIGN
        return self.codes[word]

    def _matched(self, word: str) -> SymbolSet:
        """The symbols that one word of a pattern matches."""
        if word in self._classes:
            words = self._classes[word]
        elif word[0] == "#":
            words = [f"{number}{'º' * word.endswith('º')}" for number in number_range(word)]
        elif word in self._endings:
            words = list(filter(re.compile(word.replace("*", ".*")).fullmatch, self.codes))
        else:
            words = [word]
        return sum(1 << symbol for symbol in set(map(self._symbol, words)))


@cache
def phrasebooks() -> tuple[Phrasebook, ...]:
    """That of every folder in `resources` that holds phrases."""
    folders = files("agewatch.resources").iterdir()
    return tuple(map(Phrasebook, sorted(folder.name for folder in folders if (folder / "phrases").is_dir())))
