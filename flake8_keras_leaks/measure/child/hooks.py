"""Wraps functions inside TensorFlow, Keras and JAX, which have no public hooks for their work.

If one of these internals is ever missing, the program still runs, and that count stays at zero.
"""

from __future__ import annotations

import functools
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack, suppress
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any


class Hooks(ExitStack):
    """Installs hooks in libraries as they are imported, and takes them out again when closed.

    A library is left for the program to import, as the program may set variables for it first.
    """

    def __init__(self) -> None:
        super().__init__()
        self._waiting: defaultdict[str, list[Callable[[Any], None]]] = defaultdict(list)
        sys.meta_path.insert(0, self)
        self.callback(sys.meta_path.remove, self)

    def on_import(self, module: str, action: Callable[[Any], None]) -> None:
        if module in sys.modules:
            _attempt(action, sys.modules[module])
        else:
            self._waiting[module].append(action)

    def after(self, hook_point: str, listener: Callable[..., None]) -> None:
        """Call `listener` with the result and arguments of each call of `module:function`."""
        module, _, path = hook_point.partition(":")
        *owners, name = path.split(".")

        def replace(module: Any) -> None:
            owner = functools.reduce(getattr, owners, module)
            original = getattr(owner, name)

            @functools.wraps(original)
            def hooked(*args: Any, **kwargs: Any) -> Any:
                result = original(*args, **kwargs)
                # Listeners read private attributes. Where those differ, the program must still run.
                with suppress(Exception):
                    listener(result, *args, **kwargs)
                return result

            setattr(owner, name, hooked)
            self.callback(setattr, owner, name, original)

        self.on_import(module, replace)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name in self._waiting else None
        if spec is None or spec.loader is None:
            return None
        exec_module = spec.loader.exec_module

        def exec_and_hook(module: Any) -> None:
            exec_module(module)
            for action in self._waiting.pop(name, ()):
                _attempt(action, module)

        spec.loader.exec_module = exec_and_hook
        return spec  # type: ignore[no-any-return]


def _attempt(action: Callable[[Any], None], module: Any) -> None:
    try:
        action(module)
    except AttributeError as error:
        print(f"keras-leaks: some of this version's work is not counted: {error}", file=sys.stderr)
