"""Says when a program has had the passes that `--passes` asks for."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.measure.child.instrument import TRACED
from flake8_keras_leaks.measure.child.meter import WARM_UP
from flake8_keras_leaks.measure.judging.join import LeakSite
from flake8_keras_leaks.measure.judging.samples import HOST, Samples, Series
from flake8_keras_leaks.measure.judging.trend import TOO_NOISY, trend_of

PATIENCE = 4  # A trend that is in doubt gets up to this many times the passes.


class WatchedRun(Samples):
    """Collects the samples of a running program. `chosen` are the sites to wait for, if any."""

    def __init__(
        self, passes: int | None, chosen: Sequence[LeakSite], max_growth: int | None
    ) -> None:
        super().__init__(max_growth)
        self.passes_wanted = passes and WARM_UP + passes
        self._chosen = chosen
        self._by_recency: dict[str, Series] = {}
        self._heard: list[str] = []  # The key of each sample.

    def note(self, event: dict[str, Any]) -> None:
        super().note(event)
        if key := event["event"] == "sample" and event["key"]:
            self._heard.append(key)
            self._by_recency.pop(key, None)
            self._by_recency[key] = self.processes[HOST][event["pid"]].series[key]

    def latest_first(self) -> list[Series]:
        return list(reversed(self._by_recency.values()))

    def has_enough(self) -> bool:
        """Whether the chosen sites, or else all regions that are still running, have their passes.

        With none chosen, every loaded region must also have been reached, as code that has not run
        yet may be the code that leaks.
        """
        if not self.passes_wanted:
            return False
        regions = self.by_region()
        finished = {key for key, each in regions.items() if self._is_finished(each)}
        if self._chosen:
            done = [self._by_recency[key] for key in finished]
            return all(self._is_measured(site, done) for site in self._chosen)
        latest = next(iter(self.latest_first()), None)
        if latest is None or latest.key not in finished:
            return False
        stack, since = latest.samples[-1].stack, self._heard[self._heard.index(latest.key) :]
        for key in regions.keys() - finished:
            if key in since or any(self._by_recency[key].contains(*frame) for frame in stack):
                return False
        return self.loaded <= regions.keys() | self.helpers

    def _is_measured(self, site: LeakSite, finished: Sequence[Series]) -> bool:
        if site.harm is Harm.CONSTANT and site.statement:  # One trace shows all that there is.
            return bool(self.reached.get(site.statement[:2]))
        keys = site.region, site.region._replace(kind=TRACED)
        return any(series.is_of(key) for series in finished for key in keys)

    def _is_finished(self, by_process: dict[int, Series]) -> bool:
        wanted = self.passes_wanted or 0
        series = max(by_process.values(), key=lambda each: each.passes)
        if series.passes < wanted:
            return self.one_pass_each(by_process) >= wanted
        is_patient = series.passes < PATIENCE * wanted
        return not (is_patient and trend_of(series.points(), self.budget).reason == TOO_NOISY)
