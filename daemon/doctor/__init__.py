"""Checks of a set-up. They write no record and change no file."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from agewatch.profiling.errors import AgewatchError

Verdict = Literal["ok", "warn", "fail"]


class Check(NamedTuple):
    """`fail` would stop a worker or lose data; `warn` deserves a look. Both say how to fix it."""

    verdict: Verdict
    subject: str
    message: str


def attempt(subject: str, checks: Iterable[Check]) -> Iterator[Check]:
    """Lazy checks whose error becomes one more failure, so that those after them still run."""
    try:
        yield from checks
    except (AgewatchError, OSError) as error:
        yield Check("fail", subject, str(error))
