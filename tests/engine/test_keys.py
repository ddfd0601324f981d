import random
from hashlib import blake2b

from agewatch.daemon.users import keys


def test_ids_that_share_a_place_in_the_cache_keep_their_own_keys(monkeypatch):
    monkeypatch.setattr(keys, "PLACES", 4)
    rng, cache = random.Random(0), keys.KeyCache()
    for size in range(40):
        ids = [f"niño{rng.randrange(12)}".encode() for _ in range(size)]
        assert cache.keys(ids).tolist() == [blake2b(each, digest_size=16).digest() for each in ids]
