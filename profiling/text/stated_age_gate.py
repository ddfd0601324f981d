"""A cheap test of whether a post can hold a stated age or a contact cue at all.

Each token has marks: its low 16 bits name the pairs that it can open, and its high 16 bits those that it can close.
A post is worth reading when some token closes a pair opened by itself or by one of the `REACH` tokens before it.
"""

from collections.abc import Sequence

REACH = 4
CLOSES = 16

_PAIRS = (
    ({"am", "i'm", "im", "tengo"}, {"#"}),
    ({"keep", "nuestro"}, {"secret", "secreto"}),
)


def marks(typed: str, standard: str, lang: str) -> int:
    """The marks of one token, from its text as typed and its standard form. Fits in 32 unsigned bits."""
    words = {"#" if word[0].isdigit() else word for word in f"{typed} {standard}".lower().split()}
    return sum(
        (bool(words & opens) | bool(words & closes) << CLOSES) << bit for bit, (opens, closes) in enumerate(_PAIRS)
    )


def worth_reading(marked: Sequence[int]) -> bool:
    """The rule, for one post's marks in order."""
    return any(
        mark >> CLOSES & earlier
        for at, mark in enumerate(marked)
        if mark >> CLOSES
        for earlier in marked[max(0, at - REACH) : at + 1]
    )
