"""The command line. Command modules import their heavy work inside the command, so that `--help` is quick."""

import atexit
import gc
import importlib
import os
from typing import Any

import click

from agewatch.profiling.errors import AgewatchError

COLLECT_AFTER_OBJECTS = 100_000  # importing, and each batch of events, makes many objects and next to no cycles

# Each command is the function of its name in the module given here.
COMMANDS = {
    "demo": "demo",
    "run": "run",
    "replay": "replay",
    "topics": "topics",
    "doctor": "doctor",
    "feed": "publish",
    "label": "publish",
    "erase": "publish",
    "alerts": "alerts",
    "forward": "forward",
    "explain": "explain",
    "report": "report",
    "models": "models",
    "train": "offline",
    "predict": "offline",
    "evaluate": "offline",
    "normalize": "normalize",
    "schema": "schema",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `agewatch alerts | head` should
        except (AgewatchError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="agewatch")
def main() -> None:
    """Find accounts that may break a social network's age rules, for a person to review.

    An alert is a triage signal, not a verdict and not age verification. Start with `agewatch demo`.
    """
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the matrices are small, and its idle threads spin
    gc.set_threshold(COLLECT_AFTER_OBJECTS)
    atexit.register(gc.freeze)  # spares the last search for cycles, a quarter of a second in a process that is ending
