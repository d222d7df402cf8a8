"""Caches for a language server, where an edit changes the text of only one function.

In a batch run no text comes twice, and kept trees would only slow the garbage collector down.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

_are_edits_expected = False


def expect_edits() -> None:
    global _are_edits_expected
    _are_edits_expected = True


def kept_between_edits(function: F) -> F:
    """Cache a pure function, but only once a language server has called `expect_edits`."""
    cached = lru_cache(maxsize=1024)(function)
    return cast(F, lambda *arguments: (cached if _are_edits_expected else function)(*arguments))
