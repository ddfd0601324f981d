"""Finds where a book's phrases stand in a text."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from agewatch.profiling.text.phrase_grammar import PAUSES
from agewatch.profiling.text.phrase_lines import Line
from agewatch.profiling.text.phrase_matcher import PatternSet
from agewatch.profiling.text.phrases import Phrasebook


class Match(NamedTuple):
    """A phrase of the pattern `name`. Places count the words of `line`."""

    name: str
    line: Line
    start: int
    stop: int
    value: tuple[int, int]  # where its part in braces starts and stops; the whole phrase if it has none


def matches(line: Line, names: tuple[str, ...]) -> Iterator[Match]:
    """Every phrase of the patterns of these `names`, in their order, at every place where it starts."""
    owners, phrases = _compiled(line.book, names)
    found = phrases.matches(line.symbols, np.array([len(line.words)]))
    for _, phrase, start, stop, opened, closed in sorted(found.tolist()):
        start += line.words[start] in PAUSES  # a phrase that has to start a clause took the pause in
        yield Match(owners[phrase], line, start, stop, (opened, closed) if opened >= 0 else (start, stop))


@cache
def _compiled(book: Phrasebook, names: tuple[str, ...]) -> tuple[list[str], PatternSet]:
    """The name of each phrase's pattern, and the phrases, which anything may precede."""
    phrases = book.phrases(names)
    forward = book.compiler.program([(phrase,) for _, phrase in phrases])
    return [name for name, _ in phrases], PatternSet(forward, book.compiler.program([((),)] * len(phrases)))
