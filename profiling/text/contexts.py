"""Chooses between the meanings of an ambiguous form (ur, 2, q) by the words on either side."""

import re
from collections import defaultdict
from functools import cache
from typing import NamedTuple

from agewatch.profiling.text.lexicons import rows


class Context(NamedTuple):
    standard: str
    before: re.Pattern[str]
    after: re.Pattern[str]


def _neighbours(condition: str, classes: dict[str, str]) -> re.Pattern[str]:
    """A pattern for the words that a column of contexts.tsv allows."""
    items = " ".join(classes.get(item, item) for item in condition.removeprefix("! ").split()).split()
    listed = "|".join(re.escape(item).replace(r"\*", ".*").replace(r"\#", r"\d.*") for item in items)
    return re.compile(f"(?!(?:{listed})$)" if condition.startswith("! ") else f"(?:{listed})$")


@cache
def contexts(lang: str) -> dict[str, list[Context]]:
    """Each form's contexts, of which the first that fits decides. `resources/en/contexts.tsv` gives the notation."""
    classes: dict[str, str] = {}
    by_form: dict[str, list[Context]] = defaultdict(list)
    for forms, standard, *sides in rows(f"{lang}/contexts.tsv"):
        if not sides:
            classes[forms] = standard
            continue
        before, after = (_neighbours(side, classes) for side in sides)
        for form in forms.split():
            by_form[form].append(Context(standard, before, after))
    return dict(by_form)
