"""How paths, places and the user's own text are written for people."""

from __future__ import annotations

import re
from pathlib import Path

from flake8_keras_leaks.cli.cells import Location

# Control characters but the tab, line separators, and the marks that turn text around.
UNPRINTABLE = re.compile("[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would act on."""
    return UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shown_path(path: Path) -> str:
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def shown_place(location: Location) -> str:
    cell = "" if location.cell.number is None else f":cell {location.cell.number}"
    return f"{shown_path(location.path)}{cell}:{location.span.line}:{location.span.column + 1}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
