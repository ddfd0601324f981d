"""`agewatch forward`."""

import signal
import threading
from contextlib import closing
from typing import Any

import click

from agewatch.daemon import sinks
from agewatch.daemon.cli.options import kafka_options


@click.command()
@click.argument("receiver", type=click.Choice(sinks.SINKS, case_sensitive=False))
@click.option("--until-idle", metavar="SECONDS", type=click.FloatRange(1), help="Stop once idle for this long.")
@click.option("--metrics-port", metavar="N", type=int, help="Serve /metrics, /healthz and /readyz on this port.")
@kafka_options
def forward(receiver: str, until_idle: float | None, **options: Any) -> None:
    """Deliver alerts to a signed webhook, Osprey or Coop.

    Each alert is delivered at least once, and retried until the receiver takes it. Addresses and secrets have
    no default, and come from the settings file or from variables:

    \b
      webhook  AGEWATCH_WEBHOOK_URL, AGEWATCH_WEBHOOK_SECRET
      osprey   AGEWATCH_OSPREY_TOPIC
      coop     AGEWATCH_COOP_URL, AGEWATCH_COOP_API_KEY, AGEWATCH_COOP_USER_TYPE_ID
    """
    from agewatch.daemon import http, logs
    from agewatch.daemon.metrics import FORWARDER, Metrics
    from agewatch.daemon.settings import load
    from agewatch.daemon.sinks.forwarder import Forwarder

    settings = load(**options)
    logs.configure(settings)
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    metrics = Metrics(FORWARDER)
    with closing(sinks.connect(receiver, settings)) as sink:
        forwarder = Forwarder(settings, receiver, sink, metrics)
        with http.serve(settings, metrics, forwarder.healthy, forwarder.ready):
            forwarder.run(stop, until_idle)
