"""`agewatch alerts`."""

import sys
from typing import Any

import click

from agewatch.daemon.cli.options import kafka_options


@click.command()
@kafka_options
@click.option(
    "--until-idle",
    metavar="SECONDS",
    type=click.FloatRange(min=0),
    help="End once every alert is printed and none has come for this long.  [default: wait for more]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines on a terminal too.")
@click.option("--shadow", is_flag=True, default=None, help="Read P.shadow-alerts.")
def alerts(until_idle: float | None, as_json: bool, **options: Any) -> None:
    """Print the committed alerts from the start, as JSON Lines when piped.

    Each user's alerts come in order. Reading them changes nothing; to deliver them, use `agewatch forward`.
    """
    from agewatch.daemon import logs
    from agewatch.daemon.kafka import alert_records
    from agewatch.daemon.settings import load

    settings = load(**options)
    logs.configure(settings)
    for values in alert_records.read(settings, until_idle):
        if as_json or not sys.stdout.isatty():
            click.echo(b"".join(value + b"\n" for value in values), nl=False)
        else:
            click.echo("".join(map(readable, values)), nl=False)


def readable(value: bytes) -> str:
    from pydantic import ValidationError

    from agewatch.daemon.alerts import Alert

    try:
        alert = Alert.model_validate_json(value)
    except ValidationError:
        lines = [f"not an alert of this version: {value[:200]!r}"]
    else:
        lines = [
            f"{alert.time:%Y-%m-%d %H:%M:%S}  {alert.status}  {alert.kind}  {alert.user_id}  score {alert.score:.2f}",
            *(f"    {'against' if reason.against else 'for'}: {reason.detail}" for reason in alert.reasons),
        ]
    # A user's id must not steer the terminal.
    return "".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) + "\n" for line in lines)
