"""CSV and TSV as people save them: any usual separator, a title above the header, empty rows, any letter case."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from agewatch.profiling.errors import AgewatchError

SEPARATORS = ",;\t|"
HEADER_WITHIN = 30  # lines
TOTALS = {"total", "totals", "totales", "grandtotal", "totalgeneral", "sum", "suma"}


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]


def fold(name: str) -> str:
    """What is left of a name without case, accents, spacing and a bracketed unit: `Age (years)` gives `age`."""
    return re.sub(r"\([^()]*\)|[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


def quoted(value: object) -> str:
    """A value made short and harmless enough for a one-line message."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def locate(names: Sequence[str], wanted: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """Where each wanted field is among `names`. A field's first spelling wins; its others must not compete."""
    folded = [fold(name) for name in names]
    places = {}
    for field, spellings in wanted.items():
        first, *others = map(fold, spellings)
        found = (
            [place for place, name in enumerate(names) if name == spellings[0]]
            or [place for place, name in enumerate(folded) if name and name == first]
            or [place for place, name in enumerate(folded) if name in others]
        )
        if len(found) > 1:
            raise ValueError(f"both {quoted(names[found[0]])} and {quoted(names[found[1]])} could be the {field}")
        if found:
            places[field] = found[0]
    return places


def find_header(lines: Iterable[str], *needed: Sequence[str]) -> Header | None:
    """The first line that has one spelling out of each of `needed`."""
    choices = [set(map(fold, spellings)) for spellings in needed]
    for number, line in zip(range(1, HEADER_WITHIN + 1), lines, strict=False):
        for separator in SEPARATORS:
            try:
                names = [name.strip() for name in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
            except csv.Error:
                continue
            if all(choice.intersection(map(fold, names)) for choice in choices):
                while not names[-1]:
                    names.pop()
                return Header(number, separator, names)
    return None


def rows(source: str, lines: Sequence[str], header: Header, fewest: int = 0) -> Iterator[tuple[int, list[str]]]:
    """The line number and the trimmed cells of each row that holds anything, as many as the header has.

    A row may stop early, but not before its `fewest` cells.
    """
    body, width = lines[header.line :], len(header.names)
    csv.field_size_limit(max(csv.field_size_limit(), sum(map(len, body))))
    literal = header.separator == "\t" and _quotes_are_text(body, lines[header.line - 1].count("\t"))
    reader = csv.reader(
        body,
        delimiter=header.separator,
        quoting=csv.QUOTE_NONE if literal else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    start, last, before_last = header.line + 1, (0, ""), ""
    try:
        for row in reader:
            number, start = start, header.line + reader.line_num + 1
            cells = [cell.strip() for cell in row]
            if any(cells[width:]) or (len(cells) < fewest and any(cells)):
                raise AgewatchError(
                    f"{source}, line {number}: the row has {len(cells)} cells and the header {width}; "
                    f"put a value that holds {header.separator!r} or a line break in double quotes"
                )
            cells = cells[:width] + [""] * (width - len(cells))
            if any(cells) and cells != header.names:
                before_last, last = last[1], (number, next(filter(None, cells)))
                yield number, cells
    except csv.Error as error:
        raise AgewatchError(
            f'{source}, line {start}: a quoted value does not close properly; write a quote inside one as ""'
        ) from error
    if fold(last[1]) in TOTALS and last[1] != before_last:
        raise AgewatchError(f"{source}, line {last[0]}: {quoted(last[1])} looks like a row of totals; remove it")


def _quotes_are_text(body: Sequence[str], tabs: int) -> bool:
    """Databases write TSV without quoting, so a post that opens with a quote must not swallow the next rows."""
    filled = [line for line in body if line.strip()]
    if any(line.count("\t") != tabs for line in filled):
        return False
    try:
        return sum(1 for _ in csv.reader(filled, delimiter="\t", skipinitialspace=True, strict=True)) != len(filled)
    except csv.Error:
        return True
