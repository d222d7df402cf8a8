"""Notices results that an isolated function stores in its copy of the caller's lists and dicts.

Copying them back could bring a model with them, and an error would stop a program that only fills
a cache. So the caller is told of them.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any


def follow(call: functools.partial[Any], modules: Iterable[str]) -> Callable[[], list[str]]:
    """Return a function that names the containers in a call's reach that have grown since now."""
    containers = [
        (name, value, len(value))
        for name, value in _variables(call, modules)
        if isinstance(value, (list, dict, set)) and "__" not in name
    ]
    return lambda: sorted({name for name, value, length in containers if len(value) > length})


def _variables(call: functools.partial[Any], modules: Iterable[str]) -> Iterator[tuple[str, Any]]:
    for module in sys.modules.keys() & modules:
        yield from ((f"{module}.{name}", each) for name, each in vars(sys.modules[module]).items())
    yield from call.keywords.items()
    function: Any = call.func
    if code := getattr(function, "__code__", None):
        yield from zip(code.co_varnames[: code.co_argcount], call.args)
        yield from function.__globals__.items()
        for name, cell in zip(code.co_freevars, function.__closure__ or ()):
            with suppress(ValueError):  # The variable is not set yet.
                yield name, cell.cell_contents
