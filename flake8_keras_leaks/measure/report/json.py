"""A list with one object for each row. docs/confirm.md describes the fields."""

from __future__ import annotations

import json
from collections.abc import Sequence

from flake8_keras_leaks.measure.judging.measurement import Growth
from flake8_keras_leaks.measure.report.rows import ReportRow, ShownLine


def as_json(rows: Sequence[ReportRow], exact: bool) -> str:
    objects = [
        {
            **_identity(row),
            "message": row.finding and row.finding.message,
            **_line(row.region, "loop_"),
            "chain": [_line(step) for step in row.chain],
            **_measured(row),
            "exact": exact,
            "with_fix": row.with_fix and {"title": row.fix, **_measured(row.with_fix)},
        }
        for row in rows
    ]
    return json.dumps(objects, indent=2)


def _identity(row: ReportRow) -> dict[str, object]:
    return {
        **_line(row.place),
        "column": row.place.column,
        "code": row.finding and row.finding.code,
    }


def _line(line: ShownLine | None, prefix: str = "") -> dict[str, object]:
    return {f"{prefix}{name}": line and getattr(line, name) for name in ("path", "cell", "line")}


def _measured(row: ReportRow) -> dict[str, object]:
    found, cause = row.measurement, row.measurement.cause
    return {
        "verdict": found.verdict,
        "reason": found.reason,
        "unexplained": found.is_unexplained,
        "memory": found.memory,
        **_growth(found.host),
        **_growth(found.device or Growth(), "device_"),
        "bytes_per_1000_passes": row.projection,
        "ops_per_pass": found.ops_per_pass,
        "traces_per_pass": found.traces_per_pass,
        "cause": cause and cause.name,
        "holder": found.candidate and found.candidate.holder,
        "detail": found.candidate and found.candidate.explanation,
        "cure": (cause and cause.cure) or None,
        "rule": cause and cause.rule,
        "passes": found.passes,
        "processes": found.processes,
        "curve": [level for _, level in found.curve],
        "curve_passes": [passes for passes, _ in found.curve],
        "shared_with": [_identity(other) for other in row.shared_with],
    }


def _growth(growth: Growth, prefix: str = "") -> dict[str, object]:
    return {
        f"{prefix}bytes_per_pass": growth.bytes_per_pass,
        f"{prefix}interval": None if growth.high is None else [growth.low, growth.high],
        f"{prefix}garbage_per_pass": growth.garbage_per_pass,
    }
