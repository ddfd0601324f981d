from numba.core import caching

from agewatch.profiling.compiled import compiled


def test_a_loop_runs_where_no_folder_takes_its_machine_code(monkeypatch):
    def refuse(_):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)

    @compiled
    def double(number):
        return 2 * number

    assert double(21) == 42
    assert double.stats.cache_path is None
