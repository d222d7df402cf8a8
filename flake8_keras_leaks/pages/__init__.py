"""Each rule's page, in Markdown, from the rule's docstring, its samples and their figures."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator

from flake8_keras_leaks.pages import cures, figures, samples
from flake8_keras_leaks.rules import all_rules

RELATIVE_LINK = re.compile(r"\[([^][]+)\]\([\w./-]+\.md(?:#[\w-]+)?\)")
AFTER_SAMPLES = "## What stays quiet"


def rule_page(code: str) -> str:
    rule = all_rules()[code]
    before, heading, after = rule.sections.partition(AFTER_SAMPLES)
    blocks = [f"# {rule.code} {rule.name}", f"{rule.summary[0].upper()}{rule.summary[1:]}."]
    if not rule.on_by_default:
        blocks.append(f"This rule is off by default. Add `--extend-select={rule.code}` to run it.")
    blocks.append(before.strip())
    if rule.patterns:
        blocks += ["## What frees it", cures.table(rule.patterns)]
    blocks += [*_examples(samples.examples(rule.name)), heading + after]
    return "\n\n".join(filter(None, blocks)) + "\n"


def standalone_page(code: str) -> str:
    """Return a rule's page without its links, which lead nowhere outside the docs' folder."""
    return RELATIVE_LINK.sub(r"\1", rule_page(code))


def _examples(examples: list[samples.Example]) -> Iterator[str]:
    if not examples:
        return
    yield "## What it costs"
    tables = [
        figures.table([figures.COSTS[cost]], figures.example_rows(example, cost))
        for example in examples
        for cost in figures.costs_of(example.leaky.name)
    ]
    yield from tables
    yield (
        f"These are the examples below, run on a CPU. {figures.LEGEND} "
        "[What keeps memory](../measurements.md) has the method and the causes."
        if tables
        else "That has not been measured yet."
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
        if figures.cannot_run(fix.name, version) or (left and left == costs):
            yield f"**This does not work on TensorFlow {version}.**"
        elif left:
            yield f"**On TensorFlow {version} this removes only a part of the cost.**"
        elif not figures.is_measured(fix.name, version):
            yield f"This has not been measured on TensorFlow {version}."


def _diff(old: str, new: str) -> str:
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=1))[3:]
    shown = [" ..." if line.startswith("@@") else line.rstrip() for line in lines]
    return "\n".join(["```diff", *shown, "```"])
