"""When a refit is due, and when a small update is."""

import msgspec

from agewatch.daemon.birth_dates import DAY, HOUR

ROW_CHANGES = 3  # about how often a user's row is refreshed
FIRST_REFIT = 800  # changes
GROWTH = 3.0  # refit when the changes since the last time come to this many times those before it
LABELLED_SHARE = 0.6  # of the sample: so many new labels can change the base rates, which no update does
QUIET = 3.0  # seconds without a change, after which a daemon refits
QUIET_BACKOFF = 4  # each such refit within an hour makes the next wait this many times longer
LABEL_SECONDS, USER_SECONDS = 0.5, 600.0  # between a daemon's updates, with and without a new label
LABELS_A_WAIT, MOST_WAITS = 50, 6  # each so many labels make an update wait that long again, up to a limit
LEAST_USERS, USER_SHARE = 200, 0.25  # new users that are worth an update at once: so many, and this share of the sample


class Progress(msgspec.Struct, array_like=True):
    """Running totals of the ledger's changes."""

    changes: int = 0
    labels: int = 0
    retractions: int = 0
    erasures: int = 0


class History(msgspec.Struct, array_like=True):
    """`refitted` is what the last refit had `seen`, at the time `built`. Stored by position."""

    seen: Progress
    refitted: Progress
    built: float = 0
    widened: float = 0
    waiting_labels: int = 0  # that the serving model has not taken in
    held_back: dict[str, str] = {}  # by language, the guard's objection to the last refit
    useless: dict[str, str] = {}  # by language, why declared ages teach nothing

    @property
    def must_unlearn(self) -> bool:
        return self.seen.erasures > self.refitted.erasures or self.seen.retractions > self.refitted.retractions


class Schedule:
    """A daemon goes by the wall clock. A replay goes by event time, and more slowly, since its days pass in moments."""

    def __init__(self, history: History, *, background: bool) -> None:
        self._history, self._background = history, background
        self.changed = self.updated = 0.0  # when the ledger last changed, and when the model was last updated
        self._quiet_refits: list[float] = []

    def is_refit_due(self, now: float, sampled: int | None, *, busy: bool) -> bool:
        """`sampled` is the size of the ledger's sample, or None where the ledger is not learnt from."""
        history, pressing = self._history, self._history.must_unlearn
        labels, waited = history.seen.labels - history.refitted.labels, now - history.built
        if sampled is not None:
            fresh, before = history.seen.changes - history.refitted.changes, history.refitted.changes
            has_grown = fresh >= GROWTH * min(before, ROW_CHANGES * sampled)
            if fresh >= FIRST_REFIT and (has_grown or labels >= LABELLED_SHARE * sampled):
                return True
        if not self._background:
            return waited >= (DAY - HOUR if pressing else 90 * DAY)
        if waited >= (HOUR if pressing or labels else DAY):
            return True
        self._quiet_refits = [when for when in self._quiet_refits if now - when < HOUR]
        if busy or now - self.changed < QUIET or waited < QUIET_BACKOFF ** len(self._quiet_refits):
            return False
        self._quiet_refits.append(now)
        return True

    def is_update_due(self, now: float, labels: int, users: int, sampled: int) -> bool:
        """For so many new labels and new users, of `sampled` in all."""
        waited = now - max(self.updated, self._history.built)
        if max(labels, users) >= max(LEAST_USERS, USER_SHARE * sampled):
            return True
        if labels:  # an update has a fixed cost, so a flood of labels is taken in fewer and larger ones
            return waited >= (LABEL_SECONDS if self._background else DAY) * min(1 + labels // LABELS_A_WAIT, MOST_WAITS)
        return self._background and users > 0 and waited >= USER_SECONDS
