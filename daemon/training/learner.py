"""Keeps the ledger, has the trainer learn from it, and puts what comes back in the registry."""

import logging
import math
from collections import defaultdict
from collections.abc import Generator, Sequence
from concurrent.futures import Future
from typing import Any

import msgspec

from agewatch.daemon.alerts import Alert
from agewatch.daemon.birth_dates import DAY
from agewatch.daemon.messages import Gone, encode
from agewatch.daemon.settings.training import TrainingSettings
from agewatch.daemon.store import Store
from agewatch.daemon.store_keys import LEARNER
from agewatch.daemon.tally import Tally
from agewatch.daemon.training.ledger import HALVES, Entry, Half, Ledger
from agewatch.daemon.training.messages import LedgerUpdate, Rollback, ToLearner
from agewatch.daemon.training.refit import Candidate, refit
from agewatch.daemon.training.registry import Registry
from agewatch.daemon.training.reviews import ASKING_KINDS
from agewatch.daemon.training.schedule import History, Progress, Schedule
from agewatch.daemon.training.trainer_process import TrainerEnded, TrainerProcess, Updated
from agewatch.profiling.errors import AgewatchError
from agewatch.profiling.features.bags import Counts
from agewatch.profiling.models.declared_ages import REMEDY
from agewatch.profiling.models.folds import user_key

log = logging.getLogger(__name__)

UPDATE_ROWS = 4000  # of a language in one update; the rest wait for the next
# Labels are often all of one class, so each is learnt among rows of the sample. New users need few of those.
REHEARSED_A_LABEL, REHEARSED_A_USER, MOST_REHEARSED = 10, 0.1, 300
RETRY_SECONDS = 60.0  # after the trainer has failed

# Work that takes several ticks. It yields each of its calls to the trainer, and is sent the result.
Job = Generator[Future[Any], Any, None]


