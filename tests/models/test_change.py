import pytest

from agewatch.profiling import Model
from agewatch.profiling.models.change import follow_many
from tests.models import crowd


def watched(model, ages, languages=None):
    blocks = [crowd.bag(age, 5000 + at, 8, languages[at] if languages else "en") for at, age in enumerate(ages)]
    state, changes = b"", []
    for block in blocks:
        (_, state), found = follow_many(model, [3, 7], [blocks[0], block], [b"", state])
        changes += [found[1].towards] if found else []
    return state, changes


@pytest.mark.parametrize(("before", "after", "towards"), [(14, 35, "adult"), (35, 14, "minor")])
def test_a_new_author_is_noticed_once(cold, before, after, towards):
    assert watched(cold, [before] * 15 + [after] * 15)[1] == [towards]


@pytest.mark.parametrize("ages", [[14] * 40, [35] * 40, [24] * 10 + [45] * 10, [14] * 10 + [35] + [14] * 10])
def test_no_change_between_minor_and_adult_raises_nothing_and_the_history_stays_small(cold, ages):
    state, changes = watched(cold, ages)
    assert changes == [] and 0 < len(state) < 800


def test_another_language_is_not_another_author(cold):
    both = Model({"en": cold.parts["en"], "es": cold.parts["en"]})
    assert watched(both, [14] * 8 + [35] * 8, ["en"] * 8 + ["es"] * 8)[1] == []


def test_nothing_is_read_without_a_model_or_words(cold):
    assert watched(Model(), [14, 35]) == (b"", [])
    (history,), changes = follow_many(cold, [0], [b""], [b""])
    assert (history, changes) == (b"", {})
