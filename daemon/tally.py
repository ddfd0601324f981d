"""What a batch of work counted, held back from the metrics until that work is committed."""

import copy
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

Series = tuple[str, frozenset[tuple[str, str]]]  # a metric's name and its labels
HEADS = ("young", "old")  # the label of each of a user's two scores


class Tally:
    """Counts, observations and levels under the names of `metrics.CATALOGUE`. An aborted batch drops its tally."""

    def __init__(self) -> None:
        self.counts: defaultdict[Series, float] = defaultdict(int)
        self.observations: defaultdict[Series, list[float]] = defaultdict(list)
        self.levels: dict[Series, float] = {}

    def count(self, name: str, n: float = 1, /, **labels: str) -> None:
        self.counts[name, frozenset(labels.items())] += n

    def observe(self, name: str, value: float, /, **labels: str) -> None:
        self.observations[name, frozenset(labels.items())].append(value)

    def set(self, name: str, value: float, /, **labels: str) -> None:
        series = name, frozenset(labels.items())
        self.levels.pop(series, None)  # keeps the levels in the order in which they were last set
        self.levels[series] = value

    def take(self) -> "Tally":
        """Everything so far. This tally starts again from nothing."""
        taken = copy.copy(self)
        self.counts, self.observations, self.levels = defaultdict(int), defaultdict(list), {}
        return taken

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.observe("stage_seconds", time.perf_counter() - start, stage=stage)

    def total(self, name: str, /, **labels: str) -> float:
        """The sum over every series of this name that has these labels."""
        observed = {series: sum(values) for series, values in self.observations.items()}
        values = self.counts | observed | self.levels
        return sum(value for (each, held), value in values.items() if each == name and held.issuperset(labels.items()))