class Learner:
    """With `background`, no call waits for the trainer. Without it each does, which makes a replay repeatable."""

    def __init__(
        self,
        store: Store,
        registry: Registry,
        settings: TrainingSettings,
        tally: Tally,
        now: float,
        *,
        background: bool,
    ) -> None:
        self._store, self._registry, self._settings, self._tally = store, registry, settings, tally
        self._background, self._now = background, now
        registry.register_given(now, learn=settings.learn)
        self._ledger = Ledger(store, settings.reservoir)
        self._stored = store.get(LEARNER)
        self._history = History(Progress(), Progress())
        if self._stored:
            self._history = msgspec.msgpack.decode(self._stored, type=History)
        self._schedule = Schedule(self._history, background=background)
        self._trainer: TrainerProcess | None = None
        self._job: tuple[Job, Future[Any] | None] | None = None
        self._live: set[str] | None = None  # the languages with learners in the trainer; None before its first refit
        self._new: dict[Half, dict[bytes, str]] = {half: {} for half in HALVES}  # the language of each row that waits
        self._retry_at = 0.0

    def apply(self, messages: Sequence[ToLearner | Gone], now: float) -> None:
        self._now = now
        updates = [message for message in messages if isinstance(message, LedgerUpdate)]
        languages = iter(Counts([each.example.subject.bag if each.example else b"" for each in updates]).language)
        entries = self._ledger.entries({update.key for update in updates})
        for message in messages:
            match message:
                case LedgerUpdate():
                    self._enter(message, next(languages), entries[message.key])
                case Gone():
                    self._remove(message)
                    entries[message.key] = Entry()
                case Rollback():
                    self._obey(message)

    def note_alerts(self, alerts: Sequence[Alert]) -> None:
        """Learns whose age reviewers were asked about."""
        for alert in alerts if self._settings.learn else ():
            if alert.status == "open" and alert.kind in ASKING_KINDS:
                self._ledger.ask(user_key(alert.user_id), alert)

    def tick(self, now: float, *, busy: bool, final: bool) -> None:
        """Starts the work that is due, and collects what is done. A `final` tick ends with a refit and no trainer."""
        self._now, history, manifest = now, self._history, self._registry.manifest
        history.built = history.built or now
        shares = self._ledger.resample(manifest.shares)
        if now - history.widened >= DAY:
            history.widened, shares = now, self._ledger.widen(shares)
        if shares != manifest.shares:
            manifest.shares = shares
            self._registry.save()
        self._advance(wait=final)
        if not self._job and now >= self._retry_at:
            if self._is_refit_due(busy, final):
                self._job = self._refit(), None
            elif self._is_update_due(len(self._new["label"])):
                self._job = self._update(), None
            self._advance(wait=final or not self._background)
        if final or not (self._job or self._is_learning()):
            self.close()

    def write(self) -> None:
        """Puts in the store what is still only in memory, and sets the gauges."""
        self._ledger.write()
        for half in HALVES:
            self._tally.set("examples", self._ledger.count(half), source=half)
        self._tally.set("model_held_back", len(self._history.held_back))
        self._tally.set("declared_ages_useless", len(self._history.useless))
        if (current := encode(self._history)) != self._stored:
            self._store.put(LEARNER, current)
            self._stored = current

    def close(self) -> None:
        """Abandons any work, and ends the trainer's process."""
        if self._trainer:
            self._trainer.close()
        self._trainer = self._job = self._live = None

    def _enter(self, update: LedgerUpdate, lang: str | None, entry: Entry) -> None:
        history, seen = self._history, self._history.seen
        if update.retracts and (place := entry.places.get("label")):
            seen.retractions += self._serving_may_know(place.since)
        if not (lang or update.half in entry.places):
            self._ledger.enter(update, None, entry, seen.changes)
            return
        seen.changes += 1
        self._schedule.changed = self._now
        if self._ledger.enter(update, lang, entry, seen.changes) and lang:
            if update.half == "label":
                seen.labels += 1
                history.waiting_labels += 1
            if self._is_learning():
                self._new[update.half][update.key] = lang

    def _remove(self, gone: Gone) -> None:
        entered, manifest = self._ledger.remove(gone.key), self._registry.manifest
        for waiting in self._new.values():
            waiting.pop(gone.key, None)
        if entered is None and not gone.taught:
            return
        self._history.seen.changes += 1
        self._schedule.changed = self._now
        if gone.erased:
            manifest.note_erasure(entered or 0)
            self._history.seen.erasures = manifest.erasures
            self._registry.save()

    def _obey(self, order: Rollback) -> None:
        if order.id in self._registry.manifest.orders and order.id:
            return
        try:
            self._registry.obey(order)
        except AgewatchError as error:
            log.error("no rollback: %s", error)
        else:
            self.close()

    def _serving_may_know(self, change: int) -> bool:
        manifest = self._registry.manifest
        serving = manifest.version(manifest.serving)
        return not (manifest.held and serving and max(serving.marks.values(), default=0) < change)

    def _is_learning(self) -> bool:
        return self._settings.learn and not self._registry.manifest.held

    def _is_refit_due(self, busy: bool, final: bool) -> bool:
        history, manifest = self._history, self._registry.manifest
        if manifest.wanted or (manifest.accepts and self._is_learning()):
            return True
        has_changed = self._is_learning() and history.seen.changes > history.refitted.changes
        if not (has_changed or history.must_unlearn):
            return False
        # Only a refit makes learners, so a new trainer needs one before it can take a small update.
        needs_learners = has_changed and self._live is None and bool(self._registry.serving.parts)
        sampled = self._ledger.count("declared") if has_changed else None
        return final or needs_learners or self._schedule.is_refit_due(self._now, sampled, busy=busy)

    def _is_update_due(self, labels: int) -> bool:
        users = len(self._new["declared"])
        is_due = self._schedule.is_update_due(self._now, labels, users, self._ledger.count("declared"))
        return is_due and self._is_learning()

    def _advance(self, *, wait: bool) -> None:
        """Takes the job in hand as far as the trainer's answers allow."""
        while self._job:
            job, call = self._job
            if call and not (wait or call.done()):
                return
            try:
                self._job = job, job.send(call.result() if call else None)
            except StopIteration:
                self._job = None
            except TrainerEnded as error:
                self.close()
                if not self._background:
                    raise
                log.error("%s. The serving model stays, and learning starts again in a minute", error)
                self._tally.count("rebuilds", outcome="failed")
                self._retry_at = self._now + RETRY_SECONDS

    def _call(self, method: str, *arguments: object) -> Future[Any]:
        self._trainer = self._trainer or TrainerProcess()
        return self._trainer.call(method, *arguments)

    def _update(self) -> Job:
        # New users wait for their own turn, so that a trickle of labels does not keep every score moving.
        halves: tuple[Half, ...] = ("label", "declared") if self._is_update_due(labels=0) else ("label",)
        self._schedule.updated = self._now
        keys: defaultdict[str, dict[bytes, None]] = defaultdict(dict)
        rehearsed: defaultdict[str, float] = defaultdict(float)
        labels = 0
        for half in halves:
            waiting = self._new[half]
            for key, lang in list(waiting.items()):
                if lang not in (self._live or ()):
                    del waiting[key]  # the next refit has it
                elif len(keys[lang]) < UPDATE_ROWS:
                    del waiting[key]
                    keys[lang][key] = None
                    labels += half == "label"
                    rehearsed[lang] += REHEARSED_A_LABEL if half == "label" else REHEARSED_A_USER
        if not keys:
            return
        batches = {
            lang: (
                self._ledger.for_update(list(own), lang),
                self._ledger.for_rehearsal(lang, min(math.ceil(rehearsed[lang]), MOST_REHEARSED)),
            )
            for lang, own in sorted(keys.items())
        }
        updated: Updated | None = yield self._call("update", batches)
        if not updated:
            log.warning("a small update would have made the model worse, so a full refit takes its place")
            self._live = None
            return
        self._registry.update(updated.update, moved=updated.moved)
        self._count_labels(labels)

    def _refit(self) -> Job:
        """While learning is held or off, only a version that must be unlearnt or was asked for is learnt again."""
        history, registry, manifest = self._history, self._registry, self._registry.manifest
        seen, labels, learning = msgspec.structs.replace(history.seen), history.waiting_labels, self._is_learning()
        unlearns = history.must_unlearn
        serving = manifest.version(manifest.serving)
        target = manifest.version(manifest.wanted)
        if not (learning or target) and serving and serving.erasures is not None:
            retracted = seen.retractions > history.refitted.retractions
            target = serving if retracted or manifest.is_tainted(serving) else None
        if learning or target:
            self._new, self._live = {half: {} for half in HALVES}, set()
            as_of = target if manifest.held else None
            candidate = yield from refit(self._call, self._ledger, registry, seen, self._now, as_of)
            self._promote(candidate, forced=unlearns or target is not None)
            if learning:
                self._count_labels(labels if candidate.model.parts and not candidate.held_back else 0)
        if unlearns:
            registry.purge(seen.erasures)
        if not learning:
            seen.changes, seen.labels = history.refitted.changes, history.refitted.labels
            self._live = None
        history.refitted, history.built = seen, self._now

    def _promote(self, candidate: Candidate, *, forced: bool) -> None:
        history, registry, manifest = self._history, self._registry, self._registry.manifest
        is_new = candidate.model.version != registry.serving.version or bool(manifest.updates)
        if is_new or (forced and manifest.serving):
            registry.add(candidate.model, candidate.version, moved=candidate.moved if is_new else 0)
        if is_new:
            log.info("serving model %s, learnt from %d users", candidate.version.name, candidate.version.examples)
        if manifest.wanted or manifest.accepts:
            manifest.wanted, manifest.accepts = None, False
            registry.save()
        for lang, objection in candidate.held_back.items():
            log.warning(
                "the new model for %s is held back: %s. Look for a flood of accounts or a bad upload of labels; "
                "if the change is real, run `agewatch models accept`",
                *(lang, objection),
            )
        for lang in sorted(candidate.useless.keys() - history.useless.keys()):
            log.warning("declared ages teach nothing for %s: %s. %s", lang, candidate.useless[lang], REMEDY)
        self._live, history.held_back, history.useless = candidate.live, candidate.held_back, candidate.useless
        self._tally.count("rebuilds", outcome="kept" if candidate.held_back else "promoted" if is_new else "unchanged")
        self._tally.observe("stage_seconds", candidate.seconds, stage="learn")

    def _count_labels(self, labels: int) -> None:
        if labels:
            self._history.waiting_labels -= labels
            self._registry.count_labels(labels)
