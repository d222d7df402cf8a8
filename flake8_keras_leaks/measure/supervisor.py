"""Runs the program under a plan, and ends it when there is a reason to."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.events import EventLog
from flake8_keras_leaks.measure.processes import GRACE_SECONDS, ProcessTree
from flake8_keras_leaks.measure.program import CHILD, Invocation

POLL_SECONDS = 0.1
STDERR = 2


class Ending(Enum):
    ENOUGH = "The program was stopped once enough passes were measured."
    FINISHED = "The program ran to its end."
    CRASHED = "The program failed"
    TIMEOUT = "The program was stopped by --timeout."
    MEMORY = "The program was stopped by --max-memory."
    INTERRUPTED = "The program was interrupted."


class Limits(NamedTuple):
    seconds: float | None = None
    resident_bytes: int | None = None


class Outcome(NamedTuple):
    ending: Ending
    status: int | None = None  # The exit status, or minus the signal, if it ended by itself.

    @property
    def summary(self) -> str:
        if self.ending is not Ending.CRASHED or self.status is None:
            return self.ending.value
        if self.status > 0:
            return f"{self.ending.value}: exit status {self.status}."
        return f"{self.ending.value}: {signal.strsignal(-self.status)} (signal {-self.status})."


OnPoll = Callable[[float, int], None]  # It gets the seconds so far and the resident bytes.


def run(
    program: Invocation,
    plan: Mapping[str, Any],
    log: EventLog,
    limits: Limits,
    output: int = STDERR,
    on_poll: OnPoll = lambda *_: None,
    stdin: int | None = None,
) -> Outcome:
    """Run the program under a plan, feed its events to `log`, and return how it ended.

    All that the program prints goes to the file descriptor `output`.
    """
    with tempfile.TemporaryDirectory(prefix="keras-leaks-") as folder, _interrupts() as interrupted:
        events_file, plan_file = Path(folder, "events"), Path(folder, "plan")
        orders = {**plan, **program._asdict(), "events": str(events_file)}
        plan_file.write_text(json.dumps(orders), encoding="utf-8")
        with events_file.open("w+", encoding="utf-8") as events:
            processes, started, ending, status = ProcessTree(), time.monotonic(), None, None
            child = subprocess.Popen(
                [program.python, CHILD / "start.py", plan_file],
                stdin=stdin,
                stdout=output,
                stderr=output,
                env=_environment(plan.get("counts_small_objects", False)),
                start_new_session=True,  # Ctrl-C is for us to handle.
            )
            try:
                processes.guard(child.pid)
                while ending is None:
                    status = _wait(child, POLL_SECONDS)
                    log.feed(events.read())
                    seconds, resident = time.monotonic() - started, processes.resident_bytes()
                    log.running &= processes.pids()
                    on_poll(seconds, resident)
                    if log.is_stopping or (status is None and log.has_enough()):
                        ending = Ending.ENOUGH
                        if not log.is_stopping:
                            child.terminate()
                        _wait(child, GRACE_SECONDS)
                        child.kill()
                    elif status is not None:
                        ending = Ending.CRASHED if status else Ending.FINISHED
                    elif interrupted.is_set():
                        ending = Ending.INTERRUPTED
                    elif limits.seconds and seconds > limits.seconds:
                        ending = Ending.TIMEOUT
                    elif limits.resident_bytes and resident > limits.resident_bytes:
                        ending = Ending.MEMORY
                        child.kill()  # There may be no memory left for a graceful end.
            finally:
                processes.end()
                child.wait()
            log.feed(events.read())
            if ending is Ending.FINISHED:
                log.running.clear()
        if interrupted.is_set():
            ending = Ending.INTERRUPTED
    return Outcome(ending, status)


def _wait(child: subprocess.Popen[bytes], seconds: float) -> int | None:
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode


def _environment(counts_small_objects: bool) -> dict[str, str]:
    # Unbuffered, so that nothing that the program has printed is lost if it has to be killed.
    environment = {**os.environ, **meter.ENVIRONMENT, "PYTHONUNBUFFERED": "1"}
    if counts_small_objects:
        environment["PYTHONMALLOC"] = "pymalloc"
    # Else TensorFlow takes large tensors from a pool, which hides a leak between its doublings.
    environment["TF_ONEDNN_USE_SYSTEM_ALLOCATOR"] = "1"
    if theirs := os.environ.get("GLIBC_TUNABLES"):
        environment["GLIBC_TUNABLES"] = f"{theirs}:{environment['GLIBC_TUNABLES']}"
    return environment


@contextmanager
def _interrupts() -> Iterator[threading.Event]:
    """Yield an event that Ctrl-C and other ending signals set, in place of their usual action.

    A second Ctrl-C then cannot cut the clean-up short.
    """
    interrupted = threading.Event()
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]
    previous = {signal.Signals[name]: signal.getsignal(signal.Signals[name]) for name in names}
    for number, handler in previous.items():
        if handler != signal.SIG_IGN or number == signal.SIGINT:  # Respect nohup.
            signal.signal(number, lambda *_: interrupted.set())
    try:
        yield interrupted
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
