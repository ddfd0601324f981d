"""From paths to authors, whatever the format."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from agewatch.profiling.corpora.authors import Author, Roster
from agewatch.profiling.corpora.rows import Layout, read_rows


def read(
    paths: Iterable[str | Path],
    *,
    columns: Mapping[str, str] | None = None,
    keep: Sequence[str] = (),
    labelled: bool = True,
    encoding: str = "utf-8",
) -> list[Author]:
    """The authors of these files, in order of first appearance."""
    roster = Roster(labelled=labelled)
    for path in paths:
        read_rows(Path(path), Layout(columns or {}, keep, encoding), roster)
    return roster.authors()
