"""What is in a state folder's files: after an erasure, after damage, while it is written, and from format 1."""

import json
import random
import shutil
import sqlite3
import stat
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

from agewatch.daemon.store import DESK, REGISTRY, REPLAY, Damaged, StateFolder, backing, compaction, database
from agewatch.daemon.store.database import Database
from agewatch.profiling.errors import AgewatchError

CLUSTER = "a cluster"


def worker(path):
    return closing(StateFolder(path, shards=1, origin=CLUSTER))


def files(path):
    return sorted(file for file in path.rglob("*") if file.is_file())


def is_on_disk(path, wanted):
    try:
        return any(wanted in file.read_bytes() for file in files(path))
    except FileNotFoundError:
        return is_on_disk(path, wanted)


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def copied_at_rest(live, copy):
    """Whether the copy is what a crash would leave, which it is not if RocksDB's threads changed a file meanwhile."""
    shutil.rmtree(copy, ignore_errors=True)
    try:
        before = {file: file.stat().st_size for file in files(live)}
        shutil.copytree(live, copy)
        return before == {file: file.stat().st_size for file in files(live)}
    except OSError:
        return False


def fill(store):
    """Rows in table files, in blob files and in the log, of which some were overwritten and are then erased."""
    rng = random.Random(0)
    for _ in range(4):
        store.put_many((b"u%d" % n, (b"staying" if n % 5 else b"leaving") + rng.randbytes(900)) for n in range(100))
        store.put_many([(b"j1", b"leaving" + rng.randbytes(50_000)), (b"j2", rng.randbytes(50_000))])
        store.commit(1)
    store.delete_many(b"u%d" % n for n in range(0, 100, 5))
    store.put(b"j1", bytes(50_000))
    store.scrub()


@pytest.fixture(params=[database.UNLOGGED_BYTES, 150_000], ids=["logged", "some straight to table files"])
def small_buffers(monkeypatch, request):
    monkeypatch.setattr(backing, "UNFLUSHED_BYTES", 300_000)
    monkeypatch.setattr(database, "UNLOGGED_BYTES", request.param)


@pytest.fixture
def as_if_large(monkeypatch, small_buffers):
    monkeypatch.setattr(compaction, "AT_ONCE_BYTES", 0)


def test_a_small_state_is_scrubbed_within_the_commit(tmp_path, small_buffers):
    with worker(tmp_path) as folder:
        fill(folder.open(0))
        assert is_on_disk(tmp_path, b"leaving")
        folder.open(0).commit(2)
        assert not is_on_disk(tmp_path, b"leaving")
        assert folder.open(0).count(b"u") == 80
        assert {stat.S_IMODE(each.stat().st_mode) for each in tmp_path.rglob("*")} == {0o700, 0o600}


def test_a_large_state_is_scrubbed_while_it_is_written(tmp_path, monkeypatch, as_if_large):
    may_go_on, compact = threading.Event(), Database.compact
    monkeypatch.setattr(Database, "compact", lambda database: may_go_on.wait(60) and compact(database))
    with worker(tmp_path) as folder:
        store = folder.open(0)
        fill(store)
        store.commit(2)
        store.put(b"later", b"written")
        store.commit(3)
        assert is_on_disk(tmp_path, b"leaving")
        may_go_on.set()
        until(lambda: not is_on_disk(tmp_path, b"leaving"))
        assert store.get(b"later") == b"written"


def test_a_scrub_is_done_at_a_clean_stop_after_a_crash_and_by_whoever_restores(tmp_path, as_if_large):
    with worker(tmp_path / "stopped") as folder, worker(tmp_path / "follower") as follower:
        store = folder.open(0)
        fill(store)
        follower.open(0).restore([(b"u0", b"leaving")], 1)
        follower.open(0).restore(store.changes().items(), 2)
        until(lambda: copied_at_rest(tmp_path / "follower", tmp_path / "crashed"))
        store.restore((), 2)
    assert not is_on_disk(tmp_path / "stopped", b"leaving")
    assert not is_on_disk(tmp_path / "follower", b"leaving")
    assert is_on_disk(tmp_path / "crashed", b"leaving")
    with worker(tmp_path / "crashed") as folder:
        folder.open(0).upkeep()
        until(lambda: not is_on_disk(tmp_path / "crashed", b"leaving"))


def test_a_large_write_that_a_crash_cut_short_leaves_nothing(tmp_path):
    with closing(Database(tmp_path / "db", b"name", create=True)) as first:
        first.write([(b"k", b"kept")])
    (tmp_path / "db" / database.INCOMING).write_bytes(b"leaving")
    with closing(Database(tmp_path / "db", b"name")) as second:
        assert second.get(b"k") == b"kept" and not is_on_disk(tmp_path, b"leaving")


