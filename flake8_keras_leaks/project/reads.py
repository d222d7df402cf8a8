"""Notes what an analysis reads from outside its own text, so that a stored result can be checked.

Every look at the disk or the environment is a *question*. A stored result still holds if each of
its questions has the same answer now. Ask for no more than is needed, such as the scripts that
have a word and not the text of them all, so that an edit outdates few results.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
Question = tuple[Any, ...]  # The name of a function, and its arguments.
# It holds questions, and a frozen set of the same sort for each cached result that was used.
Recording = set[Hashable]


class Reads:
    def __init__(self) -> None:
        self._recording: Recording = set()
        self._answering: dict[str, Callable[..., object]] = {}

    def question(self, function: F) -> F:
        """Wrap a function that looks at the outside. It is called once for the same arguments.

        Those are strings or tuples of them, and the last is a string. The `repr` of an answer must
        show all of it, and be the same in every process.
        """
        name = function.__qualname__

        @cache
        def answer(*arguments: Hashable) -> object:
            outer, self._recording = self._recording, set()  # The answer stands for its own reads.
            try:
                return function(*arguments)
            finally:
                self._recording = outer

        def ask(*arguments: Hashable) -> object:
            self._recording.add((name, *arguments))
            return answer(*arguments)

        self._answering[name] = answer
        return cast(F, ask)

    def cache(self, function: F) -> F:
        """Cache a function for several files. Each caller has read what the first one did.

        `functools.cache` would hide the questions from all but the first.
        """
        results: dict[Hashable, tuple[object, frozenset[Hashable] | None]] = {}

        def cached(*arguments: Hashable) -> object:
            if (found := results.get(arguments)) is None:
                with self.recording() as own:
                    found = results[arguments] = function(*arguments), frozenset(own) or None
                    own.clear()
            if found[1]:
                self._recording.add(found[1])
            return found[0]

        return cast(F, cached)

    @contextmanager
    def recording(self) -> Iterator[Recording]:
        """Yield what is read within. That counts for any recording around this one too."""
        outer = self._recording
        own = self._recording = set()
        try:
            yield own
        finally:
            self._recording = outer
            outer |= own

    def answer(self, question: Question) -> object:
        return self._answering[question[0]](*question[1:])


def questions_in(recording: Iterable[Hashable]) -> list[Question]:
    seen = set(recording)
    pending = list(seen)
    for each in pending:
        if isinstance(each, frozenset):
            pending += (new := each - seen)
            seen |= new
    return [each for each in pending if isinstance(each, tuple)]
