"""Corpora with a row for each post: JSON Lines, a JSON array, CSV and TSV."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import Any

import msgspec

from agewatch.profiling.corpora import tables
from agewatch.profiling.corpora.authors import Roster
from agewatch.profiling.corpora.lines import lines, name, suffix
from agewatch.profiling.corpora.tables import quoted
from agewatch.profiling.errors import AgewatchError

LONGEST_LINE = 64 << 20  # bytes
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
SPELLINGS = {
    "user_id": ("user_id", "user", "author_id", "author", "username", "account_id", "account", "usuario", "autor"),
    "text": ("text", "texts", "post", "posts", "tweet", "message", "content", "body", "texto", "mensaje"),
    "lang": ("lang", "language", "idioma"),
    "age": ("age", "edad"),
    "age_group": ("age_group", "age_range", "grupo_de_edad"),
    "gender": ("gender", "sex", "género", "sexo"),
}
Row = tuple[int, Sequence[str], Sequence[Any]]  # line number, column names, values


@dataclass(frozen=True)
class Layout:
    """`named` gives the column of any field whose name is unusual; `keep` lists further columns to carry along."""

    named: Mapping[str, str]
    keep: Sequence[str]
    encoding: str

    def spellings(self) -> dict[str, Sequence[str]]:
        taken = set(map(tables.fold, self.named.values()))
        return {
            field: [self.named[field]] if field in self.named else free
            for field, usual in SPELLINGS.items()
            if (free := [spelling for spelling in usual if tables.fold(spelling) not in taken]) or field in self.named
        }


class _Shape:
    """Where rows with these column names hold each field."""

    def __init__(self, names: Sequence[str], line: int, layout: Layout) -> None:
        self.names, self.line = names, line
        self.fields = tables.locate(names, layout.spellings())
        if "user_id" not in self.fields:
            raise ValueError(_missing("user_id", names, layout))
        self.text_at = self.fields.get("text")
        self._facts = {field: place for field, place in self.fields.items() if field != "text"}
        self._kept = tables.locate(names, {column: [column] for column in layout.keep})
        # Reading labels costs more than all the rest, and an author's rows repeat them.
        self._key = itemgetter(*[*self._facts.values(), *self._kept.values()])
        self._known: dict[object, list[str]] = {}

    def texts(self, values: Sequence[Any], roster: Roster) -> list[str]:
        try:
            return self._known[self._key(values)]
        except KeyError:
            facts, kept = ({name: values[at] for name, at in each.items()} for each in (self._facts, self._kept))
            return self._known.setdefault(self._key(values), roster.enter(facts, kept))
        except TypeError:
            raise ValueError(
                "an id or a label is a list or an object; name the value inside it, as in --column user_id=user.id"
            ) from None


def read_rows(path: Path, layout: Layout, roster: Roster) -> None:
    source, number = name(path), 0
    shapes: dict[tuple[str, ...], _Shape] = {}
    shape = None
    try:
        for number, names, values in _rows(path, layout):
            if shape is None or names != shape.names:
                shape = shapes.get(key := tuple(names)) or shapes.setdefault(key, _Shape(names, number, layout))
            texts = shape.texts(values, roster)
            text = None if shape.text_at is None else values[shape.text_at]
            if type(text) is str and text and not text.isspace():
                texts.append(text)
            else:
                texts.extend(_posts(text))
    except ValueError as error:
        raise AgewatchError(f"{source}, line {number}: {error}" if number else f"{source}: {error}") from error
    _check_columns(source, list(shapes.values()), layout)


def _check_columns(source: str, shapes: Sequence[_Shape], layout: Layout) -> None:
    if not shapes:
        raise AgewatchError(f"{source} holds no posts")
    # Exporters leave out null fields, so a row may lack its text, as long as no column of its own could hold it.
    usual = {name for shape in shapes if "text" in shape.fields for name in shape.names}
    for shape in shapes:
        if not usual.issuperset(shape.names):
            raise AgewatchError(f"{source}, line {shape.line}: {_missing('text', shape.names, layout)}")
    for field in layout.named:
        if not any(field in shape.fields for shape in shapes):
            raise AgewatchError(f"{source}: {_missing(field, shapes[0].names, layout)}")


def _missing(field: str, names: Sequence[str], layout: Layout) -> str:
    wanted, listed = quoted(layout.named.get(field, field)), ", ".join(map(quoted, names[:12])) or "no columns"
    return f"there is no {wanted} among {listed}; name the right column with --column {field}=NAME"


def _posts(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, list | dict) for item in items):
        raise ValueError("the text is neither a string nor a list of strings")
    return [text for item in items if item is not None and item == item and (text := str(item)).strip()]


def _rows(path: Path, layout: Layout) -> Iterator[Row]:
    source, numbered = name(path), lines(path, LONGEST_LINE)
    head = []
    for number, line in numbered:
        head.append((number, line))
        if line.strip() or number > tables.HEADER_WITHIN:
            break
    first = head[-1][1].lstrip() if head else b""
    everything = chain(head, numbered)
    nested = any("." in column for column in (*layout.named.values(), *layout.keep))
    if first.startswith(b"{") or suffix(path) in JSON_SUFFIXES:
        return _json_rows(source, everything, layout.encoding, nested)
    return _table_rows(source, [_decoded(source, *line, layout.encoding) for line in everything], layout)


def _decoded(source: str, number: int, line: bytes, encoding: str) -> str:
    if len(line) > LONGEST_LINE:
        raise AgewatchError(f"{source}, line {number}: the line is longer than {LONGEST_LINE >> 20} MiB")
    try:
        return line.decode(encoding)
    except UnicodeError as error:
        raise AgewatchError(
            f"{source}, line {number}: the text is not {encoding}; save the file as UTF-8, or give its "
            "encoding, such as --encoding windows-1252"
        ) from error


def _table_rows(source: str, text: Sequence[str], layout: Layout) -> Iterator[Row]:
    spellings = layout.spellings()
    user, post = (spellings.get(field, [field]) for field in ("user_id", "text"))
    # A header with only one of the two still counts, so that the message can say which is missing.
    header = tables.find_header(text, user, post) or tables.find_header(text, [*user, *post])
    if header:
        needed = tables.locate(header.names, {"user_id": user, "text": post}).values()
        for number, cells in tables.rows(source, text, header, fewest=max(needed, default=0) + 1):
            yield number, header.names, cells
    elif any(map(str.strip, text)):
        raise AgewatchError(
            f"{source} has no header row with the columns {quoted(user[0])} and {quoted(post[0])}; "
            "add one, or name yours with --column user_id=NAME --column text=NAME"
        )


def _json_rows(source: str, numbered: Iterator[tuple[int, bytes]], encoding: str, nested: bool) -> Iterator[Row]:
    decode = msgspec.json.Decoder(dict).decode
    started = False
    for number, line in numbered:
        records: Iterable[dict[str, Any]]
        try:
            records = (decode(line if encoding == "utf-8" else line.decode(encoding)),)
        except (ValueError, RecursionError):
            text = _decoded(source, number, line, encoding)
            if not started and text.lstrip().startswith(("[", "{")) and not text.rstrip().endswith("}"):
                text += "".join(_decoded(source, *more, encoding) for more in numbered)
            records = _documents(source, number, text)
        for record in records:
            started = True
            if nested:
                record = dict(_flattened(record))
            yield number, [*record], [*record.values()]


def _documents(source: str, number: int, text: str) -> Iterator[dict[str, Any]]:
    """What the quick decoder refuses: NaN, half an emoji, arrays, and objects spread over several lines."""
    decoder, text, at = json.JSONDecoder(strict=False), text.rstrip(), 0
    while at < len(text):
        if text[at].isspace():
            at += 1
            continue
        try:
            value, at = decoder.raw_decode(text, at)
        except json.JSONDecodeError as error:
            where = f"{source}, line {number + error.lineno - 1}"
            raise AgewatchError(f"{where}: not valid JSON ({error.msg}: column {error.colno})") from error
        except (RecursionError, ValueError) as error:
            raise AgewatchError(f"{source}, line {number}: the JSON is nested too deeply or too large") from error
        for record in value if isinstance(value, list) else [value]:
            if not isinstance(record, dict):
                raise AgewatchError(f"{source}, line {number}: a row must be a JSON object")
            yield record


def _flattened(record: dict[str, Any], prefix: str = "", depth: int = 8) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict) and depth:
            yield from _flattened(value, f"{prefix}{key}.", depth - 1)
        else:
            yield prefix + key, value
