"""A list with one object for each finding. docs/confirm.md describes the fields."""

from __future__ import annotations

import json
from collections.abc import Sequence

from flake8_keras_leaks.measure.report.rows import FindingRow, others
from flake8_keras_leaks.measure.verdict import Verdict


def as_json(rows: Sequence[FindingRow], exact: bool) -> str:
    def measured(row: FindingRow, verdict: Verdict) -> dict[str, object]:
        return {
            "verdict": verdict.verdict,
            "reason": verdict.reason,
            "bytes_per_pass": verdict.bytes_per_pass,
            "bytes_per_1000_passes": row.projection(verdict),
            "ops_per_pass": verdict.ops_per_pass,
            "traces_per_pass": verdict.traces_per_pass,
            "garbage_per_pass": verdict.garbage_per_pass,
            "curve": verdict.curve,
            "shared_with": [_identity(other) for other in others(verdict, rows)],
        }

    objects = [
        {
            **_identity(row),
            "message": row.finding.message,
            **measured(row, row.verdict),
            "exact": exact,
            "with_fix": row.with_fix and {"title": row.fix, **measured(row, row.with_fix)},
        }
        for row in rows
    ]
    return json.dumps(objects, indent=2)


def _identity(row: FindingRow) -> dict[str, object]:
    return {
        "path": row.path,
        "cell": row.cell,
        "line": row.span.line,
        "column": row.span.column + 1,
        "code": row.finding.code,
    }
