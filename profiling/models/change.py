"""Noticing that an account has passed between a child and an adult."""

from collections.abc import Sequence

import numpy as np

from agewatch.profiling.features import bags
from agewatch.profiling.models.model import Model
from agewatch.profiling.models.records import Change
from agewatch.profiling.models.style import MINOR

_BLOCKS = 12


def watch(model: Model, key: int, state: bytes, earlier: bytes, posts: Sequence[bytes]) -> tuple[bytes, Change | None]:
    """Call at each scoring point with the bag before it and the new posts' bags. `state` starts as b""."""
    block = bags.merge(b"", posts)
    part, words = model.parts.get(bags.language(block) or ""), bags.words(block)
    if part is None or not part.skilled or not words:
        return state, None
    history = np.frombuffer(state, np.float16).reshape(-1, 2)[1 - _BLOCKS :].tolist()
    history.append([part.style.features([block], [key])[0, MINOR], min(words, 400) / 200])
    scores, weights = np.array(history).T
    for split in range(1, len(history)):
        first, last = weights[:split].sum(), weights[split:].sum()
        before, after = scores[:split] @ weights[:split] / first, scores[split:] @ weights[split:] / last
        score = abs(after - before) / (1 / first + 1 / last) ** 0.5
        if min(first, last) >= 2 and before * after < 0 and score > 1:
            return b"", Change("minor" if after > before else "adult", float(score))
    return np.array(history, np.float16).tobytes(), None
