"""How paths, places and the user's own text are written for people."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flake8_keras_leaks.documents.cells import Location

# Control characters but the tab, line separators, and the marks that turn text around.
UNPRINTABLE = re.compile("[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
# GitHub's runner obeys `##[command]` anywhere in a line, as Azure's does `##vso[command]`.
LOG_COMMAND = re.compile(r"(##(?:vso)?)\[", re.IGNORECASE)


def printable(text: str) -> str:
    """Return the text on one line, with nothing that a terminal or a CI runner acts on."""
    return LOG_COMMAND.sub(r"\1\\x5b", without_controls(text))


def without_controls(text: str) -> str:
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_json(text: str) -> str:
    """Return JSON with the same value, and with nothing in it that a CI runner would act on."""
    return LOG_COMMAND.sub(r"\1\\u005b", text)


def shown_path(path: Path) -> str:
    """Return the path from the working directory if it is under that, else the whole."""
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def leading_path(path: Path) -> str:
    """Return the path for the start of a line, where `::` would begin a GitHub workflow command."""
    name = shown_path(path)
    return f"./{name}" if "::" in name and not name.startswith("/") else name


def shown_place(location: Location, name: str | None = None) -> str:
    cell = "" if location.cell.number is None else f":cell {location.cell.number}"
    span = location.span
    return f"{name or leading_path(location.path)}{cell}:{span.line}:{span.column + 1}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
