"""Reads the files of a program that is to be measured."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from flake8_keras_leaks.measure.program import CannotRun, Invocation
from flake8_keras_leaks.workspace.display import leading_path, printable, shown_path

if TYPE_CHECKING:
    from flake8_keras_leaks.documents.document import Document


def read_document(path: Path, data: bytes | None = None) -> Document:
    """Return a file's document, or raise CannotRun. `data` stands in for the file's own bytes."""
    from flake8_keras_leaks.documents.document import Document
    from flake8_keras_leaks.documents.files import decode

    cell = None
    try:
        cells = decode(path.read_bytes() if data is None else data, path).cells
        # The probes go into the text that Python runs, where a magic's code is only a string.
        document = Document(path, cells, expand=False)
        if document.broken:
            cell = document.broken[0][0].number
            raise document.broken[0][1]
    except OSError as error:
        raise CannotRun(f"{shown_path(path)}: cannot be read: {error.strerror}") from error
    except SyntaxError as error:
        label = line_label(path, cell, error.lineno or 1)
        raise CannotRun(f"{label}: does not parse: {error.msg}") from error
    return document


def with_cells(program: Invocation, script: Document) -> Invocation:
    """Return the invocation, with the cells for the child to run if the script is a notebook."""
    if not (program.script or "").endswith(".ipynb"):
        return program
    cells = [
        {"number": cell.number, "text": "\n".join(cell.lines), "first_line": first_line}
        for cell, first_line in zip(script.cells, script.code.cell_starts, strict=False)
    ]
    return program._replace(notebook={"python": script.code.source, "cells": cells})


def line_label(path: Path, cell: int | None, line: int) -> str:
    return printable(f"{leading_path(path)}{'' if cell is None else f':cell {cell}'}:{line}")
