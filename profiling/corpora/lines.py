"""The lines of a file or of standard input, plain or compressed, in bounded memory."""

import gzip
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from io import BufferedIOBase, BufferedReader, BytesIO
from itertools import chain
from pathlib import Path

from agewatch.profiling.errors import AgewatchError
from agewatch.profiling.zstd import zstd

CHUNK = 1 << 18  # bytes
COMPRESSED_SUFFIXES = (".gz", ".zst", ".zstd")
# A file's kind is told by its first bytes.
GZIP = b"\x1f\x8b"
ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")  # pzstd starts with the second, a frame that is skipped
PARQUET = b"PAR1"
UNREADABLE = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a spreadsheet or a zip archive: save it as CSV, or unpack it",
    (b"\xff\xfe", b"\xfe\xff"): "UTF-16 text: save it as UTF-8",
    (PARQUET,): "a Parquet file, which must be given by its path and not compressed again",
    (b"\xfd7zXZ", b"BZh91AY"): "compressed with something other than gzip or zstd: unpack it",
}


def name(path: str | Path) -> str:
    """What a message calls this input."""
    return "standard input" if str(path) == "-" else str(path)


def suffix(path: str | Path) -> str:
    """The extension that tells the format: `.csv` for `Posts.CSV.gz`."""
    return _uncompressed(path).suffix.lower()


def stem(path: str | Path) -> str:
    """The file's name without its format and compression: `db.users` for `exports/db.users.csv.gz`."""
    return _uncompressed(path).stem


def line_batches(path: str | Path, limit: int) -> Iterator[list[bytes]]:
    """The lines with their ends, as soon as they arrive, in one list for each read. `-` is standard input.

    A line longer than `limit` bytes is cut to `limit + 1`, so that the caller can refuse it and go on.
    """
    return _batches(chunks(path), limit)


def text_lines(path: str | Path, limit: int, encoding: str = "utf-8", advice: str = "") -> Iterator[str]:
    """Each line as text. Raises AgewatchError at one that is too long or in another encoding, and adds `advice`."""
    for number, line in enumerate(chain.from_iterable(line_batches(path, limit)), 1):
        if len(line) > limit:
            raise AgewatchError(f"{name(path)}, line {number}: the line is longer than {limit >> 20} MiB")
        try:
            yield line.decode(encoding)
        except UnicodeError as error:
            raise AgewatchError(
                f"{name(path)}, line {number}: the text is not {encoding.upper()}; save the file as UTF-8{advice}"
            ) from error


def _uncompressed(path: str | Path) -> Path:
    path = Path(path)
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def chunks(path: str | Path) -> Iterator[bytes]:
    """The unpacked bytes as they arrive. Raises AgewatchError for a file that is damaged or is not text."""
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as opened:
        file = opened if isinstance(opened, BufferedReader) else BufferedReader(BytesIO(opened.read()))
        stream: BufferedIOBase = file
        compression = ""
        if file.peek(4).startswith(GZIP):
            compression, stream = "gzip", gzip.GzipFile(fileobj=file)
        elif file.peek(4).startswith(ZSTD):
            compression, stream = "zstd", zstd.ZstdFile(file)
        try:
            chunk = stream.read1(CHUNK)
            for marks, advice in UNREADABLE.items():
                if chunk.startswith(marks):
                    raise AgewatchError(f"{name(path)} is {advice}")
            while chunk:
                yield chunk
                chunk = stream.read1(CHUNK)
        except (EOFError, zlib.error, gzip.BadGzipFile, zstd.ZstdError) as error:
            raise AgewatchError(f"{name(path)} is a damaged or unfinished {compression} file: {error}") from error


def _batches(chunks: Iterable[bytes], limit: int) -> Iterator[list[bytes]]:
    """The whole lines in each chunk. A line, or the two bytes of its end, may be split between chunks."""

    def finished(line: bytes) -> bytes:
        line = line.removeprefix(BOM_UTF8)  # on any line, since files get joined
        return line if len(line) <= limit else line.rstrip(b"\r\n")[: limit + 1]

    open_line, after_return = bytearray(), False
    for chunk in chunks:
        fresh = chunk.removeprefix(b"\n") if after_return else chunk
        # readlines is four times as fast, and knows only the one line end.
        batch = fresh.splitlines(keepends=True) if b"\r" in fresh else BytesIO(fresh).readlines()
        after_return = chunk.endswith(b"\r")
        rest = batch.pop() if batch and not chunk.endswith((b"\n", b"\r")) else b""
        if batch:
            batch[0] = finished(bytes(open_line) + batch[0])
            open_line.clear()
            if len(chunk) > limit or max(batch) >= BOM_UTF8:  # or no line can start with one
                batch[1:] = map(finished, batch[1:])
            yield batch
        if len(open_line) <= limit + len(BOM_UTF8):
            open_line += rest
    if open_line:
        yield [finished(bytes(open_line))]
