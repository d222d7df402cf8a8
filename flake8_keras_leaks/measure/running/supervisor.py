"""Runs the program under a plan, and stops it only if the user asks for that."""

from __future__ import annotations

import json
import math
import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from enum import Enum
from pathlib import Path
from typing import Any, NamedTuple

from flake8_keras_leaks.measure.child import meter, stopping
from flake8_keras_leaks.measure.child.program import STARTED_VARIABLE, joining_environment
from flake8_keras_leaks.measure.running.processes import ProcessTree
from flake8_keras_leaks.measure.running.program import CHILD, CannotRun, Invocation
from flake8_keras_leaks.measure.running.stopping import WatchedRun

POLL_SECONDS, WITHOUT_A_LIMIT = 0.1, 0.5  # Each poll lists the machine's processes.
STDERR = 2
OVERSHOOT = 1.1  # A program that passes --max-memory by this factor gets no time to clean up.


class Ending(Enum):
    ENOUGH = "The program was stopped by --passes."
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
    log: WatchedRun,
    limits: Limits,
    output: int = STDERR,
    on_poll: OnPoll = lambda *_: None,
    stdin: int | None = None,
) -> Outcome:
    """Run the program under a plan, feed its events to `log`, and return how it ended.

    All that the program prints goes to the file descriptor `output`.
    """
    scratch = tempfile.TemporaryDirectory(prefix="keras-leaks-", ignore_cleanup_errors=True)
    with scratch as folder, _interrupts() as interrupts:
        events_file, plan_file = Path(folder, "events"), Path(folder, "plan")
        orders = {**plan, **program._asdict(), "events": str(events_file)}
        plan_file.write_text(json.dumps(orders), encoding="utf-8")
        processes, started, ending, status = ProcessTree(), time.monotonic(), None, None
        interval = POLL_SECONDS if any(limits) or log.passes_wanted else WITHOUT_A_LIMIT
        most = limits.resident_bytes or math.inf
        with events_file.open("w+", encoding="utf-8") as events, ExitStack() as on_exit:
            on_exit.callback(processes.let_go)
            child = _start(program, plan_file, plan["counts_small_objects"], stdin, output)
            try:
                processes.guard(child.pid)
                while ending is None:
                    status = _wait(child, interval)
                    waiting = list(Path(folder).glob(f"{stopping.WAITING}*"))
                    log.feed(events.read())
                    seconds, resident = time.monotonic() - started, processes.resident_bytes()
                    log.running &= processes.pids()
                    if status is not None:
                        ending = Ending.CRASHED if status else Ending.FINISHED
                    elif interrupts:
                        ending = Ending.INTERRUPTED
                    elif log.has_enough():
                        ending = Ending.ENOUGH
                    elif limits.seconds and seconds > limits.seconds:
                        ending = Ending.TIMEOUT
                    elif resident > most:
                        ending = Ending.MEMORY
                    else:
                        on_poll(seconds, resident)
                        _let_go_on(waiting)
            finally:
                if status is None:
                    Path(folder, stopping.STOP).touch()
                    processes.end(
                        lambda: len(interrupts) > 1 or processes.resident_bytes() > OVERSHOOT * most
                    )
                    child.wait()
            log.feed(events.read())
            if ending is Ending.FINISHED:
                log.running.clear()
    return Outcome(Ending.INTERRUPTED if interrupts else ending, status)


def _start(
    program: Invocation, plan: Path, counts_small_objects: bool, stdin: int | None, output: int
) -> subprocess.Popen[bytes]:
    words = [program.python, str(CHILD / "start.py"), str(plan)]
    environment = _environment(counts_small_objects)
    if program.command:
        words = [program.command, *program.arguments]
        environment.update(joining_environment(str(plan)))
    try:
        return subprocess.Popen(
            words,
            stdin=stdin,
            stdout=output,
            stderr=output,
            env=environment,
            # Ctrl-C is for us to handle.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    except OSError as error:
        raise CannotRun(f"cannot start {words[0]}: {error.strerror}") from error


def _let_go_on(waiting: list[Path]) -> None:
    for each in waiting:
        with suppress(OSError):  # On Windows it may still be open.
            each.unlink()


def _wait(child: subprocess.Popen[bytes], seconds: float) -> int | None:
    with suppress(subprocess.TimeoutExpired):
        child.wait(seconds)
    return child.returncode


def _environment(counts_small_objects: bool) -> dict[str, str]:
    # Unbuffered, so that nothing that the program has printed is lost if it has to be killed.
    environment = {**os.environ, **meter.ENVIRONMENT, "PYTHONUNBUFFERED": "1"}
    environment.pop(STARTED_VARIABLE, None)
    if counts_small_objects:
        environment["PYTHONMALLOC"] = "pymalloc"
    # Else TensorFlow takes large tensors from a pool, which hides a leak between its doublings.
    environment["TF_ONEDNN_USE_SYSTEM_ALLOCATOR"] = "1"
    if theirs := os.environ.get("GLIBC_TUNABLES"):
        environment["GLIBC_TUNABLES"] = f"{theirs}:{environment['GLIBC_TUNABLES']}"
    return environment


@contextmanager
def _interrupts() -> Iterator[list[int]]:
    """Yield a list that Ctrl-C and other ending signals are added to, in place of their action."""
    interrupts: list[int] = []
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name)]
    previous = {signal.Signals[name]: signal.getsignal(signal.Signals[name]) for name in names}
    for number, handler in previous.items():
        if handler != signal.SIG_IGN or number == signal.SIGINT:  # Respect nohup.
            signal.signal(number, lambda number, _: interrupts.append(number))
    try:
        yield interrupts
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
