"""What `confirm`'s probes have reported so far."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from flake8_keras_leaks.measure.child.attribution import Usage
from flake8_keras_leaks.measure.confirm.plan import Plan
from flake8_keras_leaks.measure.events import EventLog


class Pass(NamedTuple):
    usage: Usage
    hit: list[int]  # The sites that ran.
    by_owner: dict[int, Usage]
    split: bool  # Whether the memory in `by_owner` was measured.
    mixed: list[int]  # Other regions whose growth may be in `usage`.
    raised: bool  # Whether an exception ended it.
    threads: int  # That were running the region.


class Recording(EventLog):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.ran_eagerly: set[int] = set()
        self._plan = plan
        self._passes: defaultdict[int, dict[int, list[Pass]]] = defaultdict(dict)  # By region, pid.
        self._finished: set[int] = set()
        self._hits: defaultdict[int, Counter[int]] = defaultdict(Counter)  # By site and process.

    def passes(self, region: int) -> list[list[Pass]]:
        """Return a region's recorded passes, in one list for each process."""
        return list(self._passes[region].values())

    def hits(self, site: int) -> int:
        return max([self.processes_for_one_pass(site), *self._hits[site].values()])

    def processes_for_one_pass(self, site: int) -> int:
        return self.one_pass_each(self._hits[site])

    def has_enough(self) -> bool:
        plan = self._plan
        return bool(plan.sites) and all(
            plan.region_of[site] in self._finished
            or self.processes_for_one_pass(site) >= plan.passes_wanted(site)
            for site in plan.sites
        )

    def note(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "eager":
                self.ran_eagerly.add(event["region"])
            case "pass":
                region, pid = event["region"], event["pid"]
                by_owner = {owner: Usage(*usage) for owner, usage in event["by_owner"]}
                for site in event["hit"]:
                    self._hits[site][pid] += 1
                names = "hit", "split", "mixed", "raised", "threads"
                fields = {name: event[name] for name in names}
                one_pass = Pass(Usage(*event["usage"]), by_owner=by_owner, **fields)
                self._passes[region].setdefault(pid, []).append(one_pass)
                if event["finished"]:
                    self._finished.add(region)
            case _:
                super().note(event)
