"""The numbered lines of a file or of standard input, gzipped or not, in bounded memory."""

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

CHUNK = 1 << 18
GZIP = b"\x1f\x8b"
# What people hand over by mistake, by its first bytes.
FOREIGN = {
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "a spreadsheet or a zip archive: save it as CSV, or unpack it",
    (b"\xff\xfe", b"\xfe\xff"): "UTF-16 text: save it as UTF-8",
    (b"PAR1",): "a Parquet file: export it as JSON Lines or CSV",
    (b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"BZh91AY"): "compressed with something other than gzip: unpack it",
}


def name(path: str | Path) -> str:
    return "standard input" if str(path) == "-" else str(path)


def suffix(path: str | Path) -> str:
    """The extension that tells the format: `.csv` for `Posts.CSV.gz`."""
    return Path(str(path).lower().removesuffix(".gz")).suffix


def lines(path: str | Path, limit: int) -> Iterator[tuple[int, bytes]]:
    """Every line with its end, as soon as it arrives. One longer than `limit` bytes is cut to `limit + 1`."""
    return enumerate(chain.from_iterable(_batches(_chunks(path), limit)), 1)


def _chunks(path: str | Path) -> Iterator[bytes]:
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).open("rb") as opened:
        file = opened if isinstance(opened, BufferedReader) else BufferedReader(BytesIO(opened.read()))
        stream: BufferedIOBase = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP) else file
        try:
            chunk = stream.read1(CHUNK)
            for marks, advice in FOREIGN.items():
                if chunk.startswith(marks):
                    raise AgewatchError(f"{name(path)} is {advice}")
            while chunk:
                yield chunk
                chunk = stream.read1(CHUNK)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise AgewatchError(f"{name(path)} is a damaged or unfinished gzip file: {error}") from error


def _batches(chunks: Iterable[bytes], limit: int) -> Iterator[list[bytes]]:
    def finished(line: bytes) -> bytes:
        line = line.removeprefix(BOM_UTF8)  # on any line, since files get joined
        return line if len(line) <= limit else line.rstrip(b"\r\n")[: limit + 1]

    open_line, after_return = bytearray(), False
    for chunk in chunks:
        batch = (chunk.removeprefix(b"\n") if after_return else chunk).splitlines(keepends=True)
        after_return = chunk.endswith(b"\r")
        rest = batch.pop() if batch and not chunk.endswith((b"\n", b"\r")) else b""
        if batch:
            batch[0] = finished(bytes(open_line) + batch[0])
            open_line.clear()
            if len(chunk) > limit or (BOM_UTF8[0] in chunk and BOM_UTF8 in chunk):  # one byte is found far faster
                batch[1:] = map(finished, batch[1:])
            yield batch
        if len(open_line) <= limit + len(BOM_UTF8):
            open_line += rest
    if open_line:
        yield [finished(bytes(open_line))]
