"""`agewatch replay`."""

import os
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import click

from agewatch.daemon.cli.options import engine_options

if TYPE_CHECKING:
    from agewatch.daemon.alerts import Alert
    from agewatch.daemon.ingest.reading import Rejected
    from agewatch.daemon.tally import Tally

source_option = click.option(
    "--source", metavar="NAME", help="Read the input as the source of this name.  [default: the file's own name]"
)


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@source_option
@click.option(
    "--estimates-file",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write every user's last age estimate here as JSON Lines, readable by you alone.",
)
@engine_options
def replay(files: tuple[str, ...], source: str | None, estimates_file: Path | None, **options: Any) -> None:
    """Run the engine on files of events, with no broker.

    FILES are JSON Lines, CSV or Parquet, plain or in gzip or zstd; `-` is standard input. Several files are merged by
    event time, which also drives the budget. Alerts go to standard output as JSON Lines. Bad records are named on
    standard error and skipped. With --state, a replay that was killed carries on where it stopped when it is run again.
    """
    from tqdm import tqdm

    from agewatch.daemon import logs, settings
    from agewatch.daemon.ingest.files import open_file
    from agewatch.daemon.replay import Replay
    from agewatch.profiling import memory

    loaded = settings.load(**options)
    logs.configure(loaded)
    memory.keep_freed()
    totals: Counter[str] = Counter()

    def emit(alerts: Sequence["Alert"]) -> None:
        if alerts:
            with tqdm.external_write_mode():
                click.echo("\n".join(alert.model_dump_json() for alert in alerts).encode())
            totals["alerts"] += len(alerts)

    def reject(name: str, line: int, rejected: "Rejected") -> None:
        tqdm.write(f"{name}:{line}: {rejected}", sys.stderr)
        totals["rejected"] += 1

    def observe(tally: "Tally") -> None:
        totals["events"] += int(tally.total("events"))

    opened = [open_file(path, loaded, reject, source) for path in files]
    with (
        _open_private(estimates_file, files) if estimates_file else nullcontext() as estimates,
        tqdm(desc="Replaying", unit=" events", unit_scale=True, disable=None, leave=False) as bar,
    ):
        omissions = Replay(loaded, emit, reject, observe, bar.update).run(opened, estimates)
    for sentence in omissions.sentences():
        click.echo(sentence, err=True)
    click.echo(f"{totals['events']:,} events, {totals['rejected']:,} rejected, {totals['alerts']:,} alerts.", err=True)
    if totals["rejected"] and not (totals["events"] or omissions.already_read):
        raise click.ClickException(
            "no line was a valid event; if your fields have other names, `agewatch doctor --sample FILE` drafts the "
            "settings for them"
        )


def _open_private(path: Path, inputs: Sequence[str]) -> BinaryIO:
    """Opened before the replay, so that a wrong path costs no time."""
    if path.exists() and any(each != "-" and path.samefile(each) for each in inputs):
        raise click.UsageError(f"--estimates-file would overwrite the input {path}")
    if path.is_file():
        path.chmod(0o600)
    return open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600))
