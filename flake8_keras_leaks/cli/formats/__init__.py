"""The output formats. Each is the module of its name, with a function `write`."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import TextIO

from flake8_keras_leaks.workspace.diagnostics import Diagnostic

FOR_PEOPLE = ("full", "concise")
FORMATS = (*FOR_PEOPLE, "json", "sarif", "github", "gitlab")


def write(name: str, diagnostics: Sequence[Diagnostic], out: TextIO) -> None:
    if diagnostics or name not in FOR_PEOPLE:  # Spares a clean run the import of rich.
        import_module(f"{__name__}.{name}").write(diagnostics, out)
        out.flush()
