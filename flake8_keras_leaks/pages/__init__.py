"""Each rule's page, in Markdown, from the rule's docstring, its samples and their figures."""

from __future__ import annotations

import ast
import difflib
import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from flake8_keras_leaks.findings import is_run
from flake8_keras_leaks.pages import cures, figures, samples

HEADLINE = re.compile(r"(KLK\d{3}) ([a-z-]+): (.+?)\.?\n\n(.+)", re.DOTALL)
RELATIVE_LINK = re.compile(r"\[([^][]+)\]\([\w./-]+\.md(?:#[\w-]+)?\)")
AFTER_SAMPLES = "## What stays quiet"


class Rule(NamedTuple):
    code: str
    name: str
    summary: str
    sections: str  # The rest of the docstring.

    @property
    def on_by_default(self) -> bool:
        return is_run(self.code, ())


@cache
def all_rules() -> tuple[Rule, ...]:
    """In order of code. The files are read and not imported, as that would load libcst."""
    rules = []
    for path in samples.FOLDER.parent.glob("*.py"):
        if match := HEADLINE.fullmatch(ast.get_docstring(ast.parse(path.read_bytes())) or ""):
            code, name, summary, sections = match.groups()
            rules.append(Rule(code, name, " ".join(summary.split()), sections))
    return tuple(sorted(rules))


def rule_page(code: str) -> str:
    rule = {rule.code: rule for rule in all_rules()}[code]
    before, heading, after = rule.sections.partition(AFTER_SAMPLES)
    blocks = [f"# {rule.code} {rule.name}", f"{rule.summary[0].upper()}{rule.summary[1:]}."]
    if not rule.on_by_default:
        blocks.append(f"This rule is off by default. Add `--extend-select={rule.code}` to run it.")
    blocks.append(before.strip())
    if examples := cures.BY_CODE.get(code):
        blocks += ["## What frees it", cures.table(examples)]
    blocks += [*_examples(samples.examples(rule.name)), heading + after]
    return "\n\n".join(filter(None, blocks)) + "\n"


def standalone_page(code: str) -> str:
    """Return a rule's page without its links, which lead nowhere outside the docs' folder."""
    return RELATIVE_LINK.sub(r"\1", rule_page(code))


def _examples(examples: list[samples.Example]) -> Iterator[str]:
    if not examples:
        return
    yield "## What it costs"
    for example in examples:
        for cost in figures.costs_of(example.leaky.name):
            yield figures.table([figures.COSTS[cost]], figures.example_rows(example, cost))
    yield (
        f"These are the examples below, run on a CPU. {figures.LEGEND} "
        "[What keeps memory](../measurements.md) has the method and the causes."
    )
    for leaky, fixes in examples:
        yield f"## Example: {figures.lowered(leaky.title)}"
        yield f"```python\n{leaky.code}```"
        for fix in fixes:
            yield f"### Fix: {figures.lowered(fix.title)}"
            yield from _caveats(fix)
            yield _diff(leaky.code, fix.code)


def _caveats(fix: samples.Script) -> Iterator[str]:
    costs = figures.costs_of(fix.name)
    for version in figures.versions():
        left = [cost for cost in costs if version in figures.costly_on(fix.name, cost)]
        if left == costs or figures.figure(fix.name, version, costs[0]) is None:
            yield f"**This does not work on TensorFlow {version}.**"
        elif left:
            yield f"**On TensorFlow {version} this removes only a part of the cost.**"


def _diff(old: str, new: str) -> str:
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=1))[3:]
    shown = [" ..." if line.startswith("@@") else line.rstrip() for line in lines]
    return "\n".join(["```diff", *shown, "```"])
