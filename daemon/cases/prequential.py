"""Prequential metrics: each score is compared with the user's first label before any model has learnt that label."""

import msgspec
import numpy as np

from agewatch.daemon.messages import Verdict, encode
from agewatch.daemon.store import Store
from agewatch.daemon.store_keys import PREQUENTIAL
from agewatch.daemon.tally import Tally
from agewatch.profiling.auc import auc

WINDOW = 2000  # labels


class Totals(msgspec.Struct, array_like=True):
    recent: dict[str, list[tuple[float, bool]]] = {}
    children: float = 0  # estimated from the blind sample: each stands for 1 / their sampling rate
    found: float = 0


class Prequential:
    def __init__(self, store: Store) -> None:
        self._store = store
        stored = store.get(PREQUENTIAL)
        self._totals = msgspec.msgpack.decode(stored, type=Totals) if stored else Totals()
        self._unsaved, self._unshown = False, True

    def add(self, verdict: Verdict, *, had_case: bool) -> None:
        for head, score, truth in (
            ("young", verdict.young_score, verdict.young),
            ("old", verdict.old_score, verdict.old),
        ):
            if truth is not None:
                recent = self._totals.recent.setdefault(head, [])
                recent.append((score, truth))
                del recent[:-WINDOW]
        if verdict.sampling_rate and verdict.young:
            self._totals.children += 1 / verdict.sampling_rate
            self._totals.found += had_case / verdict.sampling_rate
        self._unsaved = self._unshown = True

    def write(self, tally: Tally) -> None:
        if self._unsaved:
            self._store.put(PREQUENTIAL, encode(self._totals))
        if self._unshown:
            for head, recent in self._totals.recent.items():
                scores, truths = map(np.array, zip(*recent, strict=True))
                if truths.any() and not truths.all():
                    tally.set("model_running_auc", auc(scores[truths], scores[~truths]), head=head)
            if self._totals.children:
                tally.set("estimated_recall", self._totals.found / self._totals.children)
        self._unsaved = self._unshown = False
