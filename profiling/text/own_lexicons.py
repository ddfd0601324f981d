"""Reads an operator's lexicon file, as saved by an editor or a spreadsheet."""

import csv
import io
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agewatch.profiling.errors import AgewatchError
from agewatch.profiling.text.language import OTHER, given
from agewatch.profiling.text.letters import plain
from agewatch.profiling.text.lexicons import LANGUAGES
from agewatch.profiling.text.tokens import tokenize

LARGEST_FILE = 32 * 2**20  # bytes: some two million entries
SEPARATORS = "\t;,|="
_HEADINGS = (
    {"form", "forma", "slang", "abbreviation", "abreviatura", "word", "palabra", "term", "término"},
    {"standard", "standard form", "estándar", "estandar", "meaning", "significado", "replacement", "expansion"},
    {"lang", "language", "idioma"},
)


class Entry(NamedTuple):
    form: str
    standard: str
    lang: str


def _content(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise AgewatchError(f"The lexicon {path} is larger than {LARGEST_FILE >> 20} MiB.")
        content = path.read_text("utf-8-sig")
    except OSError as error:
        raise AgewatchError(f"Cannot read the lexicon {path}: {error.strerror}.") from error
    except UnicodeDecodeError:
        content = "\0"
    if "\0" in content:
        raise AgewatchError(f"The lexicon {path} is not UTF-8 text. Save it as UTF-8 (in Excel, as CSV UTF-8).")
    return content


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.split(maxsplit=1)
    cells = next(csv.reader(io.StringIO(line), delimiter=separator, skipinitialspace=True))
    # An unmatched quotation mark is part of an emoticon.
    return [" ".join(cell.split()) for cell in (line.split(separator) if line.count('"') % 2 else cells)]


def _rows(path: Path) -> list[tuple[int, list[str]]]:
    """The number and the cells of each line that holds something."""
    numbered = enumerate(_content(path).split("\n"), start=1)
    lines = [(number, line) for number, line in numbered if line.strip() and not _is_comment(line.strip())]
    if too_long := [number for number, line in lines if len(line) > csv.field_size_limit()]:
        raise AgewatchError(f"{path}, line {too_long[0]}: too long for a lexicon entry.")
    separator = max(SEPARATORS, key=lambda separator: sum(separator in line for _, line in lines))
    if 2 * sum(separator in line for _, line in lines) < len(lines):
        separator = " "
    return [(number, cells) for number, line in lines if any(cells := _cells(line, separator))]


def _is_comment(line: str) -> bool:
    return line.startswith(("#", '"#')) or (line.startswith("sep=") and len(line) <= len("sep=;"))


def _columns(cells: list[str]) -> list[int | None] | None:
    """Where a header row puts the form, the standard form and the language. None for any other row."""
    places = [next((i for i, cell in enumerate(cells) if cell.lower() in names), None) for names in _HEADINGS]
    return None if None in places[:2] else places


def read_lexicon(path: Path) -> Iterator[Entry]:
    """A file's entries, once for each language they apply to. Raises AgewatchError at the first faulty line."""
    table = _rows(path)
    header = next((place for place, (_, cells) in enumerate(table) if _columns(cells)), None)
    columns = [0, 1, 2] if header is None else _columns(table[header][1]) or []
    body = table[0 if header is None else header + 1 :]
    if header is None and len(body) > 1 and not any(body[0][1][1:]) and " " in body[0][1][0]:
        del body[0]  # a title
    for number, cells in body:
        if _columns(cells):
            continue
        form, standard, tag = (
            cells[column] if column is not None and column < len(cells) else "" for column in columns
        )
        where, lang = f"{path}, line {number}", given(tag)
        if not form or not standard:
            raise AgewatchError(f"{where}: expected a form and its standard form, separated by a tab or a comma.")
        if len(tokenize(form)) != 1:
            raise AgewatchError(f"{where}: {form!r} is not one token, so it would never match.")
        if lang == OTHER:
            raise AgewatchError(f"{where}: the language is {tag!r}; use {' or '.join(LANGUAGES)}, or leave it empty.")
        yield from (Entry(plain(form).lower(), plain(standard), code) for code in ([lang] if lang else LANGUAGES))
