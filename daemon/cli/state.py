"""The commands that look into a state folder: `explain` and `models`."""

import json
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from agewatch.daemon.cli.options import config_option, state_option
from agewatch.profiling.errors import AgewatchError

if TYPE_CHECKING:
    from agewatch.daemon.engine.shelf import Shelf
    from agewatch.daemon.settings import Settings
    from agewatch.daemon.store import StateFolder

OWNED_ELSEWHERE = 3
ORDER_SECONDS = 20


@contextmanager
def _inspected(options: dict[str, Any]) -> Iterator[tuple["StateFolder", "Settings"]]:
    from agewatch.daemon.settings import load
    from agewatch.daemon.store import StateFolder

    settings = load(**options)
    if not settings.state:
        raise click.UsageError("Missing option '--state'.")
    with closing(StateFolder.inspect(settings.state)) as folder:
        yield folder, settings


def _shelf(folder: "StateFolder") -> "Shelf":
    from agewatch.daemon.engine.shelf import Shelf
    from agewatch.daemon.store import SHELF

    return Shelf(folder.open(SHELF))


@click.command()
@click.argument("user")
@state_option
@config_option
def explain(user: str, **options: Any) -> None:
    """Print one user's evidence as JSON.

    It works while the daemon runs. Give the daemon's --config too if that sets a minimum age. Exits with 1 for an
    unknown user, and with 3 for one whom another worker owns.
    """
    from agewatch.daemon import explanation

    with _inspected(options) as (folder, settings):
        try:
            click.echo(json.dumps(explanation.explain(folder, user, settings), indent=2))
        except explanation.OwnedElsewhere as error:
            click.echo(f"Error: {error}", err=True)
            raise SystemExit(OWNED_ELSEWHERE) from None


@click.group()
def models() -> None:
    """List, export and roll back model versions."""


@models.command("list")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a version.")
@state_option
@config_option
def list_(as_json: bool, **options: Any) -> None:
    """List the versions that are kept, newest first.

    Quality is measured on the ledger at the time, each user scored by a model that had not learnt from them.
    """
    with _inspected(options) as (folder, _):
        manifest = _shelf(folder).manifest
    if not manifest.versions:
        click.echo("No model yet.", err=True)
    elif not as_json:
        click.echo(f"{'VERSION':<18}{'STATUS':<10}{'BUILT':<22}{'USERS':>7}{'LABELS':>8}  QUALITY")
    for each in reversed(manifest.versions):
        status = ("held" if manifest.held else "serving") if each.name == manifest.serving else "kept"
        built = f"{datetime.fromtimestamp(each.built, UTC):%Y-%m-%dT%H:%M:%SZ}"
        if as_json:
            counts = {"users": each.examples, "labels": each.labels, "quality": each.quality}
            click.echo(json.dumps({"version": each.name, "status": status, "built": built, **counts}))
        else:
            quality = ", ".join(f"{lang} {figure:.3f}" for lang, figure in each.quality.items()) or "-"
            click.echo(f"{each.name:<18}{status:<10}{built:<22}{each.examples:>7}{each.labels:>8}  {quality}")


@models.command()
@click.argument("version", required=False)
@click.option("--out", required=True, metavar="MODEL", type=click.Path(path_type=Path), help="The file to write.")
@state_option
@config_option
def export(version: str | None, out: Path, **options: Any) -> None:
    """Write a version, by default the serving one, as a file for --model, `predict` and `evaluate`.

    A model is derived from users' writing, and a later erasure does not reach the exported copy.
    """
    with _inspected(options) as (folder, _):
        shelf = _shelf(folder)
        model = shelf.model(shelf.manifest.known(version).name if version else shelf.manifest.serving)
    if not model:
        raise AgewatchError("there is no model yet")
    model.save(out)
    click.echo(f"Wrote version {model.version} to {out}.", err=True)


@models.command()
@click.argument("version", required=False)
@state_option
@config_option
def rollback(version: str | None, **options: Any) -> None:
    """Serve an earlier version, by default the one before the serving one.

    It is held until `models resume`, or until an erasure or a retraction forces a rebuild. Any worker's folder will do.
    """
    with _inspected(options) as (folder, _):
        manifest = _shelf(folder).manifest
        version = version or manifest.previous()
        manifest.check_rollback(version)
        _order(folder, version)
    click.echo(f"Serving version {version}, and holding it until `agewatch models resume`.", err=True)


@models.command()
@state_option
@config_option
def resume(**options: Any) -> None:
    """Let learning promote new versions again after a rollback."""
    with _inspected(options) as (folder, _):
        _order(folder, None)
    click.echo("The next rebuild may be promoted.", err=True)


def _order(folder: "StateFolder", version: str | None) -> None:
    """A replay's state is changed in place. A worker's only mirrors Kafka, so the worker is asked."""
    from agewatch.daemon.engine.shelf import Shelf, leave_order
    from agewatch.daemon.store import REPLAY, SHELF, StateFolder

    assert folder.path
    if folder.origin == REPLAY:
        with closing(StateFolder(folder.path, shards=folder.shards, origin=REPLAY)) as owned:
            Shelf(store := owned.open(SHELF)).roll_back(version)
            store.commit(0)
        return
    leave_order(folder.path, version)
    deadline = time.monotonic() + ORDER_SECONDS
    while time.monotonic() < deadline:
        with closing(StateFolder.inspect(folder.path)) as fresh:
            manifest = _shelf(fresh).manifest
        if (manifest.serving if manifest.held else None) == version:
            return
        time.sleep(0.2)
    raise AgewatchError(f"no worker has answered; the order waits in {folder.path} for one to start")
