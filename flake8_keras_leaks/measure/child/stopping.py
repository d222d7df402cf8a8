"""Lets the command stop the program cleanly, so that `finally` blocks and `atexit` handlers run.

The command and the program tell each other through files in the folder of the plan.
"""

from __future__ import annotations

import _thread
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

STOP, WAITING = "stop", "waiting-"  # The names of those files.
POLL_SECONDS, LONGEST_WAIT = 0.02, 5.0


def exit_when_asked(folder: str, stop_sampling: Callable[[], None]) -> None:
    """Make the command's request to stop act as `sys.exit`, or on Windows as Ctrl-C."""

    def leave(number: int, frame: object) -> None:
        stop_sampling()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A launcher may pass on another.
        raise SystemExit(128 + number)

    def restore() -> None:
        if signal.getsignal(signal.SIGTERM) is leave:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    def interrupt() -> None:
        # Windows has no signal for another process, and only SIGINT ends a sleep there.
        while not is_asked_to_stop(folder):
            time.sleep(5 * POLL_SECONDS)
        stop_sampling()
        signal.raise_signal(signal.SIGINT)

    if sys.platform == "win32":
        _thread.start_new_thread(interrupt, ())
    else:
        signal.signal(signal.SIGTERM, leave)
        os.register_at_fork(after_in_child=restore)


def is_asked_to_stop(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, STOP))


def wait_for_the_command(folder: str) -> None:
    """Wait until the command has read the samples so far, so that it can stop the program here."""
    path, deadline = (
        os.path.join(folder, f"{WAITING}{os.getpid()}"),
        time.monotonic() + LONGEST_WAIT,
    )
    with suppress(OSError), open(path, "w"):  # The command may have ended.
        pass
    while os.path.exists(path) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
