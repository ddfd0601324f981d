"""When the learner refits, when it makes a small update, and how updates are kept."""

from contextlib import closing

import pytest

from agewatch.daemon.store import REGISTRY, REPLAY, StateFolder
from agewatch.daemon.training import registry
from agewatch.daemon.training.manifest import Version
from agewatch.daemon.training.registry import Registry
from agewatch.daemon.training.schedule import History, Progress, Schedule
from agewatch.profiling import Model
from agewatch.profiling.models import updates
from agewatch.profiling.models.learning import PartLearner
from tests.models import crowd


@pytest.mark.parametrize(("labels", "is_due"), [(2000, False), (8000, True)])
def test_labels_call_for_an_early_refit_only_when_they_cover_most_of_the_sample(labels, is_due):
    history = History(Progress(30_000 + labels, labels), Progress(30_000))
    assert Schedule(history, background=True).is_refit_due(60, 10_000, busy=True) == is_due


@pytest.mark.parametrize(("labels", "seconds"), [(1, 0.5), (2000, 3)])
def test_a_flood_of_labels_waits_longer_than_one_label_but_only_seconds(labels, seconds):
    schedule = Schedule(History(Progress(), Progress()), background=True)
    assert [schedule.is_update_due(now, labels, 0, 10_000) for now in (seconds - 0.1, seconds)] == [False, True]


def test_many_updates_are_merged_and_every_worker_still_has_the_learners_model(monkeypatch):
    monkeypatch.setattr(registry, "UPDATE_BYTES", 0)
    learner, examples = PartLearner(), crowd.network(honest=True)[0]
    learner.fit(examples[:120])
    with closing(StateFolder(None, shards=1, origin=REPLAY)) as folder:
        desk, follower = Registry(store := folder.open(REGISTRY)), Registry(store)
        desk.add(model := Model({"en": learner.part}), Version(model.version, 0), moved=0)
        for example in examples[120:123]:
            before = learner.part
            learner.learn_many([example])
            desk.update(updates.encode({"en": before}, {"en": learner.part}), moved=0)
            follower.refresh()
            assert follower.serving.to_bytes() == desk.serving.to_bytes() == Model({"en": learner.part}).to_bytes()
        assert len(desk.manifest.updates) == 1
