"""The KLK001 for each cell, or script, that Python cannot parse."""

from __future__ import annotations

import re
import sys

from flake8_keras_leaks.documents.cells import Location
from flake8_keras_leaks.documents.document import Document
from flake8_keras_leaks.documents.noqa import silences, skips_file
from flake8_keras_leaks.findings import NOT_ANALYSED, Finding, Span
from flake8_keras_leaks.workspace.diagnostics import Diagnostic


def unparsed(document: Document) -> dict[Finding, Diagnostic]:
    """Return a KLK001 for each broken cell. Its finding has the cell's number for a line."""
    found: dict[Finding, Diagnostic] = {}
    for cell, error in document.broken:
        line, column = max(error.lineno or 1, 1), max((error.offset or 1) - 1, 0)
        if skips_file(cell.lines) or silences(cell.line(line), NOT_ANALYSED):
            continue
        # Its own "detected at line 5" would be wrong in a notebook.
        cause = re.sub(r" \(detected at line \d+\)| on line \d+", "", error.msg)
        if error.lineno:  # Newer syntax needs a newer Python to run the linter.
            cause = f"Python 3.{sys.version_info.minor} cannot parse it: {cause}"
        message = f"this {'file' if cell.number is None else 'cell'} was not analysed: {cause}"
        number = cell.number or 1
        finding = Finding(NOT_ANALYSED, message, document.path, Span(number, 0, number, 0))
        location = Location(document.path, cell, Span(line, column, line, column + 1))
        found[finding] = Diagnostic(NOT_ANALYSED, message, location)
    return found
