"""The one reader of records: `run`, `replay`, `feed` and `doctor` all get their events from it."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from agewatch.daemon.ingest import debezium
from agewatch.daemon.ingest.decoding import decode_all
from agewatch.daemon.ingest.events import OWN_SPELLING
from agewatch.daemon.ingest.mapping import Indexes, Made, Mapping
from agewatch.daemon.ingest.paths import Column
from agewatch.daemon.ingest.plain_posts import plain_posts
from agewatch.daemon.ingest.reading import Reading, Rejected
from agewatch.daemon.ingest.schema_registry import RegistryUnavailable, SchemaRegistry
from agewatch.daemon.ingest.times import EARLIEST, MAX_AHEAD
from agewatch.daemon.settings.ingest import IngestSettings, SourceSettings

__all__ = ["EventReader", "RegistryUnavailable", "Rejected", "sources_named"]

KEY = "@key"  # the path at which a record holds its Kafka key


class EventReader:
    """Turns records into events, a batch at a time. Between calls it keeps only the schemas that it has fetched."""

    def __init__(self, settings: IngestSettings) -> None:
        self._sources = cache(partial(sources_named, settings))
        self.registry = SchemaRegistry(settings)
        self.needs_keys = any(_uses_keys(source) for source in settings.sources)
        self._mappings: dict[tuple[str | None, bool], list[tuple[int, Mapping]]] = {}

    def read(
        self,
        name: str | None,
        values: Sequence[bytes | None],
        timestamps: Sequence[float] | NDArray[np.float64] | None,
        now: float,
        keys: Sequence[bytes | None] | None = None,
        *,
        cells: bool = False,
    ) -> Reading:
        """Reads records of the topic or source `name`. `cells` says that they were made from the rows of a CSV file.

        An event with no time gets its record's timestamp; with no `timestamps`, the caller must give it one.
        Raises RegistryUnavailable, after which the same records can be given again.
        """
        reading, made, indexes = Reading(), list[Made](), np.arange(len(values))
        if not (cells or any(source.name or source.fields for source in self._sources(name))):
            made, indexes = plain_posts(values, now)
            values = [values[index] for index in indexes.tolist()]
        if values:
            records, indexes = self._objects(name, self.decode(name, values, keys), indexes, reading)
            made += self._map(name, cells, records, indexes, reading, now)
        _collect(made, reading)
        reading.rejects.sort(key=lambda reject: reject[0])
        if timestamps is not None:
            for at in np.flatnonzero(np.isnan(reading.times)).tolist():
                stamp = float(timestamps[reading.indexes[at]])
                reading.events[at].time = stamp if EARLIEST <= stamp <= now + MAX_AHEAD else now
        return reading

    def decode(
        self, name: str | None, values: Sequence[bytes | None], keys: Sequence[bytes | None] | None
    ) -> list[Any]:
        """Each record as the paths of this name's sources see it; a `Rejected`; or None for one with no value."""
        records, sources = decode_all(values, self.registry.decoder), self._sources(name)
        decoded_keys = self._decode_keys(keys) if keys and any(map(_uses_keys, sources)) else None
        if sources[0].envelope:
            records = debezium.rows(records, decoded_keys or [None] * len(records))
        for record, key in zip(records, decoded_keys or (), strict=False):
            if type(record) is dict:
                record[KEY] = key
        return records

    def _decode_keys(self, keys: Sequence[bytes | None]) -> list[Any]:
        """A key that is neither JSON nor framed is plain text."""
        return [
            (key or b"").decode(errors="replace")
            if isinstance(decoded, Rejected | float)
            else debezium.payload(decoded)
            for key, decoded in zip(keys, decode_all(keys, self.registry.decoder), strict=True)
        ]

    def _objects(
        self, name: str | None, records: list[Any], indexes: Indexes, reading: Reading
    ) -> tuple[Column, Indexes]:
        """The records that are objects, with their indexes. The rest are rejected or skipped."""
        column = Column(records)
        if column.types <= {dict}:
            return column, indexes
        is_named = bool(self._sources(name)[0].name)
        is_object = np.array([type(record) is dict for record in records])
        for index, record in zip(indexes[~is_object].tolist(), column.where(~is_object).values, strict=True):
            if record is None and is_named:
                reading.skipped["tombstone"] += 1
            elif record is None:
                reading.rejects.append((index, Rejected("empty", "the record is empty")))
            else:
                not_object = Rejected("bad_json", "the record is not a JSON object")
                reading.rejects.append((index, record if isinstance(record, Rejected) else not_object))
        return column.where(is_object), indexes[is_object]

    def _map(
        self, name: str | None, cells: bool, records: Column, indexes: Indexes, reading: Reading, now: float
    ) -> list[Made]:
        """Gives each record to the first source that it fits."""
        made: list[Made] = []
        for position, mapping in self._mappings_of(name, cells):
            fits = mapping.filter.takes(records)
            if fits.any():
                reading.taken[position] += int(fits.sum())
                made += mapping.events(records.where(fits), indexes[fits], reading, now)
                records, indexes = records.where(~fits), indexes[~fits]
        if len(indexes):
            kinds = records.at(debezium.KIND) or [None] * len(indexes)
            reading.skipped.update("tombstone" if kind == "tombstone" else "filtered" for kind in kinds)
        return made

    def _mappings_of(self, name: str | None, cells: bool) -> list[tuple[int, Mapping]]:
        if (name, cells) not in self._mappings:
            self._mappings[name, cells] = [
                (position, Mapping(plain, cells=cells))
                for position, source in enumerate(self._sources(name))
                for plain in (debezium.as_plain_sources(source) if source.envelope else [source])
            ]
        return self._mappings[name, cells]


def sources_named(settings: IngestSettings, name: str | None) -> list[SourceSettings]:
    """The sources of this name, in order; or, if there is none, what the top-level `fields` amount to.

    The name None stands for records in agewatch's own spelling, to which no setting applies.
    """
    if named := [source for source in settings.sources if source.name == name]:
        return named
    # A field whose path is absent keeps its own name, so that plain events can share a topic with mapped ones.
    fields = {field: [path, field] for field, path in settings.fields.items() if name is not None}
    plain = SourceSettings.model_construct(name="", where={OWN_SPELLING: [1]})
    mapped = SourceSettings.model_construct(name="", fields=fields)
    return [plain, mapped] if fields else [mapped]


def _uses_keys(source: SourceSettings) -> bool:
    is_users_table = source.envelope and source.type == "profile"
    return bool(is_users_table) or any(path.startswith(KEY) for path in source.paths)


def _collect(made: list[Made], reading: Reading) -> None:
    """Puts the events of every type and source back in the order of their records."""
    if len(made) == 1:
        reading.events, reading.indexes, reading.times = made[0]
    elif made:
        indexes = np.concatenate([each.indexes for each in made])
        order = np.argsort(indexes, kind="stable")
        events = np.fromiter(chain.from_iterable(each.events for each in made), object, len(order))
        reading.events = events[order].tolist()
        reading.indexes, reading.times = indexes[order], np.concatenate([each.times for each in made])[order]
