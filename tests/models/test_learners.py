import doctest

import numpy as np
import pytest
from river import checks, linear_model, optim

from agewatch.profiling.models import forest, head_learning, hinge, second_level
from agewatch.profiling.models.head_learning import Matrix
from agewatch.profiling.models.hinge import Hinge, Rows
from agewatch.profiling.models.second_level import SecondLevel
from tests.models import crowd

RANDOM = np.random.default_rng(0)
TABLE = RANDOM.normal(size=(300, 8)).astype(np.float32)
UNIT = TABLE / np.linalg.norm(TABLE, axis=1, keepdims=True)
TRUTH = TABLE[:, 0] + TABLE[:, 1] + RANDOM.normal(0, 0.5, 300) > 0
ROWS = Rows(np.arange(301) * 8, np.tile(np.arange(8, dtype=np.int32), 300), TABLE.ravel())


@pytest.mark.parametrize("averaged", [False, True])
def test_the_plain_hinge_of_the_papers_recipe_is_rivers(averaged):
    theirs = linear_model.LogisticRegression(optim.SGD(0.1), optim.losses.Hinge(), intercept_lr=0.01)
    ours, history = Hinge(8, step=0.1, intercept_step=0.01, averaged=averaged), []
    for row, truth in zip(TABLE.tolist(), TRUTH.tolist(), strict=True):
        theirs.learn_one(dict(enumerate(row)), truth, w=1.5)
        ours.learn_one(dict(enumerate(row)), truth, w=1.5)
        history.append([*(theirs.weights[at] for at in range(8)), theirs.intercept])
    assert ours.coefficients()[:, 0] == pytest.approx(np.mean(history, axis=0) if averaged else history[-1], abs=1e-4)


def daemons_weights(spans, weight):
    """What the daemon's heads learn from UNIT, where each row's margin should lie within its span."""
    ours = head_learning.new_hinge(8)
    ours.intercept_step = 0
    bounds = np.c_[spans, np.full(300, weight)][:, :, None].repeat(ours.heads, axis=2)
    ours.learn_many(ROWS._replace(values=UNIT.ravel()), bounds, np.arange(300))
    return ours.weights[:-1, 0]


def test_the_daemons_heads_take_rivers_huber_step_towards_the_nearer_bound():
    theirs = linear_model.LinearRegression(optim.SGD(0.6), optim.losses.Huber(1.0), intercept_lr=0.0)
    spans = np.array([(1, np.inf), (-np.inf, -1), (0.2, 0.7), (-3, -3)] * 75)
    for row, (low, high) in zip(UNIT.tolist(), spans.tolist(), strict=True):
        x = dict(enumerate(row))
        theirs.learn_one(x, min(max(theirs.predict_one(x), low), high))
    assert daemons_weights(spans, 0.6) == pytest.approx([theirs.weights[at] for at in range(8)], abs=1e-3)


def test_the_daemons_heads_take_rivers_passive_aggressive_step_for_a_heavy_example():
    theirs = linear_model.PAClassifier(C=2.5, mode=1, learn_intercept=False)
    for row, truth in zip(UNIT.tolist(), TRUTH.tolist(), strict=True):
        theirs.learn_one(dict(enumerate(row)), truth)
    spans = np.where(TRUTH[:, None], (1, np.inf), (-np.inf, -1))
    assert daemons_weights(spans, 2.5) == pytest.approx([theirs.weights[at] for at in range(8)], abs=1e-3)


def test_heads_side_by_side_learn_what_each_would_alone():
    targets = np.zeros((300, 16), np.float32)
    targets[:, 0], targets[::2, 1] = 2 * TRUTH - 1, 1 - 2 * TRUTH[::2]
    together = Hinge(8, heads=16)
    together.learn_rows(ROWS, targets, np.arange(300))
    for head in range(3):
        alone = Hinge(8)
        alone.learn_rows(ROWS, targets[:, head, None], np.arange(300))
        assert together.coefficients()[:, head] == pytest.approx(alone.coefficients()[:, 0], abs=1e-5)


def test_bounds_teach_a_scale():
    model, target = Hinge(8, step=0.02), TABLE[:, :1] * 2
    model.learn_many(ROWS, np.stack([target - 0.1, target + 0.1, np.ones_like(target)], 1), np.tile(range(300), 10))
    assert hinge.margins(ROWS, model.coefficients()) == pytest.approx(target, abs=0.3)


def test_stored_heads_give_the_margins_that_were_learnt():
    bags, folds = [crowd.bag(age, 0) for age in range(11, 51)], np.arange(40) % 5
    target = np.tile(np.linspace(-1, 1, 40)[:, None], 3)
    heads, margins = Matrix(bags).learn(np.stack([target, target, np.ones_like(target)], axis=1), folds)
    assert np.ptp(margins) > 0.5
    assert heads.margins(bags, folds) == pytest.approx(margins, abs=0.01)


def test_the_exported_forest_predicts_as_rivers_does():
    rows = RANDOM.normal(size=(1500, 8)).astype(np.float32)
    grown = forest.learn(rows, (rows[:, 0] > 0).astype(int) + (rows[:, 1] > 0.5), trees=4)
    arrays = forest.export(list(grown), 3)
    theirs = [[grown.predict_proba_one(dict(enumerate(row)))[label] for label in range(3)] for row in TABLE.tolist()]
    assert len(arrays.left) > 20
    assert forest.probabilities(arrays, TABLE) == pytest.approx(np.array(theirs), abs=1e-5)


def test_the_second_level_keeps_the_weight_of_what_it_never_saw():
    model = SecondLevel({"style": (0.0, 5.0), "bio": (1.0, 5.0)})
    model.learn_many(np.c_[TABLE[:, 0] + TABLE[:, 1], np.zeros(300)], TRUTH)
    assert model.weights == pytest.approx([3.5, 1.0], rel=0.3)
    assert model.weights[1] == 1


def test_the_second_level_learns_much_the_same_from_single_labels_as_from_all_at_once():
    single, together = (SecondLevel({0: (1.0, 0.3), 1: (1.0, 0.3)}) for _ in range(2))
    together.learn_many(TABLE[:, :2], TRUTH)
    for row, truth in zip(TABLE[:, :2].tolist(), TRUTH.tolist(), strict=True):
        single.learn_one(dict(enumerate(row)), truth)
    assert single.weights == pytest.approx(together.weights, rel=0.15)


def test_the_forest_replaces_its_trees_when_the_classes_turn_round():
    rows, grown = RANDOM.normal(size=(1200, 2)).astype(np.float32), forest.new(1, max_features=2)
    forest.learn_many(grown, rows, (rows[:, 0] > 0) ^ (np.arange(1200) > 600))
    assert grown.n_drifts_detected() and grown.predict_one({0: 2.0, 1: 0.0}) == 0


@pytest.mark.parametrize("estimator", [Hinge(), SecondLevel()], ids=lambda each: type(each).__name__)
def test_rivers_estimator_checks_pass(estimator):
    checks.check_estimator(estimator)


@pytest.mark.parametrize("module", [hinge, second_level])
def test_the_examples_in_docstrings_run(module):
    assert doctest.testmod(module).failed == 0
