"""Hands each message to the part of the desk that it concerns."""

import logging
from collections.abc import Sequence

from agewatch.daemon.engine.context import Context
from agewatch.daemon.engine.desk.cases import Cases, dossier
from agewatch.daemon.engine.desk.contacts import Contacts
from agewatch.daemon.engine.desk.grades import Grades
from agewatch.daemon.engine.desk.learner import Learner
from agewatch.daemon.engine.messages import Gone, Grade, Lesson, Report, Rollback, Sighting, ToDesk
from agewatch.daemon.engine.shelf import Shelf
from agewatch.daemon.store import Store
from agewatch.profiling.errors import AgewatchError

log = logging.getLogger(__name__)

LONGEST_HOLD = 3600.0  # seconds for which lag may keep the budget back


class Desk:
    def __init__(self, store: Store, shelf: Shelf, context: Context) -> None:
        self._store = store
        self._shelf = shelf
        self._context = context
        self._cases = Cases(store, context)
        self._contacts = Contacts(store, context)
        self._learner = Learner(store, shelf, context)
        self._grades = Grades(store)
        self._released: float | None = None

    def apply(self, messages: Sequence[ToDesk]) -> None:
        for message in messages:
            reports = []
            match message:
                case Lesson():
                    self._learner.enter(message)
                case Report():
                    reports = [self._contacts.resolve(message)]
                case Sighting():
                    reports = self._contacts.sighted(message)
                case Grade():
                    self._grade(message)
                case Gone():
                    self._cases.remove(message.key, message.time, erased=message.erased)
                    self._learner.remove(message)
                    reports = self._contacts.remove(message.key)
                    if message.erased:
                        self._store.scrub()
                case Rollback():
                    self._roll_back(message.version)
            for report in reports:
                self._cases.consider(report)

    def _grade(self, grade: Grade) -> None:
        cases = dossier(self._store, grade.key).cases
        opened = {kind: case for kind, case in cases.items() if case.case_id}
        self._grades.add(grade, had_case="under_minimum_age" in opened)
        if waits := [self._context.now - case.since for case in opened.values()]:
            self._context.tally.observe("label_delay_seconds", max(waits))

    def _roll_back(self, version: str | None) -> None:
        try:
            self._shelf.roll_back(version)
        except AgewatchError as error:
            log.error("no rollback: %s", error)

    def learn(self, *, busy: bool, final: bool) -> None:
        self._learner.tick(busy=busy, final=final)

    def release(self, *, busy: bool, final: bool) -> None:
        """Under lag the budget waits, so that a backfill's best cases get it rather than its first."""
        now = self._context.now
        self._released = self._released or now
        if not busy or now - self._released >= LONGEST_HOLD:
            self._released = now
            self._cases.release(whole_day=final)

    def write(self) -> None:
        """Puts in the store what is still only in memory, and sets the gauges."""
        tally = self._context.tally
        self._learner.write()
        self._grades.write(tally)
        for kind, waiting in self._cases.waiting.items():
            tally.set("cases_waiting", waiting, kind=kind)
        for half in ("declared", "label"):
            tally.set("examples", self._learner.ledger.count(half), source=half)
