import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from agewatch.profiling.evaluation import statistics


def sample(random, positives=60, negatives=400, gap=1.5):
    return random.normal(gap, 1, positives), random.normal(0, 1, negatives)


@pytest.mark.parametrize(("hits", "n"), [(0, 10), (10, 10), (1, 1), (7, 130), (3000, 3672)])
def test_a_proportion_has_scipy_s_wilson_interval(hits, n):
    figure, interval = statistics.proportion(hits, n), stats.binomtest(hits, n).proportion_ci(method="wilson")
    assert (figure.value, figure.low, figure.high, figure.n) == pytest.approx((hits / n, *interval, n))


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_auc_roc_and_recall_equal_scikit_learn_s_with_ties(digits):
    positives, negatives = (scores.round(digits) for scores in sample(np.random.default_rng(1)))
    scores, truth = np.append(positives, negatives), np.arange(460) < 60
    false_rates, recalls, _ = metrics.roc_curve(truth, scores, drop_intermediate=False)
    flagged, found = statistics.ranking(scores, truth)
    assert (found / 60, (flagged - found) / 400) == (pytest.approx(recalls), pytest.approx(false_rates))
    assert statistics.auc(positives, negatives).value == pytest.approx(metrics.roc_auc_score(truth, scores))
    for rate in (0.01, 0.05, 0.1):
        assert statistics.recall_at(positives, negatives, rate).value == recalls[false_rates <= rate].max()


def test_the_auc_interval_agrees_with_scipy_s_bootstrap():
    scores = sample(np.random.default_rng(2), 150, 300)
    interval = stats.bootstrap(
        scores,
        lambda a, b, axis: stats.mannwhitneyu(a, b, axis=axis).statistic / (150 * 300),
        method="percentile",
        n_resamples=2000,
        rng=0,
    ).confidence_interval
    figure = statistics.auc(*scores)
    assert (figure.low, figure.high) == pytest.approx(tuple(interval), abs=0.006)


def test_intervals_cover_the_true_values(monkeypatch):
    monkeypatch.setattr(statistics, "DRAWS", 2000)
    random, covered = np.random.default_rng(3), []
    true_auc, true_recall = stats.norm.cdf(1.5 / 2**0.5), stats.norm.sf(stats.norm.isf(0.05) - 1.5)
    for _ in range(300):
        scores = sample(random)
        area, recall = statistics.auc(*scores), statistics.recall_at(*scores, 0.05)
        covered.append((area.low <= true_auc <= area.high, recall.low <= true_recall <= recall.high))
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)


def test_a_perfect_ranking_of_few_authors_is_not_certain():
    figure = statistics.auc(np.ones(5), np.zeros(500))
    assert figure.value == 1
    assert figure.low < 0.7


def test_what_the_sample_cannot_show_is_not_given():
    assert statistics.auc(np.ones(5), np.zeros(0)) is None
    assert statistics.recall_at(np.ones(5), np.zeros(99), 0.01) is None


def test_precision_follows_the_base_rate():
    # Of 10,000 users 200 are children: 100 of them are found, beside 490 others.
    assert statistics.precision_at(statistics.Figure(0.5, 0.4, 0.6, 9), 0.05, 0.02).value == pytest.approx(100 / 590)
