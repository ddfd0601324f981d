import dataclasses

import numpy as np
import pytest
from msgspec.structs import replace

from agewatch.profiling import Model
from agewatch.profiling.evidence.age_classes import ADULT_CLASS
from agewatch.profiling.evidence.records import Claim, Example, Subject
from agewatch.profiling.models import promotion, updates
from agewatch.profiling.models.learning import PartLearner
from tests.models import crowd
from tests.models.crowd import fit, labelled


def passing(model, examples, minimum=14):
    found = crowd.assessed(model, [each.subject for each in examples], [minimum] * len(examples))
    return np.array([each.young.passes for each in found]), np.array([each.old.passes for each in found])


def test_declared_ages_alone_find_those_who_lie(cold):
    examples, ages = crowd.network(honest=False)
    young, old = passing(cold, examples)
    posing = (ages == 35) & np.array([each.subject.declared < 18 for each in examples])
    assert (ages[young] == 12).mean() > 0.7 and young[ages == 12].mean() > 0.5
    assert posing[old].mean() > 0.8 and old[posing].mean() > 0.8


def test_an_honest_network_raises_almost_nothing_however_often_it_is_looked_at():
    examples, ages = crowd.network(honest=True)
    model, alerted = fit(examples), np.zeros(len(ages), bool)
    for count in 4, 8, 12:
        looks = [Example(crowd.subject(age, seed, age, count=count)) for seed, age in enumerate(ages.tolist())]
        alerted |= np.logical_or(*passing(model, looks))
    assert model.parts and alerted.sum() <= 2


def test_a_few_accounts_in_a_small_network_cannot_make_many_adults_suspects_unless_labels_bear_them_out():
    examples, ages = crowd.network(600, honest=True)
    examples += [Example(crowd.subject(12, seed, 19 + seed % 30)) for seed in range(600, 660)]
    checked = list(map(labelled, examples, [*ages.tolist(), *[12] * 60]))
    unaided, aided = (fit(each).parts["en"].priors[ADULT_CLASS, :2].sum() for each in (examples, checked))
    assert unaided < 0.02 and aided > 0.05


def test_a_user_is_scored_by_heads_that_never_saw_their_age():
    examples = crowd.network(300, honest=True)[0]
    first = examples[0].subject
    changed = [Example(replace(first, declared=17.5)), *examples[1:]]
    one, other = (fit(each).parts["en"].style for each in (examples, changed))
    assert np.array_equal(one.features([first.bag], [0]), other.features([first.bag], [0]))
    assert not np.array_equal(one.features([first.bag], [1]), other.features([first.bag], [1]))


def test_style_that_is_no_better_than_chance_gives_no_part():
    examples = crowd.network(600, honest=True)[0]
    ages = np.random.default_rng(0).permutation([each.subject.declared for each in examples]).tolist()
    assert not fit(
        [Example(replace(each.subject, declared=age)) for each, age in zip(examples, ages, strict=True)]
    ).parts


@pytest.mark.parametrize("declared", [None, 15, 30])
def test_nothing_is_learnt_from_one_age_or_none(declared):
    assert not fit([Example(crowd.subject(15, seed, declared)) for seed in range(60)]).parts
    assert not fit([]).parts and not fit([Example(Subject(0, b"", 15.5))]).parts


def test_a_network_of_minors_alone_gets_a_model():
    model = fit([each for each in crowd.network(honest=True)[0] if each.subject.declared < 18])
    younger, older = crowd.assessed(model, [crowd.subject(age, 5000) for age in (12, 17)], [14, 14])
    assert younger.young.style > 0 > older.young.style


def test_a_few_words_are_not_enough_evidence(cold):
    (found,) = crowd.assessed(cold, [crowd.subject(12, 5000, 30, count=2)], [14])
    assert found.young.style is None and found.p is None and not found.young.holds


def test_a_fit_is_repeatable_and_a_result_does_not_depend_on_its_batch(cold):
    examples = crowd.network(honest=False)[0]
    subjects = [*(each.subject for each in examples[:50]), Subject(1, b""), crowd.subject(15, 1, lang="es")]
    assert fit(examples).version == cold.version
    assert list(crowd.assessed(cold, subjects, [14] * 52)) == [crowd.assessed(cold, [one], [14])[0] for one in subjects]
    assert list(crowd.assessed(cold, [], [])) == []


def test_labels_teach_where_everyone_declares_the_same_age():
    examples = [Example(crowd.subject(age, seed, 18)) for seed, age in enumerate([15, 31] * 150)]
    model = fit([*(labelled(each, age) for each, age in zip(examples, [15, 31] * 60, strict=False)), *examples[120:]])
    minor, adult = crowd.assessed(model, [crowd.subject(age, 5000, 18) for age in (15, 31)], [18, 18])
    assert minor.young.style > 0 > adult.young.style


def test_statements_teach_where_nobody_declares_an_age():
    ages = [12, 16, 31] * 40
    model = fit(
        [Example(crowd.subject(age, seed, None, (Claim(age, age + 1, 1, "age"),))) for seed, age in enumerate(ages)]
    )
    child, adult = crowd.assessed(model, [crowd.subject(age, 5000) for age in (12, 31)], [14, 14])
    assert child.young.style > 0 > adult.young.style


def test_users_who_declare_nothing_and_state_an_age_do_not_hide_the_children():
    examples, ages = crowd.network(honest=False)
    stating = [
        Example(crowd.subject(age, 2000 + at, None, (Claim(age, age + 1, 1, "age"),)))
        for at, age in enumerate(crowd.AGES * 50)
    ]
    assert passing(fit(examples + stating), examples)[0][ages == 12].mean() > 0.5


