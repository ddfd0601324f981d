"""Counts assessments, and follows the mean of their scores for drift."""

import numpy as np

from agewatch.daemon.tally import HEADS, Tally
from agewatch.daemon.users.scoring import Scored

SPANS = np.array([[2_000], [100_000]])  # assessments that the recent and the long-run means reach back over


class ScoreMetrics:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        self._count = 0
        self._means, self._squares = np.zeros((2, len(HEADS))), np.zeros((2, len(HEADS)))

    def add(self, scored: Scored, *, has_model: bool) -> None:
        assessments = scored.assessments
        scores = assessments.scores[assessments.styled]
        self._tally.count("assessments", len(assessments))
        self._tally.count("assessments_with_contacts", int(scored.contacts.any(axis=1).sum()))
        if abstained := len(assessments) - len(scores):
            self._tally.count("abstentions", abstained, reason="too_little_evidence" if has_model else "no_model")
        if not len(scores):
            return
        self._count += len(scores)
        step = np.minimum(len(scores) / np.minimum(SPANS, self._count), 1)
        self._means += step * (scores.mean(0) - self._means)
        self._squares += step * ((scores**2).mean(0) - self._squares)
        recent, usual = self._means
        drift = (recent - usual) / np.sqrt(np.maximum(self._squares[1] - usual**2, 1e-9))
        for at, head in enumerate(HEADS):
            self._tally.set("score_mean", recent[at], head=head)
            self._tally.set("score_drift", drift[at], head=head)
