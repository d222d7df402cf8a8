"""Finds where a result rests on this machine, because the project declares no TensorFlow."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from flake8_keras_leaks.documents.cells import Location
from flake8_keras_leaks.documents.document import Document
from flake8_keras_leaks.findings import Analysis, Finding, Span
from flake8_keras_leaks.knowledge.targets import Version


class DifferenceKind(Enum):
    HIDDEN = auto()  # Some versions have the finding, and the version is unknown.
    ONLY_HERE = auto()  # It takes the installed version to find it.
    NOT_HERE = auto()  # It takes the installed version to rule it out.


class Difference(NamedTuple):
    kind: DifferenceKind
    code: str
    location: Location
    versions: tuple[Version, ...] = ()  # For HIDDEN, the first of each run of releases that has it.


def differences(
    analysis: Analysis, document: Document, reported: Callable[[Sequence[Finding]], list[Finding]]
) -> list[Difference]:
    """Return the findings that differ by machine. `reported` drops those that are not shown."""
    found: dict[tuple[Span, str, DifferenceKind], list[Version]] = {}

    def only_in(having: list[Finding], lacking: list[Finding]) -> list[Finding]:
        spans = {each.span for each in lacking}
        if all(each.span in spans for each in having):
            return []  # That is the usual case, and it spares a look at the baseline.
        return [each for each in reported(having) if each.span not in spans]

    ours = analysis.findings
    for target, theirs in analysis.elsewhere.items():
        if analysis.target and analysis.target.origin.is_installed:
            sides = {
                DifferenceKind.ONLY_HERE: only_in(ours, theirs),
                DifferenceKind.NOT_HERE: only_in(theirs, ours),
            }
        else:
            sides = {DifferenceKind.HIDDEN: only_in(theirs, ours)}
        for kind, findings in sides.items():
            for each in findings:
                versions = found.setdefault((each.span, each.code, kind), [])
                versions += [target.version] if target.version else []
    return [
        Difference(kind, code, document.locate(span), tuple(versions))
        for (span, code, kind), versions in sorted(found.items(), key=lambda item: item[0][:2])
    ]
