"""Gives each run of a program the same standard input."""

from __future__ import annotations

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

STDIN, CHUNK = 0, 65536


class ReplayedInput:
    """Copies standard input, so that each run can read it from the start.

    The input may be endless, so it is read only as far as a run asks.
    """

    def __init__(self) -> None:
        self._copy = tempfile.TemporaryFile()  # noqa: SIM115
        self._size = 0
        self._reading, self._copying = threading.Lock(), threading.Lock()

    @contextmanager
    def from_the_start(self) -> Iterator[int]:
        """Yield a file descriptor from which one run reads the whole input."""
        readable, writable = os.pipe()
        threading.Thread(target=self._feed, args=(writable,), daemon=True).start()
        try:
            yield readable
        finally:
            os.close(readable)

    def _feed(self, descriptor: int) -> None:
        position = 0
        with suppress(OSError), open(descriptor, "wb") as pipe:  # The run may end first.
            while data := self._copied(position) or self._next(position):
                pipe.write(data)
                pipe.flush()
                position += len(data)

    def _copied(self, position: int) -> bytes:
        with self._copying:
            self._copy.seek(position)
            return self._copy.read(CHUNK)

    def _next(self, position: int) -> bytes:
        with self._reading:  # An earlier run's thread may still be waiting for input.
            if position == self._size:
                data = os.read(STDIN, CHUNK)
                with self._copying:
                    self._copy.seek(self._size)
                    self._size += self._copy.write(data)
        return self._copied(position)
