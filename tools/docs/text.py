"""The Markdown of each generated page."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from string import Template

from flake8_keras_leaks.confirm.child import meter
from flake8_keras_leaks.pages import Rule, all_rules, figures, rule_page, samples
from flake8_keras_leaks.settings import parse_version

from ..measure import PASSES, all_recorded
from ..proof.claims import Claim
from ..proof.experiments import TABLES, TURNING_POINTS

TEMPLATE = Path(__file__).with_name("measurements.md.in")
NOTICE = "<!-- Written by `python -m tools.write_docs`, from {}. -->\n"


def pages() -> dict[str, str]:
    """By path under docs/."""
    written = {
        "measurements.md": NOTICE.format(f"tools/docs/{TEMPLATE.name}") + _measurements(),
        "rules/README.md": NOTICE.format("the rules' docstrings") + _index(),
    }
    for rule in all_rules():
        source = f"flake8_keras_leaks/rules/{rule.name.replace('-', '_')}.py"
        written[f"rules/{rule.code}.md"] = NOTICE.format(source) + rule_page(rule.code)
    return written


def _index() -> str:
    rows = [
        f"| [{rule.code}]({rule.code}.md) | {rule.name} | {_summary(rule)} |"
        for rule in all_rules()
    ]
    intro = (
        "`keras-leaks rule CODE` shows the same pages in a terminal. "
        "[What keeps memory](../measurements.md) has all their figures side by side."
    )
    table = ["| Code | Name | Reported when |", "| --- | --- | --- |", *rows]
    return "\n".join(["# Rules", "", intro, "", *table, ""])


def _summary(rule: Rule) -> str:
    return rule.summary + ("" if rule.on_by_default else " (off by default)")


def _measurements() -> str:
    return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        {cost: figures.table(["Rule", figures.COSTS[cost]], _rows(cost)) for cost in figures.COSTS},
        **{name: _experiment_table(claims) for name, claims in TABLES.items()},
        environments=_environments(),
        legend=figures.LEGEND,
        newest=figures.versions()[0],
        passes=PASSES,
        warm_up=meter.WARM_UP,
        threshold=figures.amount(meter.THRESHOLD, "kept"),
        releases=_releases(),
    )


def _rows(cost: str) -> Iterator[list[str]]:
    for rule in all_rules():
        for pattern in samples.patterns(rule.name):
            if cost in figures.costs_of(pattern.leaky.name):
                leaky, *fixes = figures.pattern_rows(pattern, cost)
                yield [f"[{rule.code}](rules/{rule.code}.md)", *leaky]
                yield from (["", *row] for row in fixes)


def _experiment_table(claims: list[Claim]) -> str:
    """It shows the time if the experiments measure that, and else the memory."""
    cost = "seconds" if "seconds" in figures.costs_of(claims[0].script.name) else "kept"
    rows = ([claim.script.title, *figures.cells(claim.script.name, cost)] for claim in claims)
    return figures.table([figures.COSTS[cost]], rows)


def _releases() -> str:
    rows = [["TensorFlow", "Keras", *TURNING_POINTS.values()]]
    rows.append(["---"] * 2 + ["--:"] * len(TURNING_POINTS))
    recorded = all_recorded()
    for version in sorted(recorded, key=parse_version, reverse=True):
        environment, scripts = recorded[version]["environment"], recorded[version]["scripts"]
        kept = [figures.cell(scripts[name]["costs"]["kept"], "kept") for name in TURNING_POINTS]
        rows.append([environment["TensorFlow"], environment["Keras"], *kept])
    return figures.markdown_rows(rows)


def _environments() -> str:
    environments = [each["environment"] for each in figures.recorded().values()]
    rows = ([part, *(each[part] for each in environments)] for part in environments[0])
    return figures.table(["Measured on Linux, with"], rows)
