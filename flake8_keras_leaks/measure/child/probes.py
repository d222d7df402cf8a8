"""What `confirm`'s probes call. It feeds the attributor, and stops a program with enough passes."""

from __future__ import annotations

import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from . import graphs
from .attribution import Attributor, MeasuredRegion, RegionRun, Usage
from .readings import Reader, after_return


class ProbeContext(AbstractContextManager):  # type: ignore[type-arg]
    """Calls `leave` at the end of a `with` block, and notes whether an exception ended the pass.

    Unlike `contextmanager`, it leaves no frame in a traceback and holds on to none.
    """

    def __init__(self, leave: Callable[[], None], pass_of: MeasuredRegion | None = None) -> None:
        self._leave = leave
        self._pass_of = pass_of

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._pass_of:
            self._pass_of.raised = kind not in (None, GeneratorExit)
        self._leave()


class Probes:
    def __init__(
        self, plan: dict[str, Any], report: Callable[[dict[str, Any]], None], is_worker: bool
    ) -> None:
        self._plan = plan
        self._statements = plan["statements"]
        self._report = report
        self._reader = Reader()
        self.restart(is_worker)

    def restart(self, is_worker: bool = True) -> None:
        """Count passes from the start, as a forked worker must: it has a heap of its own."""
        self._is_worker = is_worker
        self._regions = [MeasuredRegion(*each) for each in enumerate(self._plan["regions"])]
        self._attributor = Attributor(self._read, self._report)
        self._lock = threading.RLock()  # A collection can close a generator that holds a probe.
        self._active = True
        self._ran_eagerly: set[int] = set()

    def stop(self) -> None:
        self._active = False

    def install(self) -> None:
        probes: dict[str, Callable[..., Any]] = {
            "loop": self._loop,
            "pass": self._pass,
            "function": self._function,
            "statement": self._statement,
            "each": self._each,
            "call": self._call,
        }
        for name, probe in probes.items():
            probe.__func__.autograph_info__ = None  # type: ignore[attr-defined]  # Do not convert.
            setattr(sys, f"keras_leaks_{name}", probe)

    def _loop(self, index: int) -> AbstractContextManager[None]:
        run = self._begin(index)
        return ProbeContext(lambda: self._end(run, ends_pass=False)) if run else nullcontext()

    def _pass(self, index: int) -> AbstractContextManager[None]:
        run = self._active and self._attributor.innermost_run(self._regions[index])
        return (
            ProbeContext(lambda: self._end(run, ends_run=False), run.region)
            if run
            else nullcontext()
        )

    def _function(self, index: int) -> AbstractContextManager[None]:
        run = self._begin(index)
        return (
            ProbeContext(lambda: self._end_after_return(run), run.region) if run else nullcontext()
        )

    def _statement(self, index: int) -> AbstractContextManager[None]:
        statement = self._statements[index]
        region = self._regions[statement["region"]]
        run = self._active and self._attributor.innermost_run(region)
        if not run:
            return nullcontext()
        run.hit.update(statement["hits"])
        previous = self._switch(run, statement["owner"])

        def leave() -> None:
            self._switch(run, previous)

        return ProbeContext(leave)

    def _call(self, index: int, body: Callable[[], Any]) -> Any:
        run = self._begin(index)
        try:
            return body()
        finally:
            if run:
                self._end(run)

    def _each(self, index: int, items: Any) -> Any:
        def passes(iterator: Iterator[Any]) -> Iterator[Any]:
            with self._loop(index):
                for item in iterator:
                    with self._pass(index):
                        yield item

        async def async_passes() -> AsyncIterator[Any]:
            with self._loop(index):
                async for item in items:
                    with self._pass(index):
                        yield item

        if graphs.building_graph() and hasattr(items, "element_spec"):
            return items  # AutoGraph turns map() over a Dataset into Dataset.map.
        if hasattr(items, "__aiter__") and not hasattr(items, "__iter__"):
            return async_passes()
        return passes(iter(items))

    def _begin(self, index: int) -> RegionRun | None:
        if not self._active:
            return None
        region = self._regions[index]
        if region.traced_only and not graphs.building_graph():
            if index not in self._ran_eagerly:
                self._ran_eagerly.add(index)
                self._report({"event": "eager", "region": index})
            return None
        with self._lock:
            return self._attributor.begin_run(region)

    def _switch(self, run: RegionRun, owner: int | None) -> int | None:
        if not self._is_current(run):
            return None
        with self._lock:
            return self._attributor.switch_owner(run, owner)

    def _end(self, run: RegionRun, ends_pass: bool = True, ends_run: bool = True) -> None:
        if not self._is_current(run):
            return
        with self._lock:
            if ends_pass:
                self._attributor.end_pass(run)
            if ends_run:
                self._attributor.end_run(run)
            if self._active and all(region.finished for region in self._regions):
                self._active = False
                if not self._is_worker:  # For a worker, the command stops the program.
                    self._report({"event": "stopping"})
                    os.kill(os.getpid(), signal.SIGTERM)

    def _is_current(self, run: RegionRun) -> bool:
        """Whether a run is still measured here. One that began before a fork is the parent's."""
        return self._active and run.region is self._regions[run.region.index]

    def _end_after_return(self, run: RegionRun) -> None:
        if run.region.finished and not run.outer:
            self._end(run)
        else:  # The function's frame is past the lambda and ProbeContext.__exit__.
            after_return(sys._getframe(3), lambda: self._end(run))

    def _read(self, kept: int | None) -> Usage:
        kept = self._reader.bytes_in_use() if kept is None else kept
        return Usage(kept, garbage=self._reader.garbage, **vars(graphs.counts))
