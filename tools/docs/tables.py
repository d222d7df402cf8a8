"""The recorded figures, as Markdown tables."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from flake8_keras_leaks.pages.figures import amount, cannot_run, figure, is_measured, versions
from flake8_keras_leaks.pages.samples import Example

LEGEND = "Bold marks a figure that a healthy program does not show. Times are not marked."


def cells(name: str, cost: str) -> list[str]:
    """Return a script's cell for each version."""
    return [
        cell(figure(name, version, cost), cost)
        if is_measured(name, version) or cannot_run(name, version)
        else "not measured"
        for version in versions()
    ]


def example_rows(example: Example, cost: str) -> list[list[str]]:
    return [
        [example.leaky.title, *cells(example.leaky.name, cost)],
        *([f"Fix: {lowered(fix.title)}", *cells(fix.name, cost)] for fix in example.fixes),
    ]


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Return a table with these headings, followed by one column for each version."""
    heading = [*headings, *(f"TensorFlow {version}" for version in versions())]
    rule = ["---"] * len(headings) + ["--:"] * len(versions())
    return markdown_rows([heading, rule, *rows])


def markdown_rows(rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def cell(measured: dict[str, Any] | None, cost: str) -> str:
    if measured is None:
        return "n/a"
    text = amount(measured["value"], cost)
    return f"**{text}**" if measured["costly"] else text


def lowered(title: str) -> str:
    return title[0].lower() + title[1:]
