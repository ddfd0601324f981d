"""One RocksDB database, with atomic writes and with checks that it is whole.

RocksDB checks every block that it reads. It cannot tell that its newest files, or the ends of its logs, have been cut
off, so the writes are numbered. Each write replaces the row that holds the previous number, and a lost write leaves
two such rows. A clean close also puts the last number in the name of an empty file.
"""

import resource
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import rocksdict as rocks

from agewatch.profiling.errors import AgewatchError

CACHE_BYTES = 8 << 20  # blocks, indexes and filters, for all the databases of a process
BLOCK_BYTES = 8 << 10
FILE_BYTES = 128 << 20
BLOB_BYTES = 32 << 10  # larger values, such as journal records, go to files that compaction does not copy
UNLOGGED_BYTES = 4 << 20  # a larger write goes straight to a table file, and not to the log first
READ_TOGETHER = 256  # keys; RocksDB holds a block in memory for each until it has found them all
SORTED_RUNS = 8
NEVER = 1 << 20
READ_TRIES = 100  # a live database replaces its files while a reader opens them

# Keys that start with these bytes are the database's own.
OWN, NUMBERS = b"\x00", b"\xff"
NAME = OWN + b"name"
CLOSED = "closed-after-write-"
INCOMING = "incoming"  # a table file while it is written

Row = tuple[bytes, bytes]
Change = tuple[bytes, bytes | None]  # None deletes the key
Writer = TypeVar("Writer", rocks.WriteBatch, rocks.SstFileWriter)


class StoreError(AgewatchError):
    """The state folder cannot be read or written."""