def test_wide_labels_on_texts_teach_a_model_by_themselves():
    spans = {12: (0, 14), 16: (14, 18), 31: (18, 120)}
    examples = [
        Example(crowd.subject(age, seed), spans[age], "moderator", False) for seed, age in enumerate([*spans] * 50)
    ]
    found = crowd.assessed(fit(examples), [crowd.subject(age, 5000, 16) for age in spans], [14] * 3)
    assert found[0].young.score > found[1].young.score + 2 and found[2].old.score > found[1].old.score + 2


def test_scores_become_probabilities_once_labels_come(cold):
    examples, ages = crowd.network(honest=False)
    model = fit(
        [
            labelled(each, age, selection="random") if each.subject.key % 3 else each
            for each, age in zip(examples, ages.tolist(), strict=True)
        ]
    )
    subjects = [each.subject for each in examples]
    chances = [each.young.probability for each in crowd.assessed(model, subjects, [14] * len(ages))]
    chances = [chance for chance in chances if chance is not None]
    assert crowd.assessed(cold, subjects[:1], [14])[0].young.probability is None
    assert np.mean(chances) == pytest.approx(np.mean(ages < 14), abs=0.015)


def test_a_small_network_s_probabilities_count_style_for_less_and_its_cases_stay(cold):
    def finding(examples, labels):
        part = dataclasses.replace(cold.parts["en"], calibrated=np.ones(6, bool), examples=examples, labels=labels)
        return crowd.assessed(Model({"en": part}), [crowd.subject(35, 5000, 15)], [14])[0].old

    small, labelled_in_full, large = finding(2000, 100), finding(2000, 2000), finding(10_000, 100)
    assert large.probability == labelled_in_full.probability == pytest.approx(1 / (1 + np.exp(-large.score)))
    assert small.probability < large.probability - 0.05 and small.score == large.score and small.passes


def test_a_base_model_outlasts_a_small_ledger_and_learns_from_a_large_one(trained):
    examples = crowd.network(honest=False)[0]
    small, large = fit([labelled(examples[0], 14), *examples[1:50]], trained), fit(examples, trained)
    assert small.parts["en"].style is trained.parts["en"].style and small.version != trained.version
    assert large.parts["en"].style.heads.folded and promotion.trial(large, examples).quality > 0.9
    assert fit([], trained).parts["en"].style is trained.parts["en"].style


def test_a_model_that_has_ages_upside_down_is_held_back(cold):
    examples = crowd.network(400, honest=True)[0]
    upside_down = fit([Example(replace(each.subject, declared=54 - each.subject.declared)) for each in examples])
    good, bad = promotion.trial(cold, examples), promotion.trial(upside_down, examples)
    assert "quality" in promotion.objection(bad, good, same_network=True)
    assert promotion.objection(good, bad, same_network=False) is None


@pytest.mark.parametrize(("before", "after", "objects"), [(40, 200, True), (200, 40, True), (40, 60, False)])
def test_a_model_that_multiplies_or_collapses_the_suspects_is_held_back(before, after, objects):
    old, new = (promotion.Trial(0.9, suspects, np.zeros((3000, 2))) for suspects in (before, after))
    assert bool(promotion.objection(new, old, same_network=True)) == objects


def test_small_steps_teach_new_writing_and_travel_as_small_updates():
    learner = PartLearner()
    learner.fit(crowd.network(120, honest=True)[0])
    served = first = Model({"en": learner.part})
    unseen = [Example(crowd.subject(age, 5000 + at, age)) for at, age in enumerate(crowd.AGES * 25)]
    later = crowd.network(honest=True)[0][120:]
    for start in range(0, len(later), 120):
        before = learner.part
        learner.learn_many(later[start : start + 120])
        served = updates.apply(served, updates.encode({"en": before}, {"en": learner.part}))
    assert served.to_bytes() == Model({"en": learner.part}).to_bytes() and served.version == first.version
    assert promotion.trial(served, unseen).quality > promotion.trial(first, unseen).quality


def test_small_steps_calibrate_the_scores_once_labels_have_tested_them():
    (examples, ages), learner = crowd.network(honest=False), PartLearner()
    learner.fit(examples)
    labels = [labelled(each, age, selection="random") for each, age in zip(examples, ages.tolist(), strict=True)]
    learner.learn_many(labels[:50])
    assert not learner.part.calibrated.any()  # though there are enough minors and adults among them
    learner.learn_many(labels[50:600])
    assert crowd.assessed(Model({"en": learner.part}), [examples[0].subject], [14])[0].young.probability is not None


def test_odd_ages_and_claims_leave_every_score_finite():
    spans = [(-3.0, -2.0), (0.0, 120.0), (14.0, 14.0), (13.5, 14.5), (17.9, 120.0), (119.0, 120.0)]
    odd = [
        Example(crowd.subject(15, at, low, (Claim(low, high, 1.0, kind),) * 500), (low, high), "moderator", at % 2 == 0)
        for at, (low, high) in enumerate(spans)
        for kind in ("age", "signal")
    ]
    model = Model.from_bytes(fit(crowd.network(200, honest=True)[0] + odd).to_bytes())
    found = crowd.assessed(model, [each.subject for each in odd], [14] * len(odd))
    assert model.parts and np.isfinite([(each.young.score, each.old.score, each.style_age) for each in found]).all()
