"""A hash table from users' keys to their slots, for many keys at once. A dict would wait for memory on each in turn."""

import secrets

import numpy as np
from numpy.typing import NDArray

from agewatch.daemon.messages import KEY, Keys
from agewatch.daemon.users.batch import Indices
from agewatch.profiling.compiled import inner, subroutine, wide
from agewatch.profiling.intrinsics import stirred

FREE = -1
_SALT = secrets.randbits(62) | 1 << 62 | 1  # so that nobody can choose ids that collide. No result depends on it.

Halves = NDArray[np.int64]  # a row of two for each key


class SlotIndex:
    """It holds only slots. Each call takes `held`, the key in each slot, so a slot that is reused needs no removal."""

    def __init__(self) -> None:
        self._places = np.full(1, FREE, np.int32)
        self._added = 0

    def find(self, keys: Keys, held: Keys) -> Indices:
        """FREE for a key that no slot holds."""
        slots = np.empty(len(keys), np.int64)
        _find(self._places, _halves(held), _halves(keys), _SALT, slots)
        return slots

    def add(self, slots: Indices, held: Keys) -> None:
        """For slots that have been given new keys. A free slot's key must be zeros."""
        self._added += len(slots)
        if 2 * self._added >= len(self._places):
            slots = np.flatnonzero(held != np.zeros((), KEY))
            self._places, self._added = np.full(1 << (3 * len(slots)).bit_length(), FREE, np.int32), len(slots)
        _add(self._places, _halves(held), slots, _SALT)


def _halves(keys: Keys) -> Halves:
    return keys.view(np.int64).reshape(-1, 2)


@subroutine
def _place(places: NDArray[np.int32], held: Halves, first: int, second: int, salt: int) -> int:
    """That which has the slot of this key, or the empty one where it would be."""
    place = stirred(first, salt) & len(places) - 1
    while places[place] != FREE and (held[places[place], 0] != first or held[places[place], 1] != second):
        place = (place + 1) & len(places) - 1
    return wide(place)


@inner
def _find(places: NDArray[np.int32], held: Halves, keys: Halves, salt: int, slots: Indices) -> None:
    for at in range(len(slots)):
        slots[at] = places[_place(places, held, keys[at, 0], keys[at, 1], salt)]


@inner
def _add(places: NDArray[np.int32], held: Halves, slots: Indices, salt: int) -> None:
    for slot in slots:
        places[_place(places, held, held[slot, 0], held[slot, 1], salt)] = slot