class Damaged(StoreError):
    """A file or folder of the state no longer holds what was written to it."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(
            f"{path} is damaged ({cause}). A worker restores its state from Kafka; "
            "for a replay, delete the state folder and replay the events again"
        )
        self.path, self.cause = path, cause


class Database:
    """Every method may raise StoreError. Only `compact` may run in another thread.

    `name` says whose data it holds, so that another's files are not taken for its own. A read-only database stays as
    it was when it was opened, whatever its writer does meanwhile.
    """

    def __init__(self, path: Path, name: bytes, *, read_only: bool = False, create: bool = False) -> None:
        self.path, self._name, self._read_only = path, name, read_only
        self.unflushed = 0  # bytes that are in memory and in the log, but in no table file yet
        self._writes = 0
        _allow_many_files()
        if read_only:
            self._open_for_reading()
        else:
            self._open_for_writing(create)

    def get(self, key: bytes) -> bytes | None:
        try:
            return self._rocks.get(key)
        except Exception as error:
            raise self._failure(error) from None

    def get_many(self, keys: list[bytes]) -> list[bytes | None]:
        """It is quickest with the keys in order."""
        values: list[bytes | None] = []
        with self._explained():
            for start in range(0, len(keys), READ_TOGETHER):
                values += self._rocks.get([*keys[start : start + READ_TOGETHER]]) or []
        return values

    def rows(self, start: bytes, end: bytes) -> Iterator[Row]:
        """The rows from `start` to before `end`. Files that it reads cannot be deleted until it is dropped."""
        bounded = rocks.ReadOptions()
        bounded.set_iterate_upper_bound(end)
        with self._explained():
            cursor = self._rocks.iter(bounded)
            cursor.seek(start)
            while cursor.valid():
                yield cursor.key(), cursor.value()
                cursor.next()
            cursor.status()

    def write(self, changes: Iterable[Change]) -> int:
        """Writes all of them or none, and returns their size. They outlive the process, if not a power cut."""
        rows = dict(changes) | {NUMBERS + self._writes.to_bytes(8): None, NUMBERS + (self._writes + 1).to_bytes(8): b""}
        size = sum(map(len, rows)) + sum(map(len, filter(None, rows.values())))
        with self._explained():
            if size > UNLOGGED_BYTES:
                self._write_file(rows)
            else:
                self._rocks.write(_filled(rocks.WriteBatch(raw_mode=True), rows.items()))
        self._writes += 1
        self.unflushed = 0 if size > UNLOGGED_BYTES else self.unflushed + size
        return size

    def _write_file(self, rows: Mapping[bytes, bytes | None]) -> None:
        """Takes no memory for a copy of the rows. RocksDB flushes the earlier writes before it adopts the file."""
        writer, options = rocks.SstFileWriter(_options()), rocks.IngestExternalFileOptions()
        writer.open(str(self.path / INCOMING))
        _filled(writer, sorted(rows.items())).finish()
        options.set_move_files(True)
        self._rocks.ingest_external_file([str(self.path / INCOMING)], options)

    def flush(self, *, wait: bool) -> None:
        self.unflushed = 0
        with self._explained():
            self._rocks.flush(wait)

    def size(self) -> int:
        files = ("rocksdb.live-sst-files-size", "rocksdb.live-blob-file-size")
        return self.unflushed + sum(self._rocks.property_int_value(each) or 0 for each in files)

    def compact(self) -> None:
        """Rewrites every file without what was deleted or overwritten. It blocks, but lets other threads run."""
        options = rocks.CompactOptions()
        options.set_exclusive_manual_compaction(False)
        with self._explained():
            self._rocks.flush()
            self._rocks.set_options({"enable_blob_garbage_collection": "true"})
            self._rocks.compact_range(None, None, options)
            # compact_range reports no failure, but after one RocksDB refuses to write.
            self._rocks.write(rocks.WriteBatch(raw_mode=True))
            self._rocks.set_options({"enable_blob_garbage_collection": "false"})

    def cancel(self) -> None:
        """Ends any compaction. After this the database can only be closed."""
        self._rocks.cancel_all_background(True)

    def close(self) -> None:
        with suppress(Exception):  # it tries to flush, which loses nothing if it fails: the log has it all
            self._rocks.close()
        if self._read_only:
            self._unpin()
        else:
            with suppress(OSError):
                for older in self.path.glob(f"{CLOSED}*"):
                    older.unlink()
                (self.path / f"{CLOSED}{self._writes}").touch()

    def _open_for_writing(self, create: bool) -> None:
        if create:
            shutil.rmtree(self.path, ignore_errors=True)
        for file in self.path.glob("OPTIONS-*"):  # rocksdict would prefer them to our options, with a cache each
            file.unlink()
        (self.path / INCOMING).unlink(missing_ok=True)  # left by a crash, and no erasure would reach it
        options = _options()
        options.create_if_missing(create)
        with self._explained():
            self._rocks = rocks.Rdict(str(self.path), options)
        if create:
            self.write([(NAME, self._name)])
        self._check(self.path)

    def _open_for_reading(self) -> None:
        """A manifest names the files. If it is the same before and after they are pinned, then none is missing."""
        for tries_left in reversed(range(READ_TRIES)):
            manifests, files = self._manifests(), self._files()
            try:
                with ExitStack() as opening, self._explained():
                    links = opening.enter_context(_pinned(files, manifests))
                    if manifests != self._manifests():
                        raise StoreError(f"{self.path} changes too quickly to be read; try again")
                    self._rocks = rocks.Rdict(str(links), _options(), access_type=rocks.AccessType.read_only(False))
                    self._check(links)
                    self._unpin = opening.pop_all().close
                return
            except StoreError:
                if not tries_left or (manifests, files) == (self._manifests(), self._files()):
                    raise

    def _manifests(self) -> dict[Path, bytes]:
        found = {}
        for file in self.path.glob("MANIFEST-*"):
            with self._explained(), suppress(FileNotFoundError):  # the writer has begun another
                found[file] = file.read_bytes()
        return found

    def _files(self) -> set[Path]:
        unread = "OPTIONS", "LOG", "rocksdict", INCOMING
        return {file for file in self.path.iterdir() if not file.name.startswith(unread)}

    def _check(self, folder: Path) -> None:
        try:
            numbers = [int.from_bytes(key[1:]) for key, _ in self.rows(NUMBERS, NUMBERS * 2)]
            closed = [int(file.name.removeprefix(CLOSED)) for file in folder.glob(f"{CLOSED}*")]
            if len(numbers) != 1 or numbers[0] < max(closed, default=0):
                raise Damaged(self.path, "some writes are missing")
            if self.get(NAME) != self._name:
                raise Damaged(self.path, "it holds other data")
        except StoreError:
            with suppress(Exception):
                self._rocks.close()
            raise
        self._writes = numbers[0]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except StoreError:
            raise
        except Exception as error:  # rocksdict raises nothing more exact
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> StoreError:
        cause = " ".join(str(error).split())
        is_the_disk = cause.startswith("IO error") and "No such file" not in cause  # full, or not ours to write
        if is_the_disk or type(error) is not Exception:
            return StoreError(f"cannot use {self.path}: {cause}")
        return Damaged(self.path, cause)


def _filled(writer: Writer, changes: Iterable[Change]) -> Writer:
    for key, value in changes:
        if value is None:
            del writer[key]
        else:
            writer[key] = value
    return writer


@contextmanager
def _pinned(files: Iterable[Path], manifests: Mapping[Path, bytes]) -> Iterator[Path]:
    """A folder of links that lead to these files even after their writer has deleted them, and copies of manifests.

    It also takes the settings file that rocksdict writes wherever it opens a database.
    """
    with tempfile.TemporaryDirectory() as links, ExitStack() as opened:
        for file in files:
            if file in manifests:
                Path(links, file.name).write_bytes(manifests[file])
            else:
                Path(links, file.name).symlink_to(f"/dev/fd/{opened.enter_context(file.open('rb', 0)).fileno()}")
        yield Path(links)


@cache
def _allow_many_files() -> None:
    """Every table file stays open, and the usual soft limit is only 1,024."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


