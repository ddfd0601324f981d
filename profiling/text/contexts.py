"""Chooses between the meanings of an ambiguous form (ur, 2, q) by the words on either side."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from agewatch.profiling.text.lexicons import rows
from agewatch.profiling.text.line import Place
from agewatch.profiling.text.tokens import Kind, Token

_EDGE = "."


class Context(NamedTuple):
    standard: str
    before: re.Pattern[str]
    after: re.Pattern[str]


def _neighbours(condition: str, lists: dict[str, str]) -> re.Pattern[str]:
    """A pattern for the words that a column of contexts.tsv allows."""
    items = " ".join(lists.get(item, item) for item in condition.removeprefix("! ").split()).split()
    listed = "|".join(re.escape(item).replace(r"\*", ".*").replace(r"\#", r"\d.*") for item in items)
    return re.compile(f"(?!(?:{listed})$)" if condition.startswith("! ") else f"(?:{listed})$")


@cache
def _contexts(lang: str) -> dict[str, list[Context]]:
    lists: dict[str, str] = {}
    by_form: dict[str, list[Context]] = defaultdict(list)
    for forms, standard, *sides in rows(f"{lang}/contexts.tsv"):
        if not sides:
            lists[forms] = standard
            continue
        before, after = (_neighbours(side, lists) for side in sides)
        for form in forms.split():
            by_form[form].append(Context(standard, before, after))
    return dict(by_form)


def _shown(token: Token, standard: str) -> list[str]:
    """The words that a token shows to its neighbours."""
    if token.kind in (Kind.WORD, Kind.NUMBER):
        return standard.lower().split() or [_EDGE]
    if token.kind is Kind.PUNCTUATION:
        return [_EDGE if mark in "!?…:" else mark for mark in (standard[0], standard[-1])]
    return ["@" if token.kind in (Kind.HANDLE, Kind.HASHTAG) else _EDGE]


def in_context(
    tokens: Sequence[Token], places: Sequence[Place], standards: Sequence[str], lang: str
) -> Iterator[tuple[int, str]]:
    """The index and the meaning of each token that its neighbours settle, by `resources/<lang>/contexts.tsv`."""
    known = _contexts(lang)
    shown = [[_EDGE], *map(_shown, tokens, standards), [_EDGE]]
    for at, (place, standard) in enumerate(zip(places, standards, strict=True)):
        word = place.text.lower()
        keys = (word,) if standard == word else (word, f"?{standard}" * place.asks, f"~{standard}")
        for context in (context for key in keys for context in known.get(key, ())):
            if context.before.match(shown[at][-1]) and context.after.match(shown[at + 2][0]):
                meaning = word if context.standard == "=" else context.standard
                shown[at + 1] = _shown(tokens[at], meaning)
                yield at, meaning
                break
