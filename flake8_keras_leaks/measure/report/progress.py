"""A status line under the program's own output, which passes through unchanged."""

from __future__ import annotations

import os
import shutil
import sys
import threading
from collections.abc import Callable

from rich.cells import set_cell_size

from flake8_keras_leaks.measure.report.sizes import size


class Progress:
    """Shows a status line under the program's output.

    Use it in a `with` block, and give the program `output` to write to.
    """

    def __init__(self, describe: Callable[[], list[str]]) -> None:
        """Take from `describe` how far each thing is measured, what matters most first."""
        self._describe = describe
        self._lock = threading.Lock()
        self._shown = 0  # The width of the status line, if it is on the screen.
        self._line_is_free = True  # Not while a progress bar or a prompt of the program is on it.
        self._pipe, self.output = os.pipe()
        self._copier = threading.Thread(target=self._copy, daemon=True)

    def __enter__(self) -> Progress:
        self._copier.start()
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self.output)
        self._copier.join(1)
        with self._lock:
            self._write(b"" if self._line_is_free else b"\n")

    def update(self, seconds: float, resident: int) -> None:
        parts = [f"{int(seconds) // 60}:{int(seconds) % 60:02}", size(resident), *self._describe()]
        width = shutil.get_terminal_size().columns - 1
        text = set_cell_size("  ".join(parts), width)
        with self._lock:
            if self._line_is_free:
                self._shown = 0  # The new line covers the old one.
                self._write(f"\r{text}".encode(sys.stderr.encoding, "replace"))
                self._shown = width

    def _copy(self) -> None:
        while data := os.read(self._pipe, 65536):
            with self._lock:
                self._write(data)
                self._line_is_free = data.endswith(b"\n")
        os.close(self._pipe)

    def _write(self, data: bytes) -> None:
        erase = b"\r" + b" " * self._shown + b"\r" if self._shown else b""
        self._shown = 0
        sys.stderr.buffer.write(erase + data)
        sys.stderr.buffer.flush()
