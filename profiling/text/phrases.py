"""A language's phrases, from `resources/LANG/phrases/*.toml`, and the small pattern language they are written in.

A pattern matches a *line*: lower-case words without accents, each followed by one space (see `phrase_lines`).

    word  *ing    that word; any word with that ending       <name>       the pattern of that name under [words]
    *             any one word, but no punctuation           ( a | b c )  either
    #  #º  ####   a number under 100; an ordinal; a year     [ a ]  [a]3  optional; up to three times
    &( a )        a must follow                              !( a )       a must not follow
    { a }         the part whose value is read               $            the end of the text searched
"""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from agewatch.profiling.text.lexicons import LANGUAGES

_PART = re.compile(r"<\w+>|[!&]\(|\]\d?|[()\[{}|]|[^\s()\[\]{}|]+")
_SYNTAX = {
    "(": "(?:", "[": "(?:", "]": ")?", "&(": "(?=", "!(": "(?!", "{": "(", "}": ")", ")": ")", "|": "|", "$": "$",
    "*": r"\w+ ", "#": r"\d\d? ", "#º": r"\d\d?º ", "####": r"\d{4} ",
}  # fmt: skip


class Phrasebook:
    """Every table of one language's files. A table that several files hold is joined."""

    def __init__(self, lang: str) -> None:
        self.tables: dict[str, Any] = {}
        for file in sorted((files("agewatch.resources") / lang / "phrases").iterdir(), key=lambda file: file.name):
            for name, table in tomllib.loads(file.read_text("utf8")).items():
                self.tables[name] = self.tables[name] | table if name in self.tables else table
        self._named: dict[str, str] = self.tables["words"] | {"level": " | ".join(self.tables["levels"])}
        self._compiled: dict[tuple[str, str], re.Pattern[str]] = {}
        self.spellings: dict[str, str] = {
            spelling: word for word, spellings in self.tables["spellings"].items() for spelling in spellings.split()
        }
        self.vocabulary = frozenset(_PART.findall(" ".join(self._named.values()))) | self.spellings.keys()

    def pattern(self, source: str, form: str = " {}") -> re.Pattern[str]:
        """Compiled on first use: most processes never need most patterns."""
        if (source, form) not in self._compiled:
            self._compiled[source, form] = re.compile(form.format(self._translated(source)))
        return self._compiled[source, form]

    def words_of(self, source: str) -> set[str]:
        """Every word that a pattern names."""
        return {
            word
            for part in _PART.findall(source)
            for word in (self.words_of(self._named[part[1:-1]]) if part[0] == "<" else [part])
        } - (_SYNTAX.keys() - {"#", "#º", "####"})

    def _translated(self, source: str) -> str:
        parts = []
        for part in _PART.findall(source):
            if part in _SYNTAX:
                parts.append(_SYNTAX[part])
            elif part[0] == "<":
                parts.append(self._translated(self._named[part[1:-1]]))
            elif part[0] == "]":
                parts.append(f"){{0,{part[1]}}}")
            else:
                parts.append(re.escape(part).replace(r"\*", r"\w*") + " ")
        return f"(?:{''.join(parts)})"


@cache
def phrasebook(lang: str) -> Phrasebook:
    return Phrasebook(lang)


def phrasebooks(lang: str) -> list[Phrasebook]:
    """That of `lang` first, then the others: people drop "i'm 13" into a Spanish post."""
    return [phrasebook(each) for each in sorted(LANGUAGES, key=lambda each: each != lang)]
