"""Plain cues in a message that a moderator would want to know of when an adult writes to a child.

Friends say all of these things to each other, so a cue only ranks a case that other evidence raised.
"""

from collections.abc import Sequence

from agewatch.profiling.text.phrase_lines import line
from agewatch.profiling.text.phrases import phrasebooks
from agewatch.profiling.text.stated_age_gate import pairs_in
from agewatch.profiling.text.tokens import Token

CUES = ("secrecy", "address", "meeting", "other_app")

_CONTEXT = 60  # characters before a cue in which a warning against it is looked for


def cues(tokens: Sequence[Token], standards: Sequence[str], lang: str) -> tuple[str, ...]:
    """What one message asks for, in the order of `CUES`. Advice such as "never give out your address" asks nothing."""
    found, groups = set(), pairs_in(tokens, standards)
    for book in phrasebooks(lang):
        if possible := [cue for cue in CUES if (book, cue) in groups]:
            words, warning = line(book, tokens, standards), book.pattern("<warning> $")
            for cue in possible:
                starts = (match.start() for match in book.pattern(f"<{cue}>").finditer(words))
                if any(not warning.search(words, max(0, start - _CONTEXT), start + 1) for start in starts):
                    found.add(cue)
    return tuple(cue for cue in CUES if cue in found)
