"""Runs the analysis and the rules on one module, with the room and the limits that they need."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from . import collector
from .analysis.entries import timelines
from .analysis.project import summary_of
from .analysis.sites import PastLimit
from .findings import Finding
from .reporting import Reporter
from .rules import DEFAULT_RULES, OPT_IN_RULES
from .rules.common import Context

T = TypeVar("T")

# libcst and the analysis both recurse, as deeply as the limits in sites.py and calls.py allow.
STACK_BYTES = 256 * 2**20
RECURSION_LIMIT = 100_000
_ONE_AT_A_TIME = threading.Lock()  # The caches, and the limits above, are the whole process's.


def check_module(
    context: Context, opt_in: tuple[str, ...], new_reporter: Callable[[], Reporter]
) -> list[Finding]:
    def check() -> list[Finding]:
        # Only pieces of the neighbours are parsed. Whether they are valid as a whole is worth its
        # cost only if a finding rests on them.
        while True:
            findings = _apply_rules(context, opt_in, new_reporter())
            if not findings or not context.project.drop_broken_neighbours():
                return findings

    return _on_a_deep_stack(check)


def _apply_rules(context: Context, opt_in: tuple[str, ...], reporter: Reporter) -> list[Finding]:
    rules = [*DEFAULT_RULES, *(rule for rule in OPT_IN_RULES if rule.CODE.startswith(opt_in))]
    try:
        for timeline in timelines(context.project, context.path, summary_of(context.source)):
            for rule in rules if timeline.places else ():
                for report in rule.check(timeline, context):
                    reporter.add(rule.CODE, report)
    except SyntaxError:
        return [reporter.not_analysed("libcst cannot read it")]
    except PastLimit as limit:
        return [reporter.not_analysed(str(limit))]
    except RecursionError:
        return [reporter.not_analysed("its code nests deeper than Python's recursion limit")]
    return reporter.findings()


def _on_a_deep_stack(work: Callable[[], T]) -> T:
    with (
        _ONE_AT_A_TIME,
        _roomy_interpreter(),
        collector.paused(),
        ThreadPoolExecutor(1) as executor,
    ):
        return executor.submit(_in_a_large_frame, work).result()


def _in_a_large_frame(work: Callable[[], T]) -> T:
    return work()


# CPython 3.11 and later map and unmap memory each time recursion crosses the end of a 16 KiB chunk
# of frames. A frame this large gets a chunk with room for all those below it.
_in_a_large_frame.__code__ = _in_a_large_frame.__code__.replace(co_stacksize=2**17)


@contextmanager
def _roomy_interpreter() -> Iterator[None]:
    limit, stack = sys.getrecursionlimit(), threading.stack_size(STACK_BYTES)
    sys.setrecursionlimit(RECURSION_LIMIT)
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)
        threading.stack_size(stack)
