"""The small pattern language that phrases are written in.

A pattern matches a *line*: a text as lower-case words without accents, numbers and signs (see `phrase_lines`).

    word  *ing    that word; any word with that ending       <name>       the pattern of that name under [words]
    *             any one word or number, but no sign        ( a | b c )  either
    #  #º  ####   a number under 100; an ordinal; a year     [ a ]  [a]3  optional; up to three times
    #14-95  ##    a number in that range; any number         &( a )       a must follow
    { a }         the part whose value is read               !( a )       a must not follow
    ^  $          the start and the end of the text searched
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

PART = re.compile(r"<\w+>|[!&]\(|\]\d*|[()\[{}|]|[^\s()\[\]{}|]+")
EDGES = ("^", "$")
PAUSES = (".", ",", "?", "¿")
LOOK_AHEADS = ("&(", "!(")

_OPENERS = ("(", "[", "{", *LOOK_AHEADS)


class Group(NamedTuple):
    """A part of a pattern in brackets, or, with the opener "<", the pattern of that `name`."""

    opener: str
    choice: "Choice"
    most: int = 1  # times that an optional part may come
    name: str = ""


Phrase = tuple[str | Group, ...]  # what stands between two bars
Choice = tuple[Phrase, ...]


@cache
def parsed(source: str) -> Choice:
    """Raises ValueError if the brackets do not pair up."""
    choice, closer = _until_closed(iter(PART.findall(source)))
    if closer:
        raise ValueError(f"a {closer} closes nothing in the pattern {source!r}")
    return choice


def _until_closed(parts: Iterator[str]) -> tuple[Choice, str]:
    """Reads up to a closing bracket, and gives that too."""
    phrases: list[list[str | Group]] = [[]]
    for part in parts:
        if part[0] in ")]}":
            return tuple(map(tuple, phrases)), part
        if part == "|":
            phrases.append([])
        elif part in _OPENERS:
            inner, closer = _until_closed(parts)
            if closer[:1] != {"[": "]", "{": "}"}.get(part, ")"):
                raise ValueError(f"a {part} is not closed in a pattern, after {phrases[-1][-3:]}")
            phrases[-1].append(Group(part, inner, int(closer[1:] or 1)))
        else:
            phrases[-1].append(Group("<", (), name=part[1:-1]) if part[0] == "<" else part)
    return tuple(map(tuple, phrases)), ""


def is_number(word: str) -> bool:
    """Whether a word of a pattern or of a line stands for numbers."""
    return word[0] == "#" or word[0].isdecimal()


def number_range(word: str) -> range:
    """The numbers under 100 that a number of a pattern, such as "#", "#6-12º" or "7", stands for."""
    first, _, last = word.strip("#º").partition("-")
    return range(int(first), int(last or first) + 1) if first else range(100)


def is_sign(word: str) -> bool:
    """Whether it is punctuation or an emoji."""
    return not (word[0].isalpha() or is_number(word) or "*" in word)
