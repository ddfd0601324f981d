import weakref

from agewatch.daemon.kafka import allocator
from agewatch.profiling.memory import collector_paused


class Fetch:
    pass


@collector_paused()
def test_a_cycle_that_would_not_set_the_collector_off_is_freed_once_a_release_is_due(monkeypatch):
    monkeypatch.setattr(allocator, "RELEASE_SECONDS", 3600)
    releaser, fetch = allocator.Allocator(), Fetch()
    fetch.itself, held = fetch, weakref.ref(fetch)
    del fetch
    releaser.release_if_due()
    assert held()
    monkeypatch.setattr(allocator, "RELEASE_SECONDS", 0)
    releaser.release_if_due()
    assert not held()