def test_overwritten_rows_take_no_room_after_a_stop(tmp_path):
    rng = random.Random(0)
    with worker(tmp_path) as folder:
        for _ in range(3):
            for prefix, size in ((b"a", 1100), (b"b", 3400)):
                folder.open(0).put_many((prefix + n.to_bytes(16), rng.randbytes(size)) for n in range(1000))
            folder.open(0).commit(1)
    assert sum(file.stat().st_size for file in files(tmp_path)) < 1000 * 4800


def spoilt(content, rng):
    yield b""
    for _ in range(3):
        yield content[: rng.randrange(len(content))]
        flipped = bytearray(content)
        flipped[rng.randrange(len(content))] ^= 1 << rng.randrange(8)
        yield bytes(flipped)


@pytest.mark.parametrize("ending", ["stopped", "crashed"])
def test_damage_to_any_file_is_noticed_or_leaves_a_whole_earlier_commit(tmp_path, small_buffers, ending):
    rng, commits = random.Random(1), [{}]
    with worker(tmp_path / "stopped") as folder:
        store = folder.open(0)
        for position in range(1, 9):
            rows = {b"k%d" % rng.randrange(400): rng.randbytes(rng.choice([500] * 60 + [40_000])) for _ in range(99)}
            store.restore(rows.items(), position)
            commits.append(commits[-1] | rows)
        until(lambda: len(list((tmp_path / "stopped").rglob("*.log"))) == 1)
        until(lambda: copied_at_rest(tmp_path / "stopped", tmp_path / "crashed"))

    noticed, copy = set(), tmp_path / "copy"
    for file in files(tmp_path / ending / "shard-0.db"):
        for content in [None, *spoilt(file.read_bytes() or b"\0", rng)] if file.name[:3] != "LOG" else ():
            shutil.rmtree(copy, ignore_errors=True)
            target = shutil.copytree(tmp_path / ending, copy) / "shard-0.db" / file.name
            target.unlink() if content is None else target.write_bytes(content)
            try:
                with worker(copy) as folder:
                    store = folder.open(0)
                    assert dict(store.items(b"")) == commits[store.position if ending == "crashed" else -1]
            except Damaged as error:
                assert error.path == copy / "shard-0.db"
                noticed.add(file.suffix or file.name[:7])
    assert noticed >= {".sst", ".blob", "CURRENT", "MANIFES"}


@pytest.mark.parametrize("finder", ["upkeep", "get_many", "scrub"])
def test_a_flipped_bit_in_a_row_is_found(tmp_path, finder):
    with worker(tmp_path) as folder:
        folder.open(0).restore([(b"k%05d" % n, b"row %05d" % n * 100) for n in range(2000)], 1)
    file = max(tmp_path.rglob("*.sst"), key=lambda each: each.stat().st_size)
    file.write_bytes(file.read_bytes().replace(b"row 01000", b"row 01001", 1))
    with worker(tmp_path) as folder:
        store = folder.open(0)
        with pytest.raises(Damaged):
            if finder == "get_many":
                store.get_many(b"k", [b"01000"])
            elif finder == "scrub":
                store.scrub()
                store.commit(2)
            else:
                for _ in range(10):
                    store.upkeep()
        folder.discard(0)


@pytest.mark.parametrize("spoil", [lambda text: "", lambda text: text.replace("a cluster", "a clustes")])
def test_a_damaged_manifest_is_written_again_but_only_by_its_own_kind(tmp_path, spoil):
    with worker(tmp_path) as folder:
        folder.open(0).restore([(b"k", b"v")], 1)
    manifest = tmp_path / "state.json"
    manifest.write_text(spoil(manifest.read_text()))
    with pytest.raises(Damaged):
        StateFolder(tmp_path, shards=1, origin=REPLAY)
    copy = shutil.copytree(tmp_path, tmp_path / "copy")
    with closing(StateFolder(copy, shards=1, origin="another")) as folder, pytest.raises(Damaged):
        folder.open(0)
    with worker(tmp_path) as folder:
        assert folder.open(0).get(b"k") == b"v"


WRITER = """
import sys, itertools, pathlib
from agewatch.daemon.store import StateFolder, backing, database
backing.UNFLUSHED_BYTES, database.UNLOGGED_BYTES = 2_000_000, int(sys.argv[2])
store = StateFolder(pathlib.Path(sys.argv[1]), shards=1, origin="a cluster").open(0)
for position in itertools.count(1):
    store.put_many((b"k%d" % n, b"%09d" % position * (10 if n else 5000)) for n in range(50))
    store.put(b"p%d" % position, b"")
    if position % 40 == 0:
        store.scrub()
    store.commit(position)
"""


