"""The program and every process that it starts."""

from __future__ import annotations

import ctypes
import sys
from contextlib import suppress

import psutil

PR_SET_CHILD_SUBREAPER = 36
GRACE_SECONDS = 3.0  # For `finally` blocks, atexit handlers and the like.


class Family:
    """Make it before the program starts. Only processes that descend from it are ever ended."""

    def __init__(self) -> None:
        self._adopt_orphans(True)
        self._strangers = set(psutil.Process().children(recursive=True))
        self._members: set[psutil.Process] = set()

    def resident_bytes(self) -> int:
        total = 0
        for member in self._living():
            with suppress(psutil.Error):
                total += member.memory_info().rss
        return total

    def end(self) -> None:
        """Ask first. Then kill, and again, in case a dying process has started another."""
        asked = False
        for _ in range(10):
            if not (members := self._living()):
                break
            for member in members:
                with suppress(psutil.Error):
                    member.kill() if asked else member.terminate()
            psutil.wait_procs(members, GRACE_SECONDS)
            asked = True
        self._adopt_orphans(False)

    def _living(self) -> set[psutil.Process]:
        # Those seen earlier stay members, for the systems on which an orphan goes to init.
        self._members |= set(psutil.Process().children(recursive=True)) - self._strangers
        self._members = {member for member in self._members if member.is_running()}
        return self._members

    @staticmethod
    def _adopt_orphans(adopt: bool) -> None:
        """A process that detaches itself then stays our descendant."""
        if sys.platform == "linux":
            ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(adopt), 0, 0, 0)
