"""An example as a row of the ledger, with its bag compressed."""

import msgspec
from msgspec.structs import replace

from agewatch.profiling.evidence.records import Example
from agewatch.profiling.features import bags

_COMPRESSED = b"\2"  # a row of format 1 is the example alone, and never starts with this byte
_SAME_AGE = 0.25  # years
_EXAMPLE = msgspec.msgpack.Decoder(Example)


def pack(example: Example) -> bytes:
    return _COMPRESSED + msgspec.msgpack.encode(_with_bag(example, bags.compress(example.subject.bag)))


def unpack(row: bytes) -> Example:
    if not row.startswith(_COMPRESSED):
        return _EXAMPLE.decode(row)
    example = _EXAMPLE.decode(memoryview(row)[1:])
    return _with_bag(example, bags.expand(example.subject.bag))


def with_label(sampled: bytes, labelled: bytes) -> bytes:
    """A user's sampled row with the label from their labelled one, or just the latter if they have aged in between.

    Chosen users are often labelled after their most telling posts. Fresher rows for them alone would raise base rates.
    """
    if not (sampled.startswith(_COMPRESSED) and labelled.startswith(_COMPRESSED)):
        return labelled
    old, new = (_EXAMPLE.decode(memoryview(row)[1:]) for row in (sampled, labelled))
    if abs((old.subject.declared or 0) - (new.subject.declared or 0)) > _SAME_AGE:
        return labelled
    return _COMPRESSED + msgspec.msgpack.encode(replace(new, subject=old.subject))


def _with_bag(example: Example, bag: bytes) -> Example:
    return replace(example, subject=replace(example.subject, bag=bag))
