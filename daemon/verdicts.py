"""A moderators' table of verdicts, turned into label events."""

import hashlib
import json
import logging
from collections.abc import Iterable, Mapping

from agewatch.daemon.verdict_dates import day_comes_first, moment
from agewatch.profiling.corpora import labels as values
from agewatch.profiling.corpora import tables
from agewatch.profiling.corpora.ages import OLDEST, age_span
from agewatch.profiling.corpora.tables import fold, quoted
from agewatch.profiling.errors import AgewatchError

log = logging.getLogger(__name__)

LARGEST_TABLE = 128 << 20  # bytes, a few million verdicts
PROBLEMS_SHOWN = 5
COLUMNS = {
    "user_id": ("user_id", "user", "username", "account_id", "account", "usuario", "id_usuario", "id_de_usuario"),
    "age": ("age", "real_age", "actual_age", "true_age", "verified_age", "estimated_age", "edad", "edad_real"),
    "min_age": ("min_age", "age_min", "age_from", "edad_desde"),
    "max_age": ("max_age", "age_max", "age_to", "edad_hasta"),
    "verdict": ("verdict", "label", "decision", "age_group", "age_range", "veredicto"),
    "source": ("source", "fuente"),
    "time": (
        *("time", "date", "timestamp", "datetime", "reviewed", "reviewed_at", "reviewed_on", "review_date"),
        *("date_reviewed", "decided_at", "decision_date", "verdict_date", "fecha", "fecha_de_revisión"),
    ),
    "id": ("id", "label_id"),
    "type": ("type",),
}
AGE_FIELDS = ("age", "min_age", "max_age", "verdict")
SOURCES = {
    **dict.fromkeys(("", "moderator", "mod", "moderation", "moderador", "moderadora", "moderacion"), "moderator"),
    **dict.fromkeys(("verified", "verification", "verificado", "verificada", "verificacion"), "verified"),
    **dict.fromkeys(("appeal", "appealed", "apelacion", "recurso"), "appeal"),
}
OTHER_EVENTS = {"post", "profile", "retract", "signal", "erase"}


def has_header(lines: Iterable[bytes]) -> bool:
    return _header(_text(line) for line in lines if not line.lstrip().startswith(b"{")) is not None


def labels(source: str, lines: Iterable[bytes]) -> list[tuple[int, bytes]]:
    """A label event for each row with a verdict. If any row is unclear, raises AgewatchError and gives none.

    A label's id comes from what it says, so a corrected, sorted or longer table can be fed again.
    """
    text, size = [], 0
    for line in lines:
        if (size := size + len(line)) > LARGEST_TABLE:
            raise AgewatchError(f"{source} is larger than {LARGEST_TABLE >> 20} MiB; split it")
        text.append(_text(line))
    if not (header := _header(text)):
        raise AgewatchError(
            f"{source} has no header row with a user_id column and an age (or min_age and max_age, or verdict) column"
        )
    try:
        places = tables.locate(header.names, COLUMNS)
    except ValueError as error:
        raise AgewatchError(f"{source}, line {header.line}: {error}; rename one") from error
    rows = {
        number: {field: cells[place] for field, place in places.items()}
        for number, cells in tables.rows(source, text, header)
    }
    day_first = day_comes_first(row.get("time", "") for row in rows.values())
    events, problems = [], []
    for number, row in rows.items():
        try:
            if event := _label(row, day_first):
                events.append((number, json.dumps(event).encode()))
        except ValueError as error:
            problems.append(f"line {number}: {error}")
    if problems:
        more = f" (and {len(problems) - PROBLEMS_SHOWN} more rows)" if len(problems) > PROBLEMS_SHOWN else ""
        raise AgewatchError(f"{source}, {'. Also '.join(problems[:PROBLEMS_SHOWN])}{more}. No verdict was read")
    if waiting := len(rows) - len(events):
        log.warning("%s: skipped %d of %d rows, which have no verdict", source, waiting, len(rows))
    return events


def _text(line: bytes) -> str:
    # Notes are not read, so their encoding does not matter; a stray byte in a cell that is read is refused there.
    return line.decode(errors="surrogateescape")


def _header(lines: Iterable[str]) -> tables.Header | None:
    return tables.find_header(lines, COLUMNS["user_id"], [name for field in AGE_FIELDS for name in COLUMNS[field]])


def _label(row: Mapping[str, str], day_first: bool | None) -> dict[str, object] | None:
    if fold(row.get("type", "")) in OTHER_EVENTS:
        raise ValueError(f"a table holds verdicts only; write {quoted(row['type'])} events as JSON Lines")
    if not (ages := _ages(row)):
        return None
    event: dict[str, object] = {"type": "label", "user_id": values.user_id(row["user_id"])}
    event |= {"age": ages[0]} if ages[0] == ages[1] else {"min_age": ages[0], "max_age": ages[1]}
    if (source := fold(row.get("source", ""))) not in SOURCES:
        raise ValueError(f"the source {quoted(row['source'])} is not verified, moderator or appeal")
    event["source"] = SOURCES[source]
    if values.plain(row.get("time")):
        event["time"] = f"{moment(row['time'], day_first):%Y-%m-%dT%H:%M:%SZ}"
    return event | {"id": row.get("id") or f"verdict-{hashlib.sha256(json.dumps(event).encode()).hexdigest()[:20]}"}


def _ages(row: Mapping[str, str]) -> tuple[int, int] | None:
    """The ages, inclusive, that every filled cell allows."""
    cells = {field: cell for field in AGE_FIELDS if (cell := values.plain(row.get(field)))}
    spans = []
    for field, cell in cells.items():
        try:
            low, high = age_span(cell)
        except ValueError:
            if field == "verdict" and len(cells) > 1:
                continue  # an action such as "ban", beside an age
            raise
        spans.append((0 if field == "max_age" else low, OLDEST if field == "min_age" else high))
    if not spans:
        return None
    low, high = max(low for low, _ in spans), min(high for _, high in spans)
    if low > high:
        raise ValueError(f"no age fits {' and '.join(f'{field} {quoted(cell)}' for field, cell in cells.items())}")
    return low, high
