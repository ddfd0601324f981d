from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agewatch.profiling.features import bags
from agewatch.profiling.features.bags import MAX_TERMS, ONE, merge
from agewatch.profiling.features.terms import RESERVED, TERMS


def bag(weights, posts=1, tokens=1):
    counts = {2 * bags.POSTS: posts * ONE, 2 * bags.TOKENS: tokens * ONE}
    return np.array(sorted(term << 12 | weight for term, weight in (counts | weights).items()), "<u4").tobytes()


def terms(packed):
    return {entry >> 12: entry & 4095 for entry in np.frombuffer(packed, "<u4").tolist() if entry >> 12 >= RESERVED}


some_term = st.integers(RESERVED, RESERVED + 20) | st.integers(RESERVED, TERMS - 1)


@given(st.lists(st.dictionaries(some_term, st.integers(1, 4095)), min_size=1, max_size=6))
def test_merging_adds_weights_up_to_saturation(parts):
    merged = merge(bag(parts[0]), [bag(part) for part in parts[1:]])
    total = sum(map(Counter, parts), Counter())
    assert merged == bag({term: min(weight, 4095) for term, weight in total.items()}, len(parts), len(parts))


def test_a_bag_whose_counts_have_faded_away_still_merges():
    faded = np.array([300 << 12 | 1], "<u4").tobytes()
    assert merge(b"", [bag({400: ONE}), faded]) == bag({300: 1, 400: ONE})


def test_the_empty_bag():
    post = bag({300: ONE})
    assert merge(b"", []) == merge(b"", [b""], 0.5) == merge(post, [], 0.0) == b""
    assert merge(b"", [b"", post, b""]) == post
    assert (bags.posts(b""), bags.words(b""), bags.language(b"")) == (0, 0, None)
    assert not bags.style([b""]).any()
    assert bags.style([]).shape == (0, len(bags.STYLE))


def test_counts_carry_past_a_weights_limit():
    merged = merge(b"", [bag({})] * 70_000)
    assert bags.posts(merged) == bags.Counts([merged]).posts[0] == 70_000


@pytest.mark.parametrize("size", [1, 500])
def test_tiny_decays_add_up(size):
    start = bag(dict.fromkeys(range(RESERVED, RESERVED + size), 8 * ONE), posts=8)
    for _ in range(693):
        start = merge(start, [], 0.999)
    assert np.mean(list(terms(start).values())) == pytest.approx(4 * ONE, rel=0.5 / size**0.5)
    assert bags.posts(start) == pytest.approx(4, rel=0.25)


def test_a_full_bag_drops_its_faintest_terms():
    strong = dict.fromkeys(range(500_000, 500_100), 2 * ONE)
    merged = terms(merge(bag(strong), [bag(dict.fromkeys(range(RESERVED, 20_000), ONE))]))
    assert len(merged) == MAX_TERMS
    assert strong.items() <= merged.items()


def test_a_busy_authors_bag_follows_their_recent_posts():
    held = b""
    for first in range(RESERVED, RESERVED + 100_000, 100):
        held = merge(held, [bag(dict.fromkeys(range(first, first + 100), ONE), tokens=50)])
    kept = terms(held)
    assert len(kept) <= MAX_TERMS
    assert all(term in kept for term in range(first - 500, first + 100))
    assert min(kept) > first - 40_000
    assert bags.posts(held) == pytest.approx(bags.MEMORY_TOKENS / 50, rel=0.05)
