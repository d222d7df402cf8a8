"""One file for each rule, which is found by itself. Its docstring is the start of its page."""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING, Protocol, cast

from flake8_keras_leaks.findings import is_run

if TYPE_CHECKING:
    from flake8_keras_leaks.analysis.interpreter.timeline import Timeline
    from flake8_keras_leaks.analysis.prefilter.starts import Suspect
    from flake8_keras_leaks.findings import Harm
    from flake8_keras_leaks.rules.helpers.context import Context
    from flake8_keras_leaks.rules.helpers.report import Report


class Rule(Protocol):
    CODE: str
    SUSPECTS: Sequence[Suspect]  # For the prefilter. Code that is none of these has no finding.
    HARM: Harm  # For `confirm`.

    def check(self, timeline: Timeline, context: Context) -> Iterator[Report]: ...


@cache
def all_rules() -> dict[str, Rule]:
    """By code, in the order in which they run.

    Of two reports of one family on one loop, the first stands. So a rule that is a special case of
    others says `IS_SPECIAL_CASE = True`, and runs before them.
    """
    names = (f"{__name__}.{each.name}" for each in pkgutil.iter_modules(__path__))
    modules = [each for each in map(importlib.import_module, names) if hasattr(each, "check")]
    modules.sort(key=lambda each: (not getattr(each, "IS_SPECIAL_CASE", False), each.CODE))
    return {each.CODE: cast(Rule, each) for each in modules}


def selected(opt_in: tuple[str, ...]) -> list[Rule]:
    """The default rules, and those of KLK9 that one of these prefixes turns on."""
    rules = all_rules().items()
    return [rule for code, rule in rules if is_run(code, opt_in)]
