import random

import numpy as np
import pytest

from agewatch.daemon.users import lists
from agewatch.profiling.ragged import Ragged


@pytest.mark.parametrize("dtype", [np.uint8, np.uint64])
def test_lists_hold_what_python_would_while_their_gaps_are_closed(monkeypatch, dtype):
    monkeypatch.setattr(lists, "LEAST_SPARE_BYTES", 16)
    rng, held, expected = random.Random(0), lists.Lists(dtype), []
    for step in range(400):
        if step % 100 == 0:
            held.add_slots(5)
            expected += [b""] * 5
        slots = sorted(rng.choices(range(len(expected)), k=rng.randrange(6)))
        rows = [rng.randbytes(rng.randrange(4) * np.dtype(dtype).itemsize) for _ in slots]
        if rng.random() < 0.2:
            held.clear(np.array(slots, np.int64))
            expected = [b"" if slot in slots else row for slot, row in enumerate(expected)]
        else:
            assert list(held.append(np.array(slots, np.int64), Ragged.of(rows, dtype))) == rows
            for slot, row in zip(slots, rows, strict=True):
                expected[slot] += row
        assert list(held[np.arange(len(expected))]) == expected
