import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agewatch.profiling.features import bags
from agewatch.profiling.features.bags import MAX_TERMS, ONE, merge
from agewatch.profiling.features.language_votes import counts_of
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
    assert (bags.Counts([b""]).posts[0], bags.words(b""), bags.language(b"")) == (0, 0, None)
    assert not bags.Counts([b""]).style().any()
    assert bags.Counts([]).style().shape == (0, len(bags.STYLE))


def test_counts_carry_past_a_weights_limit():
    merged = merge(b"", [bag({})] * 70_000)
    assert bags.Counts([merged]).posts[0] == 70_000


@pytest.mark.parametrize("size", [1, 500])
def test_tiny_decays_add_up(size):
    start = bag(dict.fromkeys(range(RESERVED, RESERVED + size), 8 * ONE), posts=8)
    for _ in range(693):
        start = merge(start, [], 0.999)
    assert np.mean(list(terms(start).values())) == pytest.approx(4 * ONE, rel=0.5 / size**0.5)
    assert bags.Counts([start]).posts[0] == pytest.approx(4, rel=0.25)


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
    assert bags.Counts([held]).posts[0] == pytest.approx(bags.MEMORY_TOKENS / 50, rel=0.05)


weights = st.dictionaries(some_term, st.integers(1, 4095) | st.sampled_from([ONE, 2 * ONE]))


@given(st.lists(st.tuples(weights, weights, weights), max_size=4))
def test_many_users_merge_at_once_from_entries_in_any_order(users):
    additions = [np.frombuffer(bag(a) + bag(b), "<u4")[::-1].tobytes() for _, a, b in users]
    blocks = bags.collect(additions)
    merged = bags.merge_many([bag(old) for old, _, _ in users], blocks, [1.0] * len(users))

    def total(*parts):
        summed = sum(map(Counter, parts), Counter())
        return bag({term: min(weight, 4095) for term, weight in summed.items()}, len(parts), len(parts))

    assert list(merged) == [total(*parts) for parts in users]
    assert list(blocks) == [total(*parts[1:]) for parts in users]


@pytest.mark.parametrize(("held", "added"), [(15, 15), (16, 40), (17, 1), (900, 3), (900, 500), (40, 900)])
def test_long_bags_merge_whether_their_terms_meet_often_or_seldom(held, added):
    rng = random.Random(held * added)
    for room in (max(held, added) + 2, 100_000):
        old, new = (
            Counter({term: rng.choice([1, ONE, 3000]) for term in rng.sample(range(300, 300 + room), size)})
            for size in (held, added)
        )
        (merged,) = bags.merge_many([bag(old)], [bag(new)], [1.0])
        assert terms(merged) == {term: min(weight, 4095) for term, weight in (old + new).items()}


def test_each_user_has_their_own_decay():
    old, new = bag({300: 8 * ONE}), bag({300: ONE})
    merged = bags.merge_many([old, old, b""], [new, b"", new], [0.5, 0.25, 0.5])
    assert [terms(each) for each in merged] == [{300: 5 * ONE}, {300: 2 * ONE}, {300: ONE}]


def voting(**posts):
    counts = Counter()
    for code, number in posts.items():
        counts.update({2 * count: number * ONE for count in counts_of(code) if count})
    return bag(counts)


@pytest.mark.parametrize(
    ("posts", "language"),
    [
        ({}, None),
        ({"fi": 1}, "fi"),
        ({"zzz": 3, "aa": 2}, "zzz"),
        ({"fi": 5, "sv": 2, "fr": 2, "en": 4}, "fi"),
        ({"fi": 2, "sv": 2, "de": 1, "en": 4}, "en"),
        ({"fi": 1, "sv": 1}, None),
    ],
)
def test_the_language_is_that_of_most_posts(posts, language):
    assert bags.Counts([voting(**posts)]).language == [language]


def test_the_first_release_counted_spanish_and_english_in_terms_8_and_10():
    assert bags.Counts([bag({8: 2 * ONE, 10: ONE}), bag({10: ONE})]).language == ["es", "en"]


@given(st.dictionaries(st.integers(0, 300) | st.integers(0, TERMS - 1), st.integers(0, 4095) | st.integers(14, 17)))
def test_compression_loses_nothing(entries):
    packed = np.array(sorted(term << 12 | weight for term, weight in entries.items()), "<u4").tobytes()
    assert bags.expand(bags.compress(packed)) == packed


def test_a_bags_code_does_not_depend_on_its_neighbours():
    rng = np.random.default_rng(0)
    many = [
        bag({int(term): int(rng.integers(1, most)) for term in sorted(rng.choice(1 << 20, size, replace=False))})
        for size, most in ((900, 4), (0, 2), (1, 4096), (300, 4096), (0, 2), (50, 40), (0, 2))
    ]
    codes = list(bags.compress_many(many))
    assert codes == list(map(bags.compress, many))
    assert list(bags.expand_many(codes)) == many


def test_a_usual_bag_takes_at_most_twelve_and_a_half_bits_a_term():
    random = np.random.default_rng(0)
    chosen = random.choice(range(RESERVED, TERMS), 2500, replace=False).tolist()
    usual = bag(dict(zip(chosen, np.minimum(ONE * random.zipf(2.6, 2500), 4095).tolist(), strict=True)))
    assert bags.expand(code := bags.compress(usual)) == usual
    assert 8 * len(code) <= 12.5 * 2500


def test_a_damaged_code_is_refused():
    code = bags.compress(bag(dict.fromkeys(range(300, 90_000, 700), ONE)))
    for damaged in (code[:-1], code[:2], code + b"\1", b"\xff" * 40):
        with pytest.raises(ValueError, match="damaged"):
            bags.expand(damaged)
    with pytest.raises(ValueError, match="not a bag"):
        bags.compress(bag({300: ONE}) * 2)
