"""Plain cues in a message that a moderator would want to know of when an adult writes to a child."""

from collections.abc import Sequence

from agewatch.profiling.text.tokens import Token

CUES = ("secrecy", "address", "meeting", "other_app")


def cues(tokens: Sequence[Token], standards: Sequence[str], lang: str) -> tuple[str, ...]:
    """The cues in one message, in the order of `CUES`."""
    line = " ".join(standards).lower()
    return ("secrecy",) if "our secret" in line or "nuestro secreto" in line else ()
