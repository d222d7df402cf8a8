"""One line for each finding, as flake8 writes it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TextIO

from flake8_keras_leaks.workspace.diagnostics import Diagnostic
from flake8_keras_leaks.workspace.display import printable, shown_place


def write(diagnostics: Sequence[Diagnostic], out: TextIO) -> None:
    for each in diagnostics:
        print(printable(f"{shown_place(each.location)}: {each.code} {each.message}"), file=out)
