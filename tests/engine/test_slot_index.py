import random

import numpy as np

from agewatch.daemon.messages import KEY, key_array
from agewatch.daemon.users.slot_index import FREE, SlotIndex


def test_it_agrees_with_a_dict_while_slots_are_freed_and_reused():
    rng, index, held, slots = random.Random(0), SlotIndex(), np.zeros(40, KEY), {}
    halves = [rng.randbytes(8) for _ in range(10)]
    keys = [first + second for first in halves for second in halves]  # many differ in only one half
    for _ in range(500):
        for key in rng.sample(sorted(slots), rng.randrange(len(slots) // 2 + 1)):
            held[slots.pop(key)] = b""
        free = sorted(set(range(len(held))) - set(slots.values()))
        new = rng.sample([key for key in keys if key not in slots], rng.randrange(len(free) + 1))
        taken = rng.sample(free, len(new))
        held[taken] = key_array(new)
        index.add(np.array(taken, np.int64), held)
        slots.update(zip(new, taken, strict=True))
        assert index.find(key_array(keys), held).tolist() == [slots.get(key, FREE) for key in keys]
