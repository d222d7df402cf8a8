"""A list with one object for each finding. docs/command.md describes the fields."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TextIO

from flake8_keras_leaks.documents.cells import Location
from flake8_keras_leaks.findings import Span
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.project import release_copy
from flake8_keras_leaks.workspace.diagnostics import Diagnostic
from flake8_keras_leaks.workspace.display import printable_json, shown_path


def write(diagnostics: Sequence[Diagnostic], out: TextIO) -> None:
    print(printable_json(json.dumps([_finding(each) for each in diagnostics], indent=2)), file=out)


def _finding(diagnostic: Diagnostic) -> dict[str, object]:
    region = diagnostic.region
    return {
        "code": diagnostic.code,
        "message": diagnostic.message,
        "help": diagnostic.help or None,
        **_location(diagnostic.location),
        "repeater": region and {"kind": region.name, **_location(region.location)},
        "chain": [{"name": step.name, **_location(step.location)} for step in diagnostic.chain],
        "fix": diagnostic.fix and _fix(diagnostic.fix),
    }


def _fix(fix: Fix) -> dict[str, object]:
    edits = [{**_span(edit.span), "text": edit.text} for edit in fix.edits]
    return {
        "title": fix.title,
        "safe": fix.safe,
        "edits": [] if fix.other_file else edits,
        "other_file": fix.other_file and {"path": shown_path(fix.other_file), "edits": edits},
        "creates": fix.creates and {"path": shown_path(fix.creates), "text": release_copy.text()},
    }


def _location(location: Location) -> dict[str, object]:
    return {"path": shown_path(location.path), "cell": location.cell.number, **_span(location.span)}


def _span(span: Span) -> dict[str, int]:
    return {
        "line": span.line,
        "column": span.column + 1,
        "end_line": span.end_line,
        "end_column": span.end_column + 1,
    }
