"""The program and every process that it starts."""

from __future__ import annotations

import ctypes
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress

import psutil

PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 10.0  # For `finally` blocks, atexit handlers and the like.
# It remembers the last line that it is sent, and kills those processes when the pipe closes.
GUARD = 'while read -r line; do pids=$line; done; [ -z "$pids" ] || kill -s KILL -- $pids'


class ProcessTree:
    """Tracks the program and the processes that it starts, and ends them together.

    Create the tree before the program starts. Only the program's own processes are ever ended.
    """

    def __init__(self) -> None:
        self._adopt_orphans(True)
        self._guard = _start_guard() if os.name == "posix" else None
        self._guarded: list[int] = []
        self._group: list[int] = []
        self._unrelated = set(psutil.Process().children(recursive=True))
        self._members: set[psutil.Process] = set()

    def guard(self, leader: int) -> None:
        """Have the whole tree killed if this process is, even by a signal that it cannot handle."""
        self._group = [-leader]
        self._living()

    def pids(self) -> set[int]:
        """Return the ids of the processes that were alive at the latest look."""
        return {member.pid for member in self._members}

    def resident_bytes(self) -> int:
        total = 0
        for member in self._living():
            with suppress(psutil.Error):
                total += member.memory_info().rss
        return total

    def end(self, is_urgent: Callable[[], bool]) -> None:
        """Ask every process to end, and kill the rest after a while, or once that is urgent.

        The killing is repeated, in case a dying process has started another.
        """
        for member in self._living() if os.name == "posix" else ():  # Else this would kill them.
            with suppress(psutil.Error):
                member.terminate()
        deadline = time.monotonic() + GRACE_SECONDS
        while self._living() and time.monotonic() < deadline and not is_urgent():
            psutil.wait_procs(self._members, 0.05)
        for _ in range(10):
            for member in self._living():
                with suppress(psutil.Error):
                    member.kill()
            psutil.wait_procs(self._members, GRACE_SECONDS)

    def let_go(self) -> None:
        """Leave any process that is still running to itself."""
        self._adopt_orphans(False)
        if self._guard:
            self._guard.communicate(b"\n")

    def _living(self) -> set[psutil.Process]:
        # Those seen earlier stay members, for the systems on which an orphan goes to init.
        self._members |= set(psutil.Process().children(recursive=True)) - self._unrelated
        self._members = {member for member in self._members if member.is_running()}
        guarded = self._group + sorted(self.pids())
        if self._guard and self._guard.stdin and guarded != self._guarded:
            self._guarded = guarded
            with suppress(BrokenPipeError):
                self._guard.stdin.write(f"{' '.join(map(str, guarded))}\n".encode())
        return self._members

    @staticmethod
    def _adopt_orphans(adopt: bool) -> None:
        """Set whether a process that detaches itself stays our descendant. Only Linux has this."""
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(adopt), 0, 0, 0)


def _start_guard() -> subprocess.Popen[bytes]:
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        ["/bin/sh", "-c", GUARD],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=quiet,
        stderr=quiet,
        start_new_session=True,
    )
