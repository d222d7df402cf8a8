"""The registry of rules. Each module in this folder is one rule, and is found by itself.

A module's name is the rule's name, and its docstring is the summary and the text of its page.
"""

from __future__ import annotations

import importlib
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING

from flake8_keras_leaks.findings import Harm, is_run

if TYPE_CHECKING:
    from flake8_keras_leaks.analysis.interpreter.timeline import Timeline
    from flake8_keras_leaks.analysis.prefilter.starts import Suspect
    from flake8_keras_leaks.rules.helpers.context import Context
    from flake8_keras_leaks.rules.helpers.report import Report

    Check = Callable[[Timeline, Context], Iterator[Report]]


@dataclass(frozen=True)
class Rule:
    """What a rule's module says. Each field from `code` on is a name there, in capitals."""

    name: str
    summary: str
    sections: str  # The rest of the docstring.
    check: Check | None  # None for a rule that does not look at a timeline.
    code: str
    suspects: Sequence[Suspect] = ()  # For the prefilter. Other code has no finding.
    harm: Harm = Harm.MEMORY  # What `confirm` measures.
    # Of two reports of one family on one loop the first stands, so a special case runs first.
    is_special_case: bool = False

    @property
    def on_by_default(self) -> bool:
        return is_run(self.code, ())


@cache
def all_rules() -> dict[str, Rule]:
    """Return the rules by their codes, in order."""
    names = (each.name for each in pkgutil.iter_modules(__path__) if not each.ispkg)
    found: dict[str, Rule] = {}
    for rule in (_rule(importlib.import_module(f"{__name__}.{name}")) for name in names):
        if (other := found.setdefault(rule.code, rule)) is not rule:
            raise ValueError(f"{other.name} and {rule.name} both have the code {rule.code}")
    return dict(sorted(found.items()))


def selected(opt_in: Sequence[str]) -> list[Rule]:
    """Return the default rules and those that these prefixes turn on, in the order to run them."""
    rules = (each for each in all_rules().values() if each.check and is_run(each.code, opt_in))
    return sorted(rules, key=lambda each: not each.is_special_case)


def _rule(module: ModuleType) -> Rule:
    summary, _, sections = (module.__doc__ or "").partition("\n\n")
    name = module.__name__.rpartition(".")[2].replace("_", "-")
    keys = ("CODE", "SUSPECTS", "HARM", "IS_SPECIAL_CASE")
    values = {key.lower(): getattr(module, key) for key in keys if hasattr(module, key)}
    check = getattr(module, "check", None)
    return Rule(name, summary.removesuffix("."), sections.strip(), check, **values)
