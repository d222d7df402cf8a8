"""Says when `watch` has seen enough to stop a program that would go on."""

from __future__ import annotations

import time
from collections.abc import Collection
from typing import Any

from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.watch.samples import Samples, Series

# A buffer that will level off looks like a leak while it fills. So unless the user has asked for
# a number of passes, a region is watched until it has run this long, or has kept this much.
PATIENCE_SECONDS, PATIENCE_BYTES = 60.0, 512 * 1024 * 1024


class WatchedRun(Samples):
    """Collects the samples of a running program, and says when there are enough.

    `chosen` are the keys of the regions that `--at` names, if any.
    """

    def __init__(self, passes: int | None, chosen: Collection[str]) -> None:
        super().__init__()
        self.passes_wanted = meter.WARM_UP + (passes or meter.PASSES)
        self._is_patient = passes is None
        self._chosen = chosen
        self._first_heard: dict[str, float] = {}
        self._last_heard: dict[str, float] = {}
        self._by_recency: dict[str, Series] = {}

    def note(self, event: dict[str, Any]) -> None:
        super().note(event)
        if event["event"] == "sample":
            self._last_heard[event["key"]] = now = time.monotonic()
            self._first_heard.setdefault(event["key"], now)
            self._by_recency.pop(event["key"], None)
            self._by_recency[event["key"]] = self.processes[event["pid"]].series[event["key"]]

    def latest_first(self) -> list[Series]:
        return list(reversed(self._by_recency.values()))

    def has_enough(self) -> bool:
        """Whether the chosen regions, or else all that are still running, have had enough passes.

        With none chosen, every loaded region must also have been reached, as code that has not run
        yet may be the code that leaks.
        """
        regions = self.by_region()
        finished = {key for key, each in regions.items() if self._is_finished(key, each)}
        if self._chosen:
            return finished.issuperset(self._chosen)
        latest = next(iter(self.latest_first()), None)
        if latest is None or latest.key not in finished:
            return False
        began, stack = self._first_heard[latest.key], latest.samples[-1].stack
        for key in regions.keys() - finished:
            series = next(iter(regions[key].values()))
            is_running = any(series.contains(*frame) for frame in stack)
            if is_running or self._last_heard[key] > began:
                return False
        return self.loaded <= regions.keys() | self.helpers

    def _is_finished(self, key: str, by_process: dict[int, Series]) -> bool:
        passes = {pid: series.passes for pid, series in by_process.items()}
        if max(self.one_pass_each(passes), *passes.values()) < self.passes_wanted:
            return False
        kept = sum(each.samples[-1].level - each.samples[0].level for each in by_process.values())
        has_lasted = self._last_heard[key] - self._first_heard[key] >= PATIENCE_SECONDS
        return not self._is_patient or has_lasted or kept >= PATIENCE_BYTES
