"""Plain cues in a message that a moderator would want to know of when an adult writes to a child.

Friends say all of these things to each other, so a cue only ranks a case that other evidence raised.
"""

from collections.abc import Callable
from functools import cache

from agewatch.profiling.text.phrase_lines import line
from agewatch.profiling.text.phrase_sieve import Sieve
from agewatch.profiling.text.phrases import Phrasebook, phrasebooks
from agewatch.profiling.text.stated_age_gate import groups_of

CUES = ("secrecy", "address", "meeting", "other_app")

_CONTEXT = 60  # characters before a cue in which a warning against it is looked for


def cues(words: Callable[[Phrasebook], str], pairs: int, lang: str) -> tuple[str, ...]:
    """What one message asks for, in the order of `CUES`. Advice such as "never give out your address" asks nothing.

    `words` gives the message as `spoken` in any book's words, and `pairs` is what the gate found in it.
    """
    found = set()
    for book in phrasebooks(lang):
        if gated := groups_of(book, pairs).intersection(CUES):
            written, warning = line(book, words(book)), book.pattern("<warning> $")
            for cue in gated.intersection(cue_sieve(book).possible(written)):
                starts = (match.start() for match in book.pattern(f"<{cue}>").finditer(written))
                if any(not warning.search(written, max(0, start - _CONTEXT), start + 1) for start in starts):
                    found.add(cue)
    return tuple(cue for cue in CUES if cue in found)


@cache
def cue_sieve(book: Phrasebook) -> Sieve:
    return Sieve(book, CUES)
