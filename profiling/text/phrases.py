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
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Any, NamedTuple

from agewatch.profiling.text.lexicons import LANGUAGES

_PART = re.compile(r"<\w+>|[!&]\(|\]\d?|[()\[{}|]|[^\s()\[\]{}|]+")
_OPENERS = {"(": "(?:", "[": "(?:", "&(": "(?=", "!(": "(?!", "{": "("}
_CLASSES = {"*": r"\w+ ", "#": r"\d\d? ", "#º": r"\d\d?º ", "####": r"\d{4} ", "$": "$"}


class Group(NamedTuple):
    """A part of a pattern in brackets, or, with the opener "<", the pattern of that `name`."""

    opener: str
    choice: "Choice"
    most: int = 1  # times that an optional part may come
    name: str = ""


Choice = list[list[str | Group]]  # the sequences between bars


def _parsed(parts: Iterator[str]) -> tuple[Choice, str]:
    """Reads up to a closing bracket, and gives that too."""
    choice: Choice = [[]]
    for part in parts:
        if part[0] in ")]}":
            return choice, part
        if part == "|":
            choice.append([])
        elif part in _OPENERS:
            inner, closer = _parsed(parts)
            choice[-1].append(Group(part, inner, int(closer[1:] or 1)))
        else:
            choice[-1].append(Group("<", [], name=part[1:-1]) if part[0] == "<" else part)
    return choice, ""


@cache
def parsed(source: str) -> Choice:
    return _parsed(iter(_PART.findall(source)))[0]


def is_wildcard(word: str) -> bool:
    return word in _CLASSES or "*" in word


def word_pattern(word: str) -> str:
    """The regular expression of a pattern's word, with the space after it."""
    return _CLASSES.get(word) or re.escape(word).replace(r"\*", r"\w*") + " "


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
            self._compiled[source, form] = re.compile(form.format(f"(?:{self._translated(parsed(source))})"))
        return self._compiled[source, form]

    def named(self, name: str) -> Choice:
        return parsed(self._named[name])

    def words_of(self, choice: Choice) -> set[str]:
        """Every word that a pattern names."""
        words: set[str] = set()
        for part in chain.from_iterable(choice):
            words |= {part} if isinstance(part, str) else self.words_of(self._inside(part))
        return words

    def _inside(self, group: Group) -> Choice:
        return self.named(group.name) if group.name else group.choice

    def _translated(self, choice: Choice) -> str:
        return "|".join("".join(map(self._translated_part, sequence)) for sequence in choice)

    def _translated_part(self, part: str | Group) -> str:
        if isinstance(part, str):
            return word_pattern(part)
        repeats = f"{{0,{part.most}}}" if part.opener == "[" else ""
        return f"{_OPENERS.get(part.opener, '(?:')}{self._translated(self._inside(part))}){repeats}"


@cache
def phrasebook(lang: str) -> Phrasebook:
    return Phrasebook(lang)


def phrasebooks(lang: str) -> list[Phrasebook]:
    """That of `lang` first, then the others: people drop "i'm 13" into a Spanish post."""
    return [phrasebook(each) for each in sorted(LANGUAGES, key=lambda each: each != lang)]
