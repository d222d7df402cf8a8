"""GitLab's Code Quality report."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Sequence
from typing import TextIO

from flake8_keras_leaks.workspace.diagnostics import Diagnostic
from flake8_keras_leaks.workspace.display import printable_json
from flake8_keras_leaks.workspace.git import path_in_repository


def write(diagnostics: Sequence[Diagnostic], out: TextIO) -> None:
    seen: Counter[str] = Counter()
    issues = []
    for each in diagnostics:
        place = each.location
        path = path_in_repository(place.path).as_posix()
        # GitLab compares branches by the fingerprint, so it must outlive a move of the line.
        identity = json.dumps([path, each.code, each.entry])
        seen[identity] += 1
        cell = "" if place.cell.number is None else f" (in cell {place.cell.number})"
        issues.append(
            {
                "check_name": each.code,
                "description": f"{each.code} {each.message}{cell}",
                "fingerprint": hashlib.sha256(f"{identity}{seen[identity]}".encode()).hexdigest(),
                "severity": "major",
                "location": {"path": path, "lines": {"begin": place.file_line}},
            }
        )
    print(printable_json(json.dumps(issues, indent=2)), file=out)
