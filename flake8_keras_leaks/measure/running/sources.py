"""Reads the files of a program that is to be measured, and finds lines and regions in them."""

from __future__ import annotations

import os
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from flake8_keras_leaks.findings import Span
from flake8_keras_leaks.measure.child.instrument import RegionKey, key_of, regions_in
from flake8_keras_leaks.measure.report.rows import ShownLine
from flake8_keras_leaks.measure.running.program import CannotRun, Invocation
from flake8_keras_leaks.workspace.display import leading_path, printable, shown_path

if TYPE_CHECKING:
    from flake8_keras_leaks.documents.document import Document

LOCATION = re.compile(r"(?P<file>.+?)(?::(?:cell ?)?(?P<cell>\d+))?:(?P<line>\d+)")


class ProgramLines:
    """Finds the child's lines in the user's files. A notebook's are those of its cells joined."""

    def __init__(self) -> None:
        self.document = cache(read_document)
        self.locate = cache(self._locate)

    def region_at(self, location: str) -> RegionKey:
        """Return the innermost region around a location, as `--at` takes it."""
        if not (match := LOCATION.fullmatch(location)):
            raise CannotRun(f"--at: expected FILE:LINE, not {location!r}")
        path = Path(os.path.realpath(match["file"]))
        document = self.document(path)
        line = _joined_line(document, match["cell"] and int(match["cell"]), int(match["line"]))
        regions = (key_of(node, str(path)) for node in regions_in(document.code.tree))
        if not (around := [each for each in regions if each.line <= line <= each.end_line]):
            raise CannotRun(f"--at {location}: no loop or function is there")
        return max(around, key=lambda region: (region.line, region.column))

    def _locate(self, filename: str, line: int) -> ShownLine:
        path = Path(os.path.realpath(filename))
        try:
            return shown_line(self.document(path), Span(line, 0, line, 0))._replace(column=None)
        except CannotRun:  # The program's Python may be newer than ours, or the file gone.
            return ShownLine(shown_path(path), None, line, line_label(path, None, line), "")


def shown_line(document: Document, span: Span) -> ShownLine:
    path, location = document.path, document.locate(span)
    cell, line = location.cell.number, location.span.line
    code, column = location.cell.line(line).strip(), location.span.column + 1
    return ShownLine(shown_path(path), cell, line, line_label(path, cell, line), code, column)


def _joined_line(document: Document, number: object, line: int) -> int:
    if document.path.suffix != ".ipynb":
        return line
    for cell, start in zip(document.cells, document.code.cell_starts, strict=False):
        if cell.number == number:
            return start + line - 1 if line <= len(cell.lines) else 0
    raise CannotRun("--at needs FILE:CELL:LINE for a notebook, with the number of a code cell")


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
    """Return the invocation of a notebook, with the cells for the child to run."""
    cells = [
        {"number": cell.number, "text": "\n".join(cell.lines), "first_line": first_line}
        for cell, first_line in zip(script.cells, script.code.cell_starts, strict=False)
    ]
    return program._replace(notebook={"python": script.code.source, "cells": cells})


def line_label(path: Path, cell: int | None, line: int) -> str:
    return printable(f"{leading_path(path)}{'' if cell is None else f':cell {cell}'}:{line}")
