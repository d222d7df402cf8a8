"""What `confirm`'s probes have reported so far."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from flake8_keras_leaks.measure.child.ledger import Cost
from flake8_keras_leaks.measure.confirm.plan import Plan
from flake8_keras_leaks.measure.events import EventLog


class Pass(NamedTuple):
    cost: Cost
    hit: list[int]  # The sites that ran.
    by_owner: dict[int, Cost]
    split: bool  # Whether the memory in `by_owner` was measured.
    mixed: list[int]  # Other scopes whose growth may be in `cost`.
    raised: bool  # Whether an exception ended it.
    threads: int  # That were running the scope.


class Recording(EventLog):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.ran_eagerly: set[int] = set()
        self._plan = plan
        self._passes: defaultdict[int, dict[int, list[Pass]]] = defaultdict(dict)  # By scope, pid.
        self._finished: set[int] = set()
        self._hits: defaultdict[int, Counter[int]] = defaultdict(Counter)  # By site and process.

    def passes(self, scope: int) -> list[list[Pass]]:
        """Those of each process."""
        return list(self._passes[scope].values())

    def hits(self, site: int) -> int:
        return max([self.processes_for_one_pass(site), *self._hits[site].values()])

    def processes_for_one_pass(self, site: int) -> int:
        return self.one_pass_each(self._hits[site])

    def has_enough(self) -> bool:
        plan = self._plan
        return bool(plan.sites) and all(
            plan.scope_of[site] in self._finished
            or self.processes_for_one_pass(site) >= plan.passes_wanted(site)
            for site in plan.sites
        )

    def note(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "eager":
                self.ran_eagerly.add(event["scope"])
            case "pass":
                scope, pid = event["scope"], event["pid"]
                by_owner = {owner: Cost(*cost) for owner, cost in event["by_owner"]}
                for site in event["hit"]:
                    self._hits[site][pid] += 1
                names = "hit", "split", "mixed", "raised", "threads"
                fields = {name: event[name] for name in names}
                one_pass = Pass(Cost(*event["cost"]), by_owner=by_owner, **fields)
                self._passes[scope].setdefault(pid, []).append(one_pass)
                if event["finished"]:
                    self._finished.add(scope)
            case _:
                super().note(event)
