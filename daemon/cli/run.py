"""`agewatch run`."""

from typing import Any

import click

from agewatch.daemon.cli.options import engine_options, kafka_options

STOP_SECONDS = 25  # Kubernetes waits 30


@click.command()
@kafka_options
@engine_options
@click.option("--metrics-port", metavar="N", type=int, help="Serve /metrics, /healthz and /readyz on this port.")
@click.option(
    "--input", "inputs", metavar="TOPIC", multiple=True, help="Read this topic, not P.posts. May be repeated."
)
@click.option(
    "--start",
    metavar="WHERE",
    help="Where to start in an input that was never read: earliest, latest or an RFC 3339 time.  [default: earliest]",
)
@click.option("--shadow", is_flag=True, default=None, help="Write alerts to P.shadow-alerts and none to P.alerts.")
@click.option("--estimates", is_flag=True, default=None, help="Keep each user's estimate in P.estimates.")
def run(**options: Any) -> None:
    """Run the daemon: read events from P.posts and P.labels, and write alerts to P.alerts.

    Each event counts once, whatever fails. Start more workers, each with its own state folder, to share the work.
    SIGTERM or Ctrl-C stops it cleanly.
    """
    import logging
    import os
    import signal

    from agewatch.daemon import http, logs
    from agewatch.daemon.kafka.worker import Worker
    from agewatch.daemon.metrics import Metrics
    from agewatch.daemon.settings import load

    settings = load(**options)
    logs.configure(settings)
    metrics = Metrics()
    worker = Worker(settings, metrics)

    def stop(*_: object) -> None:
        worker.stop()
        signal.signal(signal.SIGINT, give_up)
        signal.alarm(STOP_SECONDS)

    def give_up(*_: object) -> None:
        logging.getLogger(__name__).warning("stopped in haste; the next start resumes from the last commit")
        os._exit(0)

    signal.signal(signal.SIGALRM, give_up)
    signal.signal(signal.SIGTERM, stop)
    signal.signal(signal.SIGINT, stop)
    with http.serve(settings, metrics, worker.is_healthy, worker.is_ready):
        worker.run()
