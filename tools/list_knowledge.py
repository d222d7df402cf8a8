"""Rewrites the lists at the end of docs/maintainers/knowledge.md from the packages' files."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable
from pathlib import Path

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.knowledge.schema import (
    CAN_LEAK,
    Meaning,
    Package,
    Row,
)

PAGE = Path(__file__).parents[1] / "docs" / "maintainers" / "knowledge.md"
MARK = "<!-- The rest is written by `python -m tools.list_knowledge`. -->\n"
MOST_NAMES = 5


def updated(page: str) -> str:
    modules = {name: name for name in knowledge.package_names()} | {"Python": "builtins"}
    packages = {
        name: package
        for name in sorted(modules, key=str.lower)
        if (package := knowledge.package(modules[name]))
    }
    others = {name: package for name, package in packages.items() if not package.is_keras}
    aliases = [
        f"`{alias}` as `{usual}`"
        for package in packages.values()
        for alias, usual in package.aliases
        if "." not in alias
    ]
    sections = {
        "Packages that make models": _table(others, CAN_LEAK),
        "Packages that cache their model": _table(others, Meaning.CACHED_MODEL),
        "Frameworks that repeat": _frameworks(packages),
        "Other names for a package": _sentence(aliases),
        "Packages with no more to them than their rows": _sentence(
            f"`{name}`" for name, package in others.items() if package.harmless
        ),
    }
    lists = "".join(f"\n## {title}\n\n{text}\n" for title, text in sections.items())
    return page.partition(MARK)[0] + MARK + lists


def _table(packages: dict[str, Package], meanings: Meaning) -> str:
    lines = ["| Package | Checked against | Names |", "|---|---|---|"]
    for name, package in packages.items():
        if rows := [row for row in package.calls if row.meaning & meanings]:
            lines.append(f"| `{name}` | {package.checked} | {_names(rows)} |")
    return "\n".join(lines)


def _frameworks(packages: dict[str, Package]) -> str:
    lines = ["| Package | Checked against | What repeats | Known by |", "|---|---|---|---|"]
    for name, package in packages.items():
        rows = [*package.calls, *package.bases, *package.functions]
        rows = [row for row in rows if row.title]
        titles = dict.fromkeys(row.title for row in rows)
        for row in package.reruns:
            lines.append(f"| `{name}` | {package.checked} | {row.title} | Its import |")
        if package.callbacks:
            lines.append(f"| `{name}` | {package.checked} | {package.callbacks} | Shape |")
        for title in titles:
            names = _names([row for row in rows if row.title == title])
            lines.append(f"| `{name}` | {package.checked} | {title} | {names} |")
    return "\n".join(lines)


def _names(rows: list[Row]) -> str:
    spellings = (
        name.removesuffix("()")
        for row in rows
        for name in (*sorted(row.names.plain), *row.names.wildcards)
    )
    names = list(dict.fromkeys(spellings))
    more = f" and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
    return ", ".join(f"`{name}`" for name in names[:MOST_NAMES]) + more


def _sentence(items: Iterable[str]) -> str:
    return textwrap.fill(", ".join(items) + ".", 100)


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8", newline="\n")
