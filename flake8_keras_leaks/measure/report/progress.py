"""What is shown while the program runs: verdicts as they come, and a status line."""

from __future__ import annotations

import os
import shutil
import sys
import threading
import time
from collections.abc import Callable, Sequence

from rich.cells import set_cell_size

from flake8_keras_leaks.measure.judging.trend import INCONCLUSIVE
from flake8_keras_leaks.measure.report.rows import ReportRow
from flake8_keras_leaks.measure.report.sizes import size
from flake8_keras_leaks.measure.report.table import growth_text

SECONDS_BETWEEN_VERDICTS = 1.0
SHARE_OF_TIME = 0.02  # What judging may take from a running program.


class LiveVerdicts:
    """Judges the passes so far now and then, so that people know when they have seen enough."""

    def __init__(self, rows: Callable[[], Sequence[ReportRow]]) -> None:
        self._rows = rows
        self._due = SECONDS_BETWEEN_VERDICTS
        self._told: dict[str, str] = {}

    def news(self, seconds: float) -> list[str]:
        """Return a line for each region whose verdict is new."""
        if seconds < self._due:
            return []
        started, worst = time.process_time(), {}
        for row in reversed(self._rows()):
            worst[row.title if row.finding or not row.region else row.region.label] = row
        cost = time.process_time() - started
        self._due = seconds + max(SECONDS_BETWEEN_VERDICTS, cost / SHARE_OF_TIME)
        lines = []
        for region, row in reversed(worst.items()):
            found = row.measurement
            if found.verdict not in (INCONCLUSIVE, self._told.get(region)):
                self._told[region] = found.verdict
                kept = f", {growth_text(found, found.growth)} a pass" * bool(found.growth.high)
                after = f", after {found.passes:,} passes" * bool(found.passes)
                lines.append(f"So far: {row.title} {found.verdict}{kept}{after}.")
        return lines


class Progress:
    """Shows a status line under the program's output.

    Use it in a `with` block, and give the program `output` to write to.
    """

    def __init__(self) -> None:
        self._news: list[str] = []  # These wait until the line is free.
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

    def update(self, seconds: float, resident: int, passes: list[str], news: list[str]) -> None:
        """Show how far each thing is measured. The `news` stay on the screen."""
        parts = [f"{int(seconds) // 60}:{int(seconds) % 60:02}", size(resident), *passes]
        self._news += news
        width = shutil.get_terminal_size().columns - 1
        text = set_cell_size("  ".join(parts), width)
        with self._lock:
            if self._line_is_free:
                while self._news:
                    self._write(f"{self._news.pop(0)}\n".encode(sys.stderr.encoding, "replace"))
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
