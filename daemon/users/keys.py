"""The keys of the users who were seen lately, since working one out costs as much as decoding an event."""

import secrets
from collections.abc import Sequence
from itertools import repeat

import numpy as np
from xxhash import xxh3_128_digest

from agewatch.daemon.messages import KEY, Keys, key_array, user_key

PLACES = 1 << 16


class KeyCache:
    """Each id has one place, by a quick hash. A dict would wait for memory on each id in turn; an array does not."""

    def __init__(self) -> None:
        self._seed = secrets.randbits(64)  # so that nobody can choose ids whose hashes are equal
        self._hashes, self._keys = np.zeros((PLACES, 2), np.uint64), np.zeros(PLACES, KEY)

    def keys(self, user_ids: Sequence[bytes]) -> Keys:
        """The `user_key` of each id, which is in UTF-8."""
        hashes = np.frombuffer(b"".join(map(xxh3_128_digest, user_ids, repeat(self._seed))), np.uint64).reshape(-1, 2)
        places = (hashes[:, 0] % PLACES).astype(np.intp)
        keys, differences = self._keys.take(places), self._hashes.take(places, axis=0) ^ hashes
        new = np.flatnonzero(differences[:, 0] | differences[:, 1])
        keys[new] = key_array([user_key(user_ids[at].decode()) for at in new.tolist()])
        new = new[np.unique(places[new], return_index=True)[1]]  # of two ids with one place, one gets it
        self._hashes[places[new]], self._keys[places[new]] = hashes[new], keys[new]
        return keys
