"""`# noqa` comments, read as flake8 reads them and with its own patterns."""

from __future__ import annotations

import re
import tokenize
from collections.abc import Iterable

from flake8.defaults import NOQA_FILE, NOQA_INLINE_REGEXP

from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.documents.edits import Edit, insertion
from flake8_keras_leaks.findings import (
    Finding,
)

SEPARATORS = ", \t"


def without_noqa(findings: Iterable[Finding], code: Code) -> list[Finding]:
    findings = list(findings)
    if not findings or "noqa" not in code.source.lower():
        return findings
    if skips_file(code.lines):
        return []
    joined = joined_lines(code)

    def text_at(line: int) -> str:
        return "\n".join(code.lines[each - 1] for each in joined.get(line, ()))

    return [each for each in findings if not silences(text_at(each.span.line), each.code)]


def skips_file(lines: Iterable[str]) -> bool:
    return any(map(NOQA_FILE.match, lines))


def silences(text: str, rule: str) -> bool:
    comment = NOQA_INLINE_REGEXP.search(text)
    if not comment:
        return False
    return not comment["codes"] or rule.startswith(tuple(re.findall(r"\w+", comment["codes"])))


def noqa_edit(finding: Finding, code: Code) -> Edit:
    """Return the edit that adds a finding's code to a `# noqa` comment, old or new."""
    lines = joined_lines(code).get(finding.span.line, [finding.span.line])
    for line in lines:
        comment = NOQA_INLINE_REGEXP.search(code.lines[line - 1])
        if comment and comment["codes"]:
            end = comment.start("codes") + len(comment["codes"].rstrip(SEPARATORS))
            return insertion(line, end, f", {finding.code}")
    return insertion(lines[-1], len(code.lines[lines[-1] - 1]), f"  # noqa: {finding.code}")


def joined_lines(code: Code) -> dict[int, range]:
    """Return the lines that one comment covers: those that a string or a backslash joins."""
    joined: dict[int, range] = {}
    first = 1
    for token in code.tokens:
        if token.type in (tokenize.NL, tokenize.NEWLINE):
            lines = range(first, token.end[0] + 1)
            joined.update(dict.fromkeys(lines, lines))
            first = lines.stop
    return joined
