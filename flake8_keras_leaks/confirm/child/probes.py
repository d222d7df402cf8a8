"""What instrumented code calls. It feeds the ledger, and stops the program when it has enough."""

from __future__ import annotations

import atexit
import gc
import json
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from types import FrameType
from typing import Any

from . import graphs, meter
from .ledger import Cost, Ledger, Run, Scope

HEAVY_IMPORT = 500  # Modules. After that many more, such as TensorFlow's, it pays to freeze again.


class Block(AbstractContextManager):  # type: ignore[type-arg]
    """Unlike `contextmanager`, it leaves no frame in a traceback and holds on to none."""

    def __init__(self, leave: Callable[[], None], pass_of: Scope | None = None) -> None:
        self._leave = leave
        self._pass_of = pass_of

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._pass_of:
            self._pass_of.raised = kind not in (None, GeneratorExit)
        self._leave()


class Probes:
    def __init__(self, plan: dict[str, Any]) -> None:
        self._events = open(plan["events"], "a", encoding="utf-8", buffering=1)  # noqa: SIM115
        self._scopes = [Scope(index, scope) for index, scope in enumerate(plan["scopes"])]
        self._statements = plan["statements"]
        self._ledger = Ledger(self._read, self._report)
        self._lock = threading.RLock()  # A collection can close a generator that holds a probe.
        self._active = True
        self._collecting = False
        self._garbage = 0
        self._modules_when_frozen = -HEAVY_IMPORT
        self._ran_eagerly: set[int] = set()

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
        signal.signal(signal.SIGTERM, self._exit)
        atexit.register(gc.unfreeze)  # So that the program's finalizers run.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._leave_fork_alone)
        self._report({"event": "start", "gauge": meter.GAUGE.name, "exact": meter.GAUGE.exact})

    def _loop(self, index: int) -> AbstractContextManager[None]:
        run = self._begin(index)
        return Block(lambda: self._end(run, ends_pass=False)) if run else nullcontext()

    def _pass(self, index: int) -> AbstractContextManager[None]:
        run = self._active and self._ledger.innermost_run(self._scopes[index])
        return Block(lambda: self._end(run, ends_run=False), run.scope) if run else nullcontext()

    def _function(self, index: int) -> AbstractContextManager[None]:
        run = self._begin(index)
        return Block(lambda: self._end_after_return(run), run.scope) if run else nullcontext()

    def _statement(self, index: int) -> AbstractContextManager[None]:
        statement = self._statements[index]
        scope = self._scopes[statement["scope"]]
        run = self._active and self._ledger.innermost_run(scope)
        if not run:
            return nullcontext()
        scope.hit.update(statement["hits"])
        previous = self._switch(run, statement["owner"])

        def leave() -> None:
            self._switch(run, previous)

        return Block(leave)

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

    def _begin(self, index: int) -> Run | None:
        if not self._active:
            return None
        scope = self._scopes[index]
        if scope.traced_only and not graphs.building_graph():
            if index not in self._ran_eagerly:
                self._ran_eagerly.add(index)
                self._report({"event": "eager", "scope": index})
            return None
        with self._lock:
            return self._ledger.begin_run(scope)

    def _switch(self, run: Run, owner: int | None) -> int | None:
        if not self._active:
            return None
        with self._lock:
            return self._ledger.switch_owner(run, owner)

    def _end(self, run: Run, ends_pass: bool = True, ends_run: bool = True) -> None:
        if not self._active:
            return
        with self._lock:
            if ends_pass:
                self._ledger.end_pass(run)
            if ends_run:
                self._ledger.end_run(run)
            if self._active and all(scope.finished for scope in self._scopes):
                self._active = False
                self._report({"event": "enough"})
                os.kill(os.getpid(), signal.SIGTERM)

    def _end_after_return(self, run: Run) -> None:
        """A function's variables live until it returns, so wait for the next call or return."""
        if sys.getprofile() or (run.scope.finished and not run.outer):
            self._end(run)
            return
        function = id(sys._getframe(3))  # Past the lambda and Block.__exit__.
        returned = False

        def watch(frame: FrameType, event: str, _: object) -> None:
            nonlocal returned
            if returned:
                sys.setprofile(None)
                self._end(run)
            returned = event == "return" and id(frame) == function

        sys.setprofile(watch)

    def _read(self, kept: int | None) -> Cost:
        if kept is None:
            kept = meter.GAUGE.read() if self._collecting else self._collect()
        return Cost(kept, garbage=self._garbage, **vars(graphs.counts))

    def _collect(self) -> int:
        self._collecting = True
        try:
            if len(sys.modules) >= self._modules_when_frozen + HEAVY_IMPORT:
                self._modules_when_frozen = len(sys.modules)
                meter.freeze()
            before, after = meter.GAUGE.read(), meter.bytes_in_use()
            self._garbage += max(before - after, 0)
            return after
        finally:
            self._collecting = False

    def _report(self, event: dict[str, Any]) -> None:
        self._events.write(json.dumps(event) + "\n")

    def _exit(self, number: int, frame: FrameType | None) -> None:
        """End as `sys.exit` does, so that `finally` blocks and context managers clean up."""
        self._active = False
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The parent sends one too.
        raise SystemExit(128 + number)

    def _leave_fork_alone(self) -> None:
        self._active = False
        if signal.getsignal(signal.SIGTERM) == self._exit:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
