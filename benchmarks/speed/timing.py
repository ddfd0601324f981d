"""Times calls and whole processes, and prints what was measured."""

import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Self

from agewatch.profiling import memory

AGEWATCH = (sys.executable, "-m", "agewatch.daemon")
PEERS = (sys.executable, "-m", "benchmarks.speed.peers")
PATIENCE_SECONDS = 1200


@dataclass(frozen=True)
class Cost:
    cpu: float  # seconds, of every thread, in the program and in the kernel
    wall: float
    megabytes: float  # at the peak; 0 where the system does not tell

    def __str__(self) -> str:
        memory = f", {self.megabytes:.0f} MB" if self.megabytes else ""
        return f"{self.cpu:.2f} CPU s, {self.wall:.2f} s elapsed{memory}"


class Process:
    """A command that runs in the background, and is killed if it outlives its `with` block."""

    def __init__(self, *command: object, given: str = "") -> None:
        self._command = list(map(str, command))
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        self._megabytes = 0.0
        self._cost: Cost | None = None
        self._start = time.monotonic()
        env = {name: value for name, value in os.environ.items() if not name.startswith("AGEWATCH_")}
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program does not compile its source at each start
        self._child = subprocess.Popen(
            self._command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=self._log, env=env
        )
        assert self._child.stdin
        with self._child.stdin as stdin:
            stdin.write(given.encode())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        self._child.kill()
        self._child.wait()
        self._log.close()

    def until(self, reached: Callable[[], bool], pause: float = 0.25) -> None:
        """Waits for something that this process should bring about."""
        while not reached():
            if (self._ended() and not reached()) or time.monotonic() > self._start + PATIENCE_SECONDS:
                raise self._failure("did not get there")
            time.sleep(pause)

    def wait(self) -> Cost:
        self.until(self._ended, 0.01)
        assert self._cost
        return self._cost

    def stop(self) -> Cost:
        os.kill(self._child.pid, signal.SIGTERM)
        return self.wait()

    def _ended(self) -> bool:
        if self._cost is None:
            # Not ru_maxrss, which starts at the size of the parent.
            with suppress(OSError):
                if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{self._child.pid}/status").read_text()):
                    self._megabytes = int(peak[1]) / 1024
            pid, status, usage = os.wait4(self._child.pid, os.WNOHANG)
            if pid:
                self._child.returncode = os.waitstatus_to_exitcode(status)
                if self._child.returncode:
                    raise self._failure(f"ended with status {self._child.returncode}")
                self._cost = Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - self._start, self._megabytes)
        return self._cost is not None

    def _failure(self, what: str) -> RuntimeError:
        self._log.seek(0)
        return RuntimeError(f"{' '.join(self._command)} {what}:\n{self._log.read().decode(errors='replace')[-3000:]}")


def whole(*command: object, given: str = "") -> Cost:
    """The cost of a command from start to exit."""
    with Process(*command, given=given) as process:
        return process.wait()


@memory.collector_paused()
def cpu_seconds(call: Callable[..., object], *arguments: object) -> float:
    """A search for cycles would charge this process's corpora to whichever call set it off."""
    start = time.process_time()
    call(*arguments)
    return time.process_time() - start


def show(name: str, figure: object) -> None:
    print(f"  {name:<58}{figure}", flush=True)


def show_rate(name: str, cost: Cost, events: int) -> None:
    show(name, f"{events / cost.cpu:,.0f} events a CPU s ({cost})")


def show_ratio(name: str, ratio: float, *, must: float | None = None, goal: float | None = None) -> None:
    """`ratio` is the other's CPU time over agewatch's, so more is better."""
    bars = {"must": must, "goal": goal}
    verdicts = [f"{kind} {bar:g}x: {'met' if ratio >= bar else 'MISSED'}" for kind, bar in bars.items() if bar]
    show(f"=> {name}", f"{ratio:.2f}x  {'; '.join(verdicts)}")


def show_limit(name: str, figure: float, unit: str, *, must: float, goal: float) -> None:
    """For a figure of which less is better."""
    bars = {"must": must, "goal": goal}
    verdicts = [f"{kind} {bar:g} {unit}: {'met' if figure <= bar else 'MISSED'}" for kind, bar in bars.items()]
    show(f"=> {name}", f"{figure:.2f} {unit}  {'; '.join(verdicts)}")
