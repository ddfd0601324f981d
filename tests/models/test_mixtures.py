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


def learnt(authors, reposters, ages=(14,)):
    """A third of the authors declare a minor's age."""
    declared = [*np.resize([14, 15, 16, 17, *range(20, 28)], len(authors)), *np.resize(ages, len(reposters))]
    return Mixtures(authors + reposters, np.array(declared, float))


@pytest.mark.parametrize("ages", [(14,), (25,), (14, 15, 16, 17)])
def test_accounts_that_repost_many_authors_are_found_in_a_ledger_and_after_it(accounts, ages):
    authors, reposters = accounts
    mixtures = learnt(authors[:400], reposters[:20], ages)
    assert mixtures.single[:400].mean() > 0.8 and not mixtures.single[400:].any()
    assert mixtures.are_single(authors[400:], np.full(100, 20.0)).mean() > 0.8
    assert not mixtures.are_single(reposters[20:], np.full(20, 20.0)).any()


@pytest.mark.parametrize(("age", "is_left_out"), [(25, True), (14, False)])
def test_a_farms_age_is_left_out_whole_if_it_is_an_adults(accounts, age, is_left_out):
    authors, reposters = accounts
    passing = learnt(authors[:400], reposters, [age]).are_single(authors[400:], np.full(100, float(age)))
    assert not passing.any() if is_left_out else passing.mean() > 0.8


def test_a_farm_cannot_silence_the_age_that_most_adults_declare(accounts):
    authors, reposters = accounts
    declared = np.array([*np.resize([14, 15, 16, 17, 18], len(authors)), *[18] * len(reposters)], float)
    single = Mixtures(authors + reposters, declared).single
    assert single[:500][declared[:500] == 18].mean() > 0.8 and not single[500:].any()


def test_nobody_is_left_out_where_those_who_fail_declare_all_kinds_of_adult_age(accounts):
    authors, reposters = accounts
    assert Mixtures(authors + reposters, np.resize(np.arange(20.0, 60), len(authors + reposters))).single.all()


def test_an_author_whose_writing_has_faded_is_no_mixture(accounts):
    authors, reposters = accounts
    faded = list(bags.merge_many(authors[:100], [b""] * 100, np.linspace(0.2, 0.9, 100)))
    single = learnt(faded + authors[100:], reposters).single
    assert single[:100].mean() > 0.7 and not single[500:].any()


def test_an_account_that_has_written_more_than_anyone_in_the_ledger_passes(accounts):
    authors, reposters = accounts
    found = learnt(authors, reposters).are_single([bags.merge(b"", reposters[:5]), reposters[0]], np.full(2, 20.0))
    assert found.tolist() == [True, False]


def test_a_small_ledger_is_kept_whole(accounts):
    authors, reposters = accounts
    assert learnt(authors[:100], reposters).single.all()