@cache
def _tables() -> rocks.BlockBasedOptions:
    tables = rocks.BlockBasedOptions()
    tables.set_block_size(BLOCK_BYTES)
    tables.set_bloom_filter(10, False)
    # Indexes and filters are read in pieces through the one cache, so memory does not grow with the state.
    tables.set_block_cache(rocks.Cache(CACHE_BYTES))
    tables.set_cache_index_and_filter_blocks(True)
    tables.set_index_type(rocks.BlockBasedIndexType.two_level_index_search())
    tables.set_partition_filters(True)
    return tables


def _options() -> rocks.Options:
    options = rocks.Options(raw_mode=True)
    options.create_if_missing(False)
    options.set_block_based_table_factory(_tables())
    options.set_compression_type(rocks.DBCompressionType.none())  # rows are mostly hashes
    options.set_wal_recovery_mode(rocks.DBRecoveryMode.tolerate_corrupted_tail_records())
    options.set_arena_block_size(64 << 10)
    options.set_max_write_buffer_number(4)
    options.set_enable_blob_files(True)
    options.set_min_blob_size(BLOB_BYTES)
    options.set_blob_gc_age_cutoff(1.0)

    # Universal compaction copies each byte a few times, where levels over such small flushes copy it dozens.
    options.set_compaction_style(rocks.DBCompactionStyle.universal())
    merging = rocks.UniversalCompactOptions()
    merging.max_size_amplification_percent = 100
    merging.min_merge_width = 4
    options.set_universal_compaction_options(merging)
    options.set_level_zero_file_num_compaction_trigger(SORTED_RUNS)
    options.set_target_file_size_base(FILE_BYTES)

    # A long compaction must not hold up writes.
    options.set_max_background_jobs(4)
    options.set_level_zero_slowdown_writes_trigger(NEVER)
    options.set_level_zero_stop_writes_trigger(NEVER)
    options.set_avoid_unnecessary_blocking_io(True)
    options.set_bytes_per_sync(4 << 20)

    options.set_max_file_opening_threads(1)
    options.set_manifest_preallocation_size(0)
    options.set_max_manifest_file_size(1 << 20)
    options.set_stats_dump_period_sec(0)
    options.set_stats_persist_period_sec(0)
    options.set_keep_log_file_num(1)
    options.set_max_log_file_size(64 << 10)
    return options
