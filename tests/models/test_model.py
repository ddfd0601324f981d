import gc
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from agewatch.profiling import Model
from agewatch.profiling.corpora import Author, read
from agewatch.profiling.errors import AgewatchError
from agewatch.profiling.evaluation.statistics import auc
from agewatch.profiling.models import offline, storage
from agewatch.profiling.models.targets import band
from agewatch.profiling.ragged import Ragged
from tests.models import crowd

SAMPLE = Path(__file__).with_name("format-1.model")  # offline.train(crowd.authors())
NEW = crowd.authors(70, first=1000)
TEXTS = [author.texts for author in NEW]


def accuracy(found, truth):
    return np.mean([one == other for one, other in zip(found, truth, strict=True)])


def test_years_train_the_three_bands(trained):
    estimates = trained.predict(TEXTS, "en")
    assert accuracy([each.age_group for each in estimates], [band(author.age) for author in NEW]) > 0.85
    assert all(sum(each.p.values()) == pytest.approx(1) and each.posts == 12 for each in estimates)
    assert trained.for_daemon and trained.predict(TEXTS[3:4], "EN-gb") == estimates[3:4]


def test_groups_and_gender_are_learnt_as_given_and_kept_from_the_daemon():
    labels = {
        "age_group": lambda age: "abcd"[(age > 13) + (age > 17) + (age > 40)],
        "gender": lambda age: "fm"[age > 20],
    }
    model = Model.from_bytes(offline.train(crowd.authors(**labels), gender=True).to_bytes())
    estimates = model.predict(TEXTS, "en")
    for name, of in labels.items():
        assert accuracy([getattr(each, name) for each in estimates], [of(author.age) for author in NEW]) > 0.8
    assert model.age_groups == tuple("abcd") and not model.for_daemon


def test_a_trained_model_carries_floors(trained):
    honest = crowd.assessed(
        trained, [crowd.subject(age, 5000 + at, age) for at, age in enumerate(crowd.AGES * 25)], [14] * 200
    )
    child, adult = crowd.assessed(trained, [crowd.subject(12, 5000, 30), crowd.subject(35, 5000, 15)], [14, 14])
    assert child.young.passes and adult.old.passes
    assert sum(each.young.passes or each.old.passes for each in honest) <= 1


def test_an_author_who_cannot_be_read_gets_no_estimate(trained):
    for estimate in trained.predict([[], [""], TEXTS[0], TEXTS[0]], ["en", "en", "es", "fr"]):
        assert estimate.age_group is None and estimate.p == {}


def test_two_authors_are_enough_to_train_and_one_group_is_not():
    pair = [Author("a", ["hola"], "es", 12), Author("b", ["adiós"], "es", 40)]
    model = offline.train(pair)
    assert model.predict([["hola"]], "es")[0].p and not model.parts["es"].skilled
    with pytest.raises(AgewatchError, match="at least two groups"):
        offline.train(pair[:1])


def test_the_order_of_a_corpus_does_not_matter():
    assert offline.train(NEW).version == offline.train(NEW[::-1]).version


def test_a_saved_model_is_private_and_loads_the_same(cold, tmp_path):
    cold.save(path := tmp_path / "model")
    loaded, subjects = Model.load(path), [crowd.subject(age, age, 16) for age in crowd.AGES]
    assert path.stat().st_mode & 0o077 == 0 and loaded.version == cold.version
    assert list(crowd.assessed(loaded, subjects, [14] * 8)) == list(crowd.assessed(cold, subjects, [14] * 8))
    assert loaded.predict(TEXTS, "en") == cold.predict(TEXTS, "en")


def test_a_model_stored_in_format_1_still_works_without_river_or_scipy_statistics():
    script = (
        "import sys; from agewatch.profiling import Model\n"
        f"found = Model.load({str(SAMPLE)!r}).predict({[crowd.posts(age, 5000) for age in (11, 16, 35)]!r}, 'en')\n"
        "print(*(each.age_group for each in found), {'river', 'scipy.optimize'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "under_14 14_17 adult set()\n"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: b"", "not an agewatch model"),
        (lambda data: b"\x80\x04" + data, "not an agewatch model"),
        (lambda data: data[:-9], "damaged"),
        (lambda data: data[:5000] + bytes([data[5000] ^ 1]) + data[5001:], "damaged"),
        (lambda data: data[:16] + b"\3" + data[17:], "format 3, newer"),
    ],
)
def test_a_spoilt_file_is_refused_with_its_cause(spoil, cause):
    with pytest.raises(AgewatchError, match=cause):
        Model.from_bytes(spoil(SAMPLE.read_bytes()))


def test_arrays_that_do_not_fit_together_are_refused():
    stored = storage.load(SAMPLE)
    for name, array in stored.arrays.items():
        if array.ndim and name != "authors":
            for spoilt in array[None], array[:-1]:
                with pytest.raises(AgewatchError, match="damaged"):
                    Model.from_bytes(storage.encode(stored._replace(arrays=stored.arrays | {name: spoilt})))


def test_real_bloggers_are_told_apart(shared_data):
    bloggers = read([shared_data / "blog" / "dev.jsonl.gz"])
    training, test = bloggers[::3], bloggers[1::6]
    estimates = offline.train(training).predict([author.texts for author in test], "en")
    adult, chances = np.array([author.age >= 18 for author in test]), np.array([each.p["adult"] for each in estimates])
    assert auc(chances[adult], chances[~adult]).value > 0.92


@pytest.mark.parametrize("was_on", [True, False])
def test_predicting_leaves_the_cycle_collector_as_it_was(cold, was_on):
    gc.enable() if was_on else gc.disable()
    try:
        cold.predict([["hello there"]], "en")
        assert gc.isenabled() == was_on
    finally:
        gc.enable()


def test_a_childs_post_pulls_towards_a_child_and_an_adults_towards_an_adult(cold):
    posts = [crowd.bag(age, 5000, 1) for age in (12, 35, 12)]
    child, adult, spanish = cold.post_weights(Ragged.of(posts), [0, 0, 0], np.array(["en", "en", "es"]))
    assert child[0] > 0 > child[1] and adult[0] < 0 < adult[1] and np.isnan(spanish).all()


def test_style_is_not_judged_from_a_few_words_or_in_a_language_without_a_part(cold):
    bags = [crowd.bag(12, 5000), crowd.bag(35, 5000), crowd.bag(12, 5000, 2), crowd.bag(12, 5000, lang="es"), b""]
    styles = cold.style(bags, range(5))
    assert styles.ages[0] < 15 and styles.ages[1] > 25 and np.isnan(styles.likelihoods[2:]).all()
    assert styles.languages[:4] == ["en", "en", "en", "es"]
