"""What the child has reported so far. It writes one JSON object to a line, as things happen."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from typing import Any, NamedTuple

from flake8_keras_leaks.confirm.child.ledger import Cost


class Pass(NamedTuple):
    cost: Cost
    hit: list[int]  # The sites that ran.
    by_owner: dict[int, Cost]
    split: bool  # Whether the memory in `by_owner` was measured.
    mixed: list[int]  # Other scopes whose growth may be in `cost`.
    raised: bool  # Whether an exception ended it.


class Recording:
    def __init__(self) -> None:
        self.passes: defaultdict[int, list[Pass]] = defaultdict(list)  # By scope.
        self.hits: Counter[int] = Counter()  # By site.
        self.ran_eagerly: set[int] = set()
        self.coarse_gauge: str | None = None
        self.has_enough = False
        self._unfinished_line = ""

    def feed(self, text: str) -> None:
        *lines, self._unfinished_line = (self._unfinished_line + text).split("\n")
        for line in lines:
            self._note(json.loads(line))

    def _note(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "start":
                self.coarse_gauge = None if event["exact"] else event["gauge"]
            case "eager":
                self.ran_eagerly.add(event["scope"])
            case "enough":
                self.has_enough = True
            case "pass":
                by_owner = {owner: Cost(*cost) for owner, cost in event["by_owner"]}
                self.hits.update(event["hit"])
                fields = {name: event[name] for name in ("hit", "split", "mixed", "raised")}
                one_pass = Pass(Cost(*event["cost"]), by_owner=by_owner, **fields)
                self.passes[event["scope"]].append(one_pass)
