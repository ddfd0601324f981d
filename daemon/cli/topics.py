"""`agewatch topics`."""

from typing import Any

import click

from agewatch.daemon.cli.options import kafka_options


@click.group()
def topics() -> None:
    """Set up the Kafka topics."""


@topics.command()
@kafka_options
@click.option(
    "--partitions",
    metavar="N",
    type=click.IntRange(1, 1000),
    help="Shards of users, and so the most workers that can share them. It cannot change later.  [default: 6]",
)
@click.option(
    "--replicas", metavar="N", type=click.IntRange(min=1), help="Copies of each topic.  [default: 3, or every broker]"
)
def create(partitions: int | None, replicas: int | None, **options: Any) -> None:
    """Create every missing topic with the right settings.

    Topics that exist are left as they are; `agewatch doctor` checks them.
    """
    from agewatch.daemon import logs
    from agewatch.daemon.kafka.topics import create
    from agewatch.daemon.settings import load

    settings = load(**options)
    logs.configure(settings)
    for name, created in create(settings, partitions, replicas).items():
        click.echo(f"{'created' if created else 'exists '} {name}")