@pytest.mark.parametrize("unlogged_bytes", [database.UNLOGGED_BYTES, 0])
def test_a_reader_sees_whole_commits_of_a_busy_writer(tmp_path, unlogged_bytes):
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, str(unlogged_bytes)]) as writer:
        try:
            until((tmp_path / "shard-0.db").exists)
            for _ in range(15):
                with closing(StateFolder.inspect(tmp_path)) as folder:
                    store = folder.open(0)
                    time.sleep(0.03)  # the writer replaces the files meanwhile
                    assert {int(value[:9]) for _, value in store.items(b"k")} <= {store.position}
                    assert store.count(b"p") == store.position
            assert store.position > 0
        finally:
            writer.kill()


def test_a_reader_whose_listing_misses_a_file_that_was_just_written_lists_again(tmp_path, monkeypatch):
    list_files, large = Database._files, bytes(100_000)
    with closing(Database(tmp_path / "db", b"name", create=True)) as writer:

        def list_during_a_flush(reader):
            monkeypatch.setattr(Database, "_files", list_files)
            writer.write([(b"k", large)])
            writer.flush(wait=True)
            return {file for file in list_files(reader) if file.suffix != ".blob"}

        monkeypatch.setattr(Database, "_files", list_during_a_flush)
        with closing(Database(tmp_path / "db", b"name", read_only=True)) as reader:
            assert reader.get(b"k") == large


def test_scratch_space_is_removed_even_after_a_kill(tmp_path):
    program = """
import os
from agewatch.daemon.store import StateFolder
store = StateFolder(None, shards=1, origin="replay").open(0)
store.put(b"k", b"v")
store.commit(0)
print(os.listdir(os.environ["TMPDIR"]), flush=True)
os.kill(os.getpid(), 9)
"""
    done = subprocess.run([sys.executable, "-c", program], env={"TMPDIR": str(tmp_path)}, capture_output=True)
    assert b"agewatch-" in done.stdout
    until(lambda: not list(tmp_path.iterdir()))


def write_format_1(path, origin):
    """The files as release 0.1.0 made them, with a row and a position for each part."""
    (path / "state.json").write_text(json.dumps({"format": 1, "shards": 1, "origin": origin}))
    for position, table in enumerate(("shelf", "desk", "authors_0"), 5):
        name = "replay" if origin == REPLAY else table.replace("_", "-")
        with closing(sqlite3.connect(path / f"{name}.sqlite")) as old, old:
            old.execute("PRAGMA journal_mode=WAL")
            old.execute(f"CREATE TABLE {table} (key BLOB PRIMARY KEY, value BLOB NOT NULL)")
            old.execute("CREATE TABLE IF NOT EXISTS positions (part TEXT PRIMARY KEY, position INTEGER)")
            old.execute(f"INSERT INTO {table} VALUES (?, ?)", (b"k", table.encode()))
            old.execute("INSERT INTO positions VALUES (?, ?)", (table, position))


def contents(folder):
    return [(dict(store.items(b"")), store.position) for store in map(folder.open, (REGISTRY, DESK, 0))]


@pytest.mark.parametrize("origin", [CLUSTER, REPLAY])
def test_format_1_is_read_as_it_is_and_converted_by_a_writer(tmp_path, origin):
    write_format_1(tmp_path, origin)
    expected = [({b"k": b"shelf"}, 5), ({b"k": b"desk"}, 6), ({b"k": b"authors_0"}, 7)]
    with closing(StateFolder.inspect(tmp_path)) as folder:
        assert folder.holds(0) and contents(folder) == expected
    assert json.loads((tmp_path / "state.json").read_text())["format"] == 1

    with closing(StateFolder(tmp_path, shards=1, origin=origin)) as folder:
        assert contents(folder) == expected
    assert json.loads((tmp_path / "state.json").read_text())["format"] == 2
    assert not list(tmp_path.glob("*.sqlite*"))


def test_a_conversion_that_was_interrupted_is_done_again(tmp_path, monkeypatch):
    write_format_1(tmp_path, REPLAY)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Database, "flush", lambda *_, **__: sys.exit())
        StateFolder(tmp_path, shards=1, origin=REPLAY)
    with closing(StateFolder(tmp_path, shards=1, origin=REPLAY)) as folder:
        assert folder.open(0).get(b"k") == b"authors_0"


def test_a_damaged_file_of_format_1_is_left_to_be_restored(tmp_path):
    write_format_1(tmp_path, CLUSTER)
    (tmp_path / "desk.sqlite").write_bytes((tmp_path / "desk.sqlite").read_bytes()[:5000])
    with worker(tmp_path) as folder:
        assert [position for _, position in contents(folder)] == [5, 0, 7]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "state.json").write_text('{"format": 3}')
    with pytest.raises(AgewatchError, match="format 3, newer"):
        StateFolder(tmp_path, shards=1, origin=CLUSTER)
