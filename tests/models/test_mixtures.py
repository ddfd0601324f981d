"""The text is generated, so these check only the mechanics."""

import itertools

import numpy as np
import pytest

from agewatch.profiling.features import bags
from agewatch.profiling.models.mixtures import Mixtures
from agewatch.profiling.models.model import shared_reader

WORDS = np.array(["".join(parts) for parts in itertools.product("bdfglmnpr", "aeiou", "bdglmnr", "aeiou", "kxz")])
COMMON = 500


def author(seed):
    """Posts by someone with their own rates of the common words, and their own subjects."""
    random = np.random.default_rng(seed)
    rates, subjects = random.gamma(1, size=COMMON), random.choice(WORDS[COMMON:], 40)
    common = random.choice(WORDS[:COMMON], (random.integers(20, 40), 16), p=rates / rates.sum())
    return [" ".join([*words, *random.choice(subjects, 3)]) for words in common]


def read(accounts):
    return shared_reader(()).authors(accounts, ["en"] * len(accounts)).bags


@pytest.fixture(scope="module")
def accounts():
    """The bags of 500 authors, and of 40 accounts that repost them."""
    authors = [author(seed) for seed in range(500)]
    posts, random = np.array(list(itertools.chain(*authors))), np.random.default_rng(0)
    return read(authors), read([random.choice(posts, 30, replace=False).tolist() for _ in range(40)])


def test_accounts_that_repost_many_authors_are_found_in_a_ledger_and_after_it(accounts):
    authors, reposters = accounts
    mixtures = Mixtures(authors[:400] + reposters[:20])
    assert mixtures.single[:400].mean() > 0.85 and not mixtures.single[400:].any()
    assert mixtures.are_single(authors[400:]).mean() > 0.8 and not mixtures.are_single(reposters[20:]).any()


def test_an_author_whose_writing_has_faded_is_no_mixture(accounts):
    authors, _ = accounts
    faded = list(bags.merge_many(authors[:100], [b""] * 100, np.linspace(0.2, 0.9, 100)))
    assert Mixtures(faded + authors[100:]).single[:100].mean() > 0.7


def test_an_account_that_has_written_more_than_anyone_in_the_ledger_passes(accounts):
    authors, reposters = accounts
    assert Mixtures(authors).are_single([bags.merge(b"", reposters[:5])]).all()


def test_a_small_ledger_is_kept_whole(accounts):
    authors, reposters = accounts
    assert Mixtures(authors[:100] + reposters).single.all()
