"""Each rule's page, in Markdown, from the rule's docstring, its samples and their figures."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator

from flake8_keras_leaks.pages import figures, samples
from flake8_keras_leaks.rules import all_rules

RELATIVE_LINK = re.compile(r"\[([^][]+)\]\([\w./-]+(?:#[\w-]+)?\)")
CURE, QUIET = "## The cure", "## What stays quiet"


def rule_page(code: str) -> str:
    rule = all_rules()[code]
    problem, cure, quiet = re.split(f"{CURE}|{QUIET}", rule.sections)
    blocks = [f"# {rule.code} {rule.name}", f"{rule.summary[0].upper()}{rule.summary[1:]}."]
    if not rule.on_by_default:
        blocks.append(f"This rule is off by default. Add `--extend-select={rule.code}` to run it.")
    example, diffs = [], []
    if found := samples.examples(rule.name):
        leaky, fixes = found[0].leaky, list(filter(_always_works, found[0].fixes))
        example = ["## Example", f"{leaky.title}:", f"```python\n{leaky.code}```"]
        example.append(_cost(leaky, fixes))
        diffs = ["### In the example"]
        diffs += [f"{fix.title}:\n\n{_diff(leaky.code, fix.code)}" for fix in fixes]
        if len(found) > 1 or fixes != found[0].fixes:
            folder = f"flake8_keras_leaks/rules/samples/{rule.name}"
            diffs.append(f"There are more examples in [`{folder}`](../../{folder}).")
    blocks += [problem, *example, CURE, cure, *diffs, QUIET, quiet]
    return "\n\n".join(map(str.strip, blocks)) + "\n"


def standalone_page(code: str) -> str:
    """Return a rule's page without its links, which lead nowhere outside the docs' folder."""
    return RELATIVE_LINK.sub(r"\1", rule_page(code))


def _always_works(fix: samples.Script) -> bool:
    is_measured = all(figures.is_measured(fix.name, version) for version in figures.versions())
    costs = figures.costs_of(fix.name)
    return is_measured and not any(figures.costly_on(fix.name, cost) for cost in costs)


def _cost(leaky: samples.Script, fixes: list[samples.Script]) -> str:
    """Return one line with the example's main cost, and with what its cures leave of that."""
    costs = figures.costs_of(leaky.name)
    cost = next((each for each in costs if figures.costly_on(leaky.name, each)), None)
    if cost is None or not fixes:
        return "Its cost has not been measured yet."
    if cost == "traces" and "seconds" in costs:  # A count of traces means little to a reader.
        cost = "seconds"
    before = ", ".join(
        f"{figures.amount(value, cost)} on {'' if index else 'TensorFlow '}{version}"
        for index, (version, value) in enumerate(_values(leaky, cost))
    )
    after = figures.amount(max(value for fix in fixes for _, value in _values(fix, cost)), cost)
    return (
        f"{figures.COSTS[cost]}, [measured](../maintainers/measurements.md#method) on a CPU: "
        f"{before}; cured, {after} at most."
    )


def _values(script: samples.Script, cost: str) -> Iterator[tuple[str, float]]:
    for version in figures.versions():
        if figure := figures.figure(script.name, version, cost):
            yield version, figure["value"]


def _diff(old: str, new: str) -> str:
    lines = list(difflib.unified_diff(old.splitlines(), new.splitlines(), n=1))[3:]
    shown = [" ..." if line.startswith("@@") else line.rstrip() for line in lines]
    return "\n".join(["```diff", *shown, "```"])
