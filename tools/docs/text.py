"""The Markdown of each generated page."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from string import Template
from typing import Any

from flake8_keras_leaks.knowledge.costs import OLDEST_WITH_RELEASE
from flake8_keras_leaks.knowledge.targets import parse_version
from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.judging import trend
from flake8_keras_leaks.pages import figures, rule_page, samples
from flake8_keras_leaks.rules import Rule, all_rules

from ..measure import PASSES, recorded_backends, recorded_releases, recorded_with_tf_keras
from ..proof.backends import BACKEND_CLAIMS
from ..proof.claims import Claim
from ..proof.cure import CURE_TABLES, released_examples
from ..proof.experiments import TABLES, TURNING_POINTS
from ..proof.table import ON_TENSORFLOW, table_scripts
from . import cures, tables

INDEX = Path(__file__).with_name("rules.md.in")
TEMPLATE = Path(__file__).with_name("measurements.md.in")
MEASUREMENTS = "maintainers/measurements.md"
NOTICE = "<!-- Written by `python -m tools.write_docs`, from {}. -->\n"


def pages() -> dict[str, str]:
    """Return the pages by their paths under docs/."""
    written = {
        MEASUREMENTS: NOTICE.format(f"tools/docs/{TEMPLATE.name}") + _measurements(),
        "rules/README.md": NOTICE.format(f"tools/docs/{INDEX.name}") + _index(),
    }
    for rule in all_rules().values():
        source = f"flake8_keras_leaks/rules/{rule.name.replace('-', '_')}.py"
        written[f"rules/{rule.code}.md"] = NOTICE.format(source) + rule_page(rule.code)
    return written


def _index() -> str:
    rows = [
        f"| [{rule.code}]({rule.code}.md) | {rule.name} | {_summary(rule)} |"
        for rule in all_rules().values()
    ]
    template = Template(INDEX.read_text(encoding="utf-8"))
    return template.substitute(rules="\n".join(rows), cures=cures.table())


def _summary(rule: Rule) -> str:
    return rule.summary + ("" if rule.on_by_default else " (off by default)")


def _measurements() -> str:
    return Template(TEMPLATE.read_text(encoding="utf-8")).substitute(
        {cost: tables.table(["Rule", figures.COSTS[cost]], _rows(cost)) for cost in figures.COSTS},
        **{name: _experiment_table(claims) for name, claims in (TABLES | CURE_TABLES).items()},
        environments=_environments(),
        legend=tables.LEGEND,
        newest=figures.versions()[0],
        passes=PASSES,
        warm_up=meter.WARM_UP,
        threshold=figures.amount(meter.THRESHOLD, "kept"),
        releases=_releases(),
        backends=_backends(),
        tf_keras=_tf_keras(),
        released=len(_released_on_every_release()),
        fewest=trend.MIN_PASSES,
    )


def _rows(cost: str) -> Iterator[list[str]]:
    for rule in all_rules().values():
        for example in samples.examples(rule.name):
            if cost in figures.costs_of(example.leaky.name):
                leaky, *fixes = tables.example_rows(example, cost)
                yield [f"[{rule.code}](../rules/{rule.code}.md)", *leaky]
                yield from (["", *row] for row in fixes)


def _experiment_table(claims: list[Claim]) -> str:
    """Return a table of the time if the experiments measure that, and else of the memory."""
    cost = "seconds" if "seconds" in figures.costs_of(claims[0].script.name) else "kept"
    rows = ([claim.script.title, *tables.cells(claim.script.name, cost)] for claim in claims)
    return tables.table([figures.COSTS[cost]], rows)


def _released_on_every_release() -> list[Claim]:
    runs = [each["scripts"] for name, each in recorded_releases().items() if _has_release(name)]
    return [claim for claim in released_examples() if all(claim.script.name in e for e in runs)]


def _has_release(version: str) -> bool:
    return parse_version(version) >= OLDEST_WITH_RELEASE


def _releases() -> str:
    rows = [["TensorFlow", "Keras", *TURNING_POINTS.values(), "The most with `release()`"]]
    rows.append(["---"] * 2 + ["--:"] * (len(TURNING_POINTS) + 1))
    for recorded in recorded_releases().values():
        environment, scripts = recorded["environment"], recorded["scripts"]
        released = (_kept(scripts, claim.script.name) for claim in _released_on_every_release())
        most = max(filter(None, released), key=lambda kept: kept["value"], default=None)
        kept = [*(_kept(scripts, name) for name in TURNING_POINTS), most]
        cells = [tables.cell(each, "kept") for each in kept]
        rows.append([environment["TensorFlow"], environment["Keras"], *cells])
    return tables.markdown_rows(rows)


def _backends() -> str:
    recorded = recorded_backends().values()
    headings = ["{} {}, Keras {}".format(*_names_and_versions(each)) for each in recorded]
    rows = [[figures.COSTS["kept"], *headings], ["---", *["--:"] * len(headings)]]
    for claim in BACKEND_CLAIMS:
        kept = (_kept(each["scripts"], claim.script.name) for each in recorded)
        rows.append([claim.script.title, *(tables.cell(each, "kept") for each in kept)])
    return tables.markdown_rows(rows)


def _tf_keras() -> str:
    recorded = recorded_with_tf_keras()
    rows = [[figures.COSTS["kept"], *recorded], ["---", *["--:"] * len(recorded)]]
    for pattern, scripts in ON_TENSORFLOW.items():
        for cure, name in scripts.items():
            if name in table_scripts():
                kept = (_kept(each["scripts"], name) for each in recorded.values())
                title = pattern.value + (f", with `{cure.value}()`" if cure else "")
                rows.append([title, *(tables.cell(each, "kept") for each in kept)])
    return tables.markdown_rows(rows)


def _names_and_versions(recorded: dict[str, Any]) -> tuple[str, str, str]:
    (backend, version), *_ = recorded["environment"].items()
    return backend, version, recorded["environment"]["Keras"]


def _kept(scripts: dict[str, Any], name: str) -> dict[str, Any] | None:
    return scripts[name]["costs"]["kept"] if name in scripts else None


def _environments() -> str:
    environments = [each["environment"] for each in figures.recorded().values()]
    rows = ([part, *(each[part] for each in environments)] for part in environments[0])
    return tables.table(["Measured on Linux, with"], rows)
