"""Follows the memory that a notebook's cell keeps each time that it is run again."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

from flake8_keras_leaks.measure.child import holders, meter
from flake8_keras_leaks.measure.child.counters import Counters
from flake8_keras_leaks.measure.child.hooks import Hooks
from flake8_keras_leaks.measure.child.instrument import SCRIPT, RegionKey
from flake8_keras_leaks.measure.child.readings import Level, Reader
from flake8_keras_leaks.measure.child.weights import weigh
from flake8_keras_leaks.measure.in_process.tensor_pool import with_pooled_tensors
from flake8_keras_leaks.measure.judging import causes
from flake8_keras_leaks.measure.judging.measurement import Measurement
from flake8_keras_leaks.measure.judging.results import results_of
from flake8_keras_leaks.measure.judging.samples import Samples
from flake8_keras_leaks.measure.judging.trend import GROWS

KEY = str(RegionKey(SCRIPT, 0, 0, 0, "this cell"))
BUDGET = 256 * 1024  # For each run. The kernel itself keeps the texts and outputs of every run.
# TensorFlow keeps half a MiB for each new compilation of a cell that fits a small model, and
# nothing frees it. So growth without a known cause has to be large to be worth a warning.
WITHOUT_A_CURE = 8 * 1024 * 1024
MOST_RUNS = 30  # A cell that has not grown by then is left in peace.


class State(NamedTuple):
    level: Level
    counts: Counter[str]  # By kind.
    extents: dict[str, int]  # Of containers, by path. To hold them would keep them alive.


class FollowedCell:
    def __init__(self) -> None:
        self.runs = 0
        self.is_settled = False
        self.samples = Samples(BUDGET)
        self.kept = Level()
        self.after: State | None = None  # As of its latest run.


class Reruns:
    """Call `before` and `after` around each run of a cell. A cell's first run costs nothing."""

    def __init__(self, namespace: dict[str, object], hooks: Hooks) -> None:
        self._namespace = namespace
        self._reader = Reader(with_pooled_tensors(meter.gauge_of_this_process()))
        self._counters = Counters(lambda _: False)  # An edited cell's lines differ between runs.
        self._counters.listen(hooks)
        self._cells: dict[Hashable, FollowedCell] = {}
        self._running: tuple[FollowedCell, State] | None = None

    def before(self, identity: Hashable) -> None:
        cell = self._cells.get(identity) or self._cells.setdefault(identity, FollowedCell())
        cell.runs += 1
        if cell.runs == 1:
            self._note(cell, Counter(), None)
        elif cell.runs <= MOST_RUNS and not cell.is_settled:
            self._running = cell, self._state()

    def after(self) -> Measurement | None:
        """Return the leak of the cell that has run, the first time that it is shown to have one."""
        if not self._running:
            return None
        (cell, before), self._running = self._running, None
        after = self._state()
        # What other cells add in between is theirs, but what they free may be this one's.
        earlier = cell.after or before
        kept = Level(
            *map(min, after.level.plus(before.level, -1), after.level.plus(earlier.level, -1))
        )
        made = (after.counts - before.counts) & (after.counts - earlier.counts)
        cell.kept, cell.after = cell.kept.plus(kept), after._replace(extents={})
        containers = [
            {"path": path, "added": added, "stack": (), **weigh(value, added)._asdict()}
            for path, value in holders.walk(self._variables())
            if path in before.extents
            and (added := after.extents.get(path, 0) - before.extents[path]) > 0
        ]
        self._note(cell, made, {"passes": 1, "kept": kept, "containers": containers, "lines": []})
        leaks = [each for each in results_of(cell.samples) if each.verdict == GROWS]
        size = sum(each.size for each in leaks)
        curable = [each for each in leaks if each.cause is not causes.UNKNOWN]
        cell.is_settled = bool(curable) or size >= WITHOUT_A_CURE
        if not cell.is_settled:
            return None
        leak = (curable or leaks)[0]
        return leak._replace(growth=leak.growth.scaled_to(size))

    def _variables(self) -> holders.Variables:
        named = self._namespace.copy().items()
        return [(name, value) for name, value in named if holders.is_users(name)]

    def _state(self) -> State:
        level = self._reader.collected()
        counts = Counter({kind: count for (kind, _), count in self._counters.counts.copy().items()})
        extents = ((path, holders.extent(value)) for path, value in holders.walk(self._variables()))
        return State(level, counts, {path: size for path, size in extents if size is not None})

    def _note(self, cell: FollowedCell, made: Counter[str], inspected: object) -> None:
        examples = {kind: text for (kind, _), text in self._counters.examples.copy().items()}
        cell.samples.note(
            {
                "event": "sample",
                "pid": 0,
                "key": KEY,
                "path": "",
                "function": "",
                "level": cell.kept,
                "garbage": Level(),
                "mapped": 0,
                "stack": (),
                "counter_changes": [
                    (kind, (), count, examples[kind]) for kind, count in made.items()
                ],
                "passes": {KEY: cell.runs},
                "totals": vars(self._counters.totals),
                "taping": False,
                "inspected": inspected,
            }
        )
