"""`isolated`: the side of a call that stays in the caller's process."""

from __future__ import annotations

import functools
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TypeVar, cast

from . import library_state, module_state, pickling, randomness, worker

_Function = TypeVar("_Function", bound="Callable[..., Any]")

_lock = threading.Lock()
_running: list[_Call] = []  # In all threads.


def isolated(function: _Function) -> _Function:
    """Make each call of a function run in a fresh process, which takes its memory with it.

    The function, the variables that it uses, its arguments and its result are copied with
    cloudpickle, so it may be a closure or come from a notebook. It sees the globals of the
    project's modules, the seeds and Keras's settings as the caller has set them. Only the result
    and the state of random generators come back.

    An exception is raised again here, with the worker's traceback as its cause. If the worker
    is killed, `concurrent.futures.process.BrokenProcessPool` is raised.
    """

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        library_state.refuse_what_cannot_be_copied([*args, *kwargs.values()])
        with _Call() as running:
            result = running.run(functools.partial(function, *args, **kwargs))
        if names := ", ".join(f"`{name}`" for name in running.grown):
            message = f"what an isolated function added to {names} is lost; return it instead"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        return result

    return cast(_Function, call)


class _Call:
    def __init__(self) -> None:
        self._generators: list[Any] = []  # Those that the worker has a copy of.
        self._has_global_generators = False
        self.grown: list[str] = []  # The containers whose copies the function has added to.

    def __enter__(self) -> _Call:
        with _lock:
            # Calls that overlap would all draw the same numbers, so the later ones draw new ones.
            self._has_global_generators = not any(each._has_global_generators for each in _running)
            _running.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        with _lock:
            _running.remove(self)

    def run(self, function: Callable[[], Any]) -> Any:
        from multiprocessing import Pipe

        from loky import ProcessPoolExecutor

        # Pickling here, and not in loky's thread, gives an error that names what cannot be copied.
        task = self._pickled(function)
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()  # What was printed before the call comes before what the worker prints.
        (lifeline, callers_end), (requests, workers_end) = Pipe(duplex=False), Pipe()
        with lifeline, callers_end, requests, workers_end:
            ends = lifeline, workers_end
            executor = ProcessPoolExecutor(1, initializer=worker.start, initargs=ends)
            future = None
            try:
                with _children_allowed():
                    future = executor.submit(worker.run, task, module_state.project_modules())
                workers_end.close()
                with suppress(EOFError, ConnectionError):  # The future tells how the worker ended.
                    while not future.done() or requests.poll():
                        if requests.poll(0.1):
                            self._answer(requests)
                return pickling.loads(future.result())
            finally:
                executor.shutdown(kill_workers=future is None or not future.done())

    def _answer(self, requests: Any) -> None:
        """Handle one message from the worker.

        The worker asks for the state of what it has imported, and at last tells its own.
        """
        message = pickling.loads(requests.recv_bytes())
        if isinstance(message, worker.Aftermath):
            library_state.write(message.settings if self._has_global_generators else {})
            for generator, state in zip(self._generators, message.generators):
                randomness.set_state(generator, state)
            self.grown = message.grown
            return
        keys = message.settings
        if not self._has_global_generators:
            keys = keys - library_state.RANDOM - library_state.GENERATOR_OBJECTS
        changes = module_state.changes(message.modules, message.variables)
        requests.send_bytes(self._pickled((changes, library_state.read(keys))))

    def _pickled(self, value: object) -> bytes:
        met: list[Any] = []
        data = pickling.dumps(value, met)
        with _lock:
            others = {
                id(each) for call in _running if call is not self for each in call._generators
            }
            self._generators += met
        for each in met:
            if id(each) in others:
                raise RuntimeError(
                    f"two isolated calls at once would draw the same numbers from {each!r}: "
                    "pass each call a generator of its own"
                )
        return data


@contextmanager
def _children_allowed() -> Iterator[None]:
    """Let this process start children within the block, even if it is a pool's worker.

    A pool's worker may not start a process, lest that outlive it. Ours has a lifeline.
    """
    from multiprocessing import current_process

    with _lock:
        settings = current_process()._config  # type: ignore[attr-defined]
        is_daemon = settings.get("daemon", False)
        settings["daemon"] = False
        try:
            yield
        finally:
            settings["daemon"] = is_daemon
