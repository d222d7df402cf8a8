"""What the probes of both commands need: when to read the meter, and where to send the result."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any

from . import meter, small_objects

HEAVY_IMPORT = 500  # Modules. After that many more, such as TensorFlow's, it pays to freeze again.


def whole_heap() -> meter.Gauge:
    """Return the meter's gauge, with Python's pools added if they are on and it cannot see them."""
    if meter.GAUGE.exact and (count := small_objects.pool_reader()):
        return meter.GAUGE._replace(read=lambda: meter.GAUGE.read() + count())
    return meter.gauge_of_this_process()


class Reader:
    """Reads the meter from inside a program, which may import more at any time."""

    def __init__(self, gauge: meter.Gauge = meter.GAUGE) -> None:
        self.gauge = gauge
        self.garbage = 0  # The bytes that were freed only because a reading collects first.
        self._collecting = False
        self._modules_when_frozen = -HEAVY_IMPORT

    def bytes_in_use(self) -> int:
        if self._collecting:  # A collection can close a generator that holds a probe.
            return self.gauge.read()
        self._collecting = True
        try:
            if len(sys.modules) >= self._modules_when_frozen + HEAVY_IMPORT:
                self._modules_when_frozen = len(sys.modules)
                meter.freeze()
            before, after = self.gauge.read(), meter.bytes_in_use(self.gauge)
            self.garbage += max(before - after, 0)
            return after
        finally:
            self._collecting = False


def after_return(function: FrameType, action: Callable[[], None]) -> None:
    """Run `action` at the first call or return after a function has returned.

    The function's variables live until then. If the program has a profiler, `action` runs at once.
    """
    if sys.getprofile():  # The program's own profiler must stay.
        action()
        return
    identity, returned = id(function), False

    def wait(frame: FrameType, event: str, _: object) -> None:
        nonlocal returned
        if returned:
            sys.setprofile(None)
            action()
        returned = event == "return" and id(frame) == identity

    del function
    sys.setprofile(wait)


def is_profile_callback(frame: FrameType) -> bool:
    """Whether a frame is `after_return`'s callback, at work for the frame that called it."""
    return frame.f_code in after_return.__code__.co_consts


def report_to(file: str, event: dict[str, Any]) -> None:
    """Append an event to the file, as one line of JSON with the process's id.

    Each line is one write, so that the lines of several processes do not mix.
    """
    line = json.dumps({**event, "pid": os.getpid()}) + "\n"
    with suppress(FileNotFoundError):  # The command has ended before this process.
        descriptor = os.open(file, os.O_WRONLY | os.O_APPEND)
        try:
            os.write(descriptor, line.encode())
        finally:
            os.close(descriptor)
