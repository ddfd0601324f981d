import doctest

import numpy as np
import pytest
from river import checks, linear_model, optim

from agewatch.profiling.models import forest, hinge, second_level
from agewatch.profiling.models.head_learning import Matrix
from agewatch.profiling.models.hinge import Hinge, Rows
from agewatch.profiling.models.second_level import SecondLevel
from tests.models import crowd

RANDOM = np.random.default_rng(0)
TABLE = RANDOM.normal(size=(300, 8)).astype(np.float32)
TRUTH = TABLE[:, 0] + TABLE[:, 1] + RANDOM.normal(0, 0.5, 300) > 0
ROWS = Rows(np.arange(301) * 8, np.tile(np.arange(8, dtype=np.int32), 300), TABLE.ravel())


@pytest.mark.parametrize("averaged", [False, True])
def test_the_hinge_update_is_rivers(averaged):
    theirs = linear_model.LogisticRegression(optim.SGD(0.1), optim.losses.Hinge(), intercept_lr=0.01)
    ours, history = Hinge(8, step=0.1, intercept_step=0.01, averaged=averaged), []
    for row, truth in zip(TABLE.tolist(), TRUTH.tolist(), strict=True):
        theirs.learn_one(dict(enumerate(row)), truth, w=1.5)
        ours.learn_one(dict(enumerate(row)), truth, w=1.5)
        history.append([*(theirs.weights[at] for at in range(8)), theirs.intercept])
    assert ours.coefficients()[:, 0] == pytest.approx(np.mean(history, axis=0) if averaged else history[-1], abs=1e-4)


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
    model.learn_bounds(ROWS, np.stack([target - 0.1, target + 0.1, np.ones_like(target)], 1), np.tile(range(300), 10))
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
    model.learn_rows(np.c_[TABLE[:, 0] + TABLE[:, 1], np.zeros(300)], TRUTH, np.ones(300))
    assert model.weights == pytest.approx([3.5, 1.0], rel=0.3)
    assert model.weights[1] == 1


@pytest.mark.parametrize("estimator", [Hinge(), SecondLevel()], ids=lambda each: type(each).__name__)
def test_rivers_estimator_checks_pass(estimator):
    checks.check_estimator(estimator)


@pytest.mark.parametrize("module", [hinge, second_level])
def test_the_examples_in_docstrings_run(module):
    assert doctest.testmod(module).failed == 0
