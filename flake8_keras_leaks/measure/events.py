"""What the program's processes report: one JSON object to a line, as things happen."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from flake8_keras_leaks.measure.child.meter import MIN_PASSES, threshold


class EventLog:
    """Collects the events of one run. Each command has a subclass, which knows its own events."""

    def __init__(self) -> None:
        self.coarse_gauge: str | None = None
        self.threshold = threshold(exact=True)
        self.is_stopping = False  # The program has had enough passes, and is ending by itself.
        self.main_process: int | None = None
        self.running: set[int] = set()  # Those that have reported, until they are known to end.
        self._unfinished_line = ""

    def feed(self, text: str) -> None:
        *lines, self._unfinished_line = (self._unfinished_line + text).split("\n")
        for event in map(json.loads, lines):
            self.running.add(event["pid"])
            self.note(event)

    def note(self, event: dict[str, Any]) -> None:
        if event["event"] == "start":
            self.coarse_gauge = None if event["exact"] else event["gauge"]
            self.threshold = threshold(event["exact"])
            self.main_process = event["pid"]
        self.is_stopping |= event["event"] == "stopping"

    def has_enough(self) -> bool:
        raise NotImplementedError

    def one_pass_each(self, passes_by_process: Mapping[int, int]) -> int:
        """Return how many processes have ended, if some code gets one for each pass, or else 0."""
        ended = len(passes_by_process.keys() - self.running)
        return ended if ended >= MIN_PASSES and max(passes_by_process.values()) == 1 else 0
