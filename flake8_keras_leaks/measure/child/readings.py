"""When to read the meter, and where to send the result."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from types import FrameType
from typing import Any, NamedTuple

from . import devices, meter, small_objects


class Level(NamedTuple):
    """Holds a number of bytes for each kind of memory."""

    host: int = 0
    device: int = 0

    def plus(self, other: Level, sign: int = 1) -> Level:
        return Level(self.host + sign * other.host, self.device + sign * other.device)

    def rise_from(self, earlier: Level) -> int:
        """Return the rise of the memory that has risen more."""
        return max(self.plus(earlier, -1))


def whole_heap() -> meter.Gauge:
    """Return the meter's gauge, with Python's pools added if they are on and it cannot see them."""
    if meter.GAUGE.exact and (count := small_objects.pool_reader()):
        return meter.GAUGE._replace(read=lambda: meter.GAUGE.read() + count())
    return meter.gauge_of_this_process()


class Reader:
    """Reads the host's and the devices' memory from inside a program."""

    def __init__(self, gauge: meter.Gauge) -> None:
        self.garbage = Level()  # All that was freed only because a reading collects first.
        self._gauge = gauge

    def as_it_is(self) -> Level:
        return Level(self._gauge.read(), devices.bytes_in_use())

    def collected(self, before: Level | None = None) -> Level:
        """Collect the garbage, and return the level. `before` is a reading just taken."""
        before = before or self.as_it_is()
        after = Level(meter.bytes_in_use(self._gauge), devices.bytes_in_use())
        self.garbage = self.garbage.plus(Level(*(max(each, 0) for each in before.plus(after, -1))))
        return after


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


def start_event(gauge: meter.Gauge) -> dict[str, Any]:
    name = None if gauge.exact else gauge.name
    return {"event": "start", "coarse_gauge": name, "counts_pages": not meter.GAUGE.exact}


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
