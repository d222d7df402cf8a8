"""Workflow commands, which GitHub Actions shows as annotations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TextIO

from flake8_keras_leaks.workspace.diagnostics import Diagnostic
from flake8_keras_leaks.workspace.display import printable, shown_place, without_controls
from flake8_keras_leaks.workspace.git import path_in_repository

IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
IN_PROPERTY = {**IN_MESSAGE, ":": "%3A", ",": "%2C"}


def write(diagnostics: Sequence[Diagnostic], out: TextIO) -> None:
    for each in diagnostics:
        place, span = each.location, each.location.span
        name = path_in_repository(place.path).as_posix()
        properties = {
            "title": f"keras-leaks ({each.code})",
            "file": name,
            "line": place.file_line,
        }
        if place.cell.number is None:
            properties |= {"col": span.column + 1, "endLine": span.line}
            if span.end_line == span.line:  # GitHub takes columns only within one line.
                properties["endColumn"] = span.end_column + 1
        listed = ",".join(f"{key}={_escaped(v, IN_PROPERTY)}" for key, v in properties.items())
        # The log shows the message alone, so it names the place again.
        message = printable(
            _escaped(f"{shown_place(place, name)}: {each.code} {each.message}", IN_MESSAGE)
        )
        print(f"::error {listed}::{message}", file=out)


def _escaped(value: object, table: dict[str, str]) -> str:
    """Escape a command's value. A `##[` may stay, as the runner ignores one in a command."""
    return without_controls(str(value).translate(str.maketrans(table)))
