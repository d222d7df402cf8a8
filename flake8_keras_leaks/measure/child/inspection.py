"""A close look at some passes of a region that seems to grow: which line fills which container."""

from __future__ import annotations

import linecache
import re
import sys
import threading
import time
from contextlib import suppress
from typing import Any, NamedTuple

from . import holders
from .counters import Stack
from .readings import Level
from .weights import weigh

MOST_HOLDERS = 1000
WAIT_SECONDS = 0.005
SUBSCRIPT = re.compile(r"\[.*?\]|\(.*?\)")
NAME = re.compile(r"[^\W\d]\w*")


class Clocks(threading.local):
    """Keeps a thread's wall and CPU time, without the time spent in probes.

    A reading would pass for the program's work otherwise.
    """

    wall = cpu = 0.0  # As of the latest probe.
    _wall_in_probes = _cpu_in_probes = 0.0

    def pause(self) -> None:
        self.wall = time.monotonic() - self._wall_in_probes
        self.cpu = time.thread_time() - self._cpu_in_probes

    def resume(self) -> None:
        self._wall_in_probes = time.monotonic() - self.wall
        self._cpu_in_probes = time.thread_time() - self.cpu


class RunningStatement(NamedTuple):
    """Holds the statement that a thread is running, with the level and the clocks at its start."""

    stack: Stack
    level: Level | None
    wall: float
    cpu: float


class Inspection:
    """Finds which containers grow over some passes, and what each statement keeps.

    Call `reach` whenever the program comes to another statement.
    """

    def __init__(self, variables: holders.Variables, readings: int) -> None:
        self.readings_left = readings
        self._holders: list[Any] = []  # Containers, arrays, and tensors with an autograd graph.
        self._by_name: dict[str, int] = {}  # A variable may be given a new, larger one.
        for path, value in holders.walk(variables):
            if (extent := holders.extent(value)) is None or len(self._holders) == MOST_HOLDERS:
                continue
            if extent and "[" not in path and path.count(".") <= 1:
                self._by_name[path] = len(self._holders)
            elif holders.length(value) is None:
                continue
            self._holders.append(value)
        self._extents = [holders.extent(each) or 0 for each in self._holders]
        self._changed_at: dict[int, list[Stack]] = {}  # What each thread was running then.
        self._bytes_at: dict[Stack, Level] = {}
        self._reached: dict[Stack, None] = {}  # In order.
        self._running: dict[int, RunningStatement] = {}  # By thread.

    def note_containers(self) -> None:
        """Record the running statements for each container that has grown or been dropped.

        Call this before each reading, as it also lets go of what the program has dropped.
        """
        for index, extent in enumerate(self._extents):
            is_dropped = sys.getrefcount(self._holders[index]) <= 2
            if is_dropped:
                self._holders[index] = None
            is_changed = is_dropped or (holders.extent(self._holders[index]) or 0) > extent
            if is_changed and index not in self._changed_at:
                self._changed_at[index] = self._running_statements()

    def _running_statements(self) -> list[Stack]:
        """Return the stack of the statement that each thread is running, this thread's first.

        A stack is empty before a handler's first statement, when it is the library that runs.
        """
        this = threading.get_ident()
        threads = [this, *(each for each in sys._current_frames() if each != this)]
        return [self._running[each].stack if each in self._running else () for each in threads]

    def reach(self, stack: Stack, level: Level | None, clocks: Clocks) -> None:
        thread, now = threading.get_ident(), RunningStatement(stack, level, clocks.wall, clocks.cpu)
        before, self._running[thread] = self._running.get(thread), now
        self._reached[stack] = None
        self.readings_left -= level is not None
        if before is None or level is None or before.level is None:
            return
        # What is kept while one thread waits is the work of another.
        has_waited = now.cpu - before.cpu < (now.wall - before.wall - WAIT_SECONDS) / 50
        if not (has_waited and len(self._running) > 1):
            kept = self._bytes_at.get(before.stack, Level()).plus(level).plus(before.level, -1)
            self._bytes_at[before.stack] = kept

    def finish(self, variables: holders.Variables) -> dict[str, Any]:
        self.note_containers()
        indexes = {id(each): index for index, each in enumerate(self._holders)}
        grown = []
        for path, value in holders.walk(variables):
            index = indexes.get(id(value), self._by_name.get(path))
            if index is None or (added := (holders.extent(value) or 0) - self._extents[index]) <= 0:
                continue
            with suppress(RuntimeError):  # Another thread has changed it meanwhile.
                stack = _likeliest(self._changed_at.get(index, [()]), list(self._reached), path)
                growth = {"path": path, "added": added, "stack": stack}
                grown.append({**growth, **weigh(value, added)._asdict()})
        return {"containers": grown, "lines": list(self._bytes_at.items())}


def _likeliest(stacks: list[Stack], reached: list[Stack], path: str) -> Stack:
    """Return the stack of the thread that most likely filled the container at `path`.

    The thread that sees a container grow may not be the one that filled it, and that one may have
    gone on to another of the `reached` statements.
    """
    naming = (stack for stack in stacks + reached if _names(stack, path))
    return next(naming, stacks[0]) if any(stacks[1:]) or not stacks[0] else stacks[0]


def _names(stack: Stack, path: str) -> bool:
    """Whether a statement's first line has the last variable or attribute of the path in it."""
    line = linecache.getline(*stack[-1]) if stack else ""
    return not set(NAME.findall(line)).isdisjoint(NAME.findall(SUBSCRIPT.sub("", path))[-1:])
