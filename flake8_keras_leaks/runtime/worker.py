"""The side of an isolated call that runs in the new process."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from . import left_behind, library_state, module_state, pickling, randomness

_caller: Any = None  # The connection on which the caller answers requests for its state.


class Request(NamedTuple):
    """Lists what the worker has imported since its last request."""

    modules: set[str]
    variables: dict[module_state.Path, module_state.Summary]
    settings: set[tuple[str, str]]


class Aftermath(NamedTuple):
    """Holds the random state that the function has left, and the containers that it added to."""

    settings: dict[tuple[str, str], Any]
    generators: list[Any]
    grown: list[str]


def start(lifeline: Any, caller: Any) -> None:
    """Keep the connection to the caller, and make this process exit when the caller does.

    Nothing is ever sent on the lifeline. It ends when the caller does, even by SIGKILL.
    """
    global _caller
    _caller = caller

    def exit_with_caller() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    threading.Thread(target=exit_with_caller, daemon=True).start()


def run(task: bytes, modules: set[str]) -> bytes:
    """Return the pickled result of a pickled call. `modules` are the project's."""
    state = _CallersState(modules)
    sys.meta_path.insert(0, state)
    try:
        with state.catching_up():
            function = pickling.loads(task, state.generators)
        randomness.refuse_restarted_sequences()
        grown = left_behind.follow(function, modules)
        try:
            result = function()
        finally:
            # After an error too, or a search that goes on would draw the same numbers again.
            drawn = [randomness.get_state(each) for each in state.generators]
            settings = library_state.read(library_state.RANDOM)
            _caller.send_bytes(pickling.dumps(Aftermath(settings, drawn, grown())))
            sys.meta_path.remove(state)
        return pickling.dumps(result)
    except Exception as error:
        try:
            pickling.loads(pickling.dumps(error))
        except Exception:  # It cannot travel, but its text and its traceback can.
            raise RuntimeError(f"{type(error).__name__}: {error}") from error
        raise
    finally:
        _caller.close()


class _CallersState:
    """Gives each module the caller's state once it has been imported, as an import hook."""

    def __init__(self, modules: set[str]) -> None:
        self.generators: list[Any] = []  # The copies of the caller's, in the caller's order.
        self._modules = modules
        self._done: set[Any] = set()  # Modules, and the keys of settings.
        self._depth = 0
        self._process = os.getpid()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self._modules and name not in library_state.PACKAGES:
            return None
        others = [each for each in sys.meta_path if not isinstance(each, _CallersState)]
        spec: Any = next(filter(None, (each.find_spec(name, path) for each in others)), None)
        # A process that the function has forked must not use the connection.
        if spec and spec.has_location and os.getpid() == self._process:
            spec.loader.exec_module = self.catching_up()(spec.loader.exec_module)
        return spec

    @contextmanager
    def catching_up(self) -> Iterator[None]:
        """Fetch and apply the caller's state for whatever the block has imported.

        Only the outermost import catches up, since a value may need a half-imported module.
        """
        # The caller has run these modules already, so their seeding must not count twice.
        settings = {} if self._depth else library_state.read(self._done)
        self._depth += 1
        try:
            yield
            while self._depth == 1 and (new := self._request()):
                module_state.apply(new[0])
                settings.update(new[1])
            library_state.write(settings)
        finally:
            self._depth -= 1

    def _request(self) -> Any:
        modules = (self._modules & sys.modules.keys()) - self._done
        keys = library_state.loaded() - self._done
        if not modules and not keys:
            return None
        self._done |= modules | keys
        _caller.send_bytes(pickling.dumps(Request(modules, module_state.summarise(modules), keys)))
        answer = _caller.recv_bytes()
        try:
            return pickling.loads(answer, self.generators)
        except Exception as error:
            names = ", ".join(sorted(modules)) or "the libraries"
            raise TypeError(
                f"a global of {names} cannot be copied to an isolated function"
            ) from error
