"""SARIF 2.1.0, for code scanning services."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from importlib.metadata import version
from typing import TextIO
from urllib.parse import quote

from flake8_keras_leaks.documents.cells import Location
from flake8_keras_leaks.pages import standalone_page
from flake8_keras_leaks.rules import all_rules
from flake8_keras_leaks.workspace.diagnostics import Diagnostic, Related
from flake8_keras_leaks.workspace.display import printable_json
from flake8_keras_leaks.workspace.git import path_in_repository

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"


def write(diagnostics: Sequence[Diagnostic], out: TextIO) -> None:
    used = {each.code for each in diagnostics}
    rules = [
        {
            "id": rule.code,
            "name": rule.name,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.summary},
            "help": {"text": rule.summary, "markdown": standalone_page(rule.code)},
            "defaultConfiguration": {"enabled": rule.on_by_default, "level": "warning"},
        }
        for rule in all_rules().values()
        if rule.code in used
    ]
    driver = {"name": "keras-leaks", "version": version("flake8-keras-leaks"), "rules": rules}
    run = {
        "tool": {"driver": driver},
        "columnKind": "utf16CodeUnits",
        "results": [_result(each) for each in diagnostics],
    }
    log = {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}
    print(printable_json(json.dumps(log, indent=2)), file=out)


def _result(diagnostic: Diagnostic) -> dict[str, object]:
    related = list(enumerate(diagnostic.related, 1))
    # GitHub shows a related location only where the message links to it.
    links = ", ".join(f"[{_escaped(each.label)}]({number})" for number, each in related)
    lines = _escaped(diagnostic.message), _escaped(diagnostic.help), links
    result: dict[str, object] = {
        "ruleId": diagnostic.code,
        "level": "warning",
        "message": {"text": "\n".join(filter(None, lines))},
        "locations": [_location(diagnostic.location)],
        "relatedLocations": [{"id": number, **_labelled(each)} for number, each in related],
    }
    if diagnostic.chain:
        flagged = Related(diagnostic.code, diagnostic.code, diagnostic.location)
        steps = filter(None, (diagnostic.region, flagged, *diagnostic.chain))
        flow = {"locations": [{"location": _labelled(each)} for each in steps]}
        result["codeFlows"] = [{"threadFlows": [flow]}]
    return result


def _labelled(related: Related) -> dict[str, object]:
    return {"message": {"text": _escaped(related.label)}, **_location(related.location)}


def _escaped(text: str) -> str:
    """Escape a SARIF message, in which `[a](b)` is a link and `{0}` a placeholder."""
    return text.replace("](", r"\](").replace("{", "{{").replace("}", "}}")


def _location(location: Location) -> dict[str, object]:
    cell, span, path = location.cell, location.span, path_in_repository(location.path)
    uri = path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))
    region = {"startLine": location.file_line}
    result: dict[str, object] = {
        "physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}
    }
    if cell.number is None:
        region["startColumn"] = _utf16_column(cell.line(span.line), span.column)
        region["endLine"] = span.end_line
        region["endColumn"] = _utf16_column(cell.line(span.end_line), span.end_column)
    else:
        name = f"cell {cell.number}:{span.line}:{span.column + 1}"
        result["logicalLocations"] = [{"name": name}]
    return result


def _utf16_column(line: str, column: int) -> int:
    return 1 + column + sum(ord(character) > 0xFFFF for character in line[:column])
