"""`# noqa` comments, read as flake8 reads them and with its own patterns."""

from __future__ import annotations

import re
import tokenize
from collections.abc import Iterable, Sequence
from itertools import chain

from flake8.defaults import NOQA_FILE, NOQA_INLINE_REGEXP

from flake8_keras_leaks.findings import (
    NOT_ANALYSED,
    UNUSED_NOQA,
    Action,
    Analysis,
    Finding,
    Remedy,
    Span,
    is_run,
)
from flake8_keras_leaks.fixes.edits import Edit, Fix, insertion
from flake8_keras_leaks.inspection.code import Code

OURS = re.compile(r"\bKLK\d*\b")
SEPARATORS = ", \t"


def without_noqa(findings: Iterable[Finding], code: Code) -> list[Finding]:
    findings = list(findings)
    if not findings or "noqa" not in code.source.lower():
        return findings
    if skips_file(code.lines):
        return []
    joined = _joined_lines(code)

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
    """Adds a finding's code to the `# noqa` comment that covers it, or adds such a comment."""
    lines = _joined_lines(code).get(finding.span.line, [finding.span.line])
    for line in lines:
        comment = NOQA_INLINE_REGEXP.search(code.lines[line - 1])
        if comment and comment["codes"]:
            end = comment.start("codes") + len(comment["codes"].rstrip(SEPARATORS))
            return insertion(line, end, f", {finding.code}")
    return insertion(lines[-1], len(code.lines[lines[-1] - 1]), f"  # noqa: {finding.code}")


def unused_noqa(analysis: Analysis, code: Code, selected: Sequence[str]) -> list[Finding]:
    """Return a finding for each code in a comment that silences nothing on any machine."""
    found = [*analysis.findings, *chain.from_iterable(analysis.elsewhere.values())]
    if "noqa" not in code.source.lower() or any(each.code == NOT_ANALYSED for each in found):
        return []
    joined, unused = _joined_lines(code), []
    for token in code.tokens:
        comment = (
            NOQA_INLINE_REGEXP.search(token.string) if token.type == tokenize.COMMENT else None
        )
        line, column = token.start
        for entry in OURS.finditer(token.string, *comment.span("codes")) if comment else ():
            is_used = any(
                each.code.startswith(entry[0]) and each.span.line in joined.get(line, ())
                for each in found
            )
            if not is_used and entry[0] != UNUSED_NOQA and is_run(entry[0], selected):
                span = Span(line, column + entry.start(), line, column + entry.end())
                message = f"noqa for {entry[0]} silences nothing here; remove it"
                remedies = (Remedy(Action.REMOVE_NOQA, span),)
                unused.append(Finding(UNUSED_NOQA, message, code.path, span, remedies=remedies))
    return unused


def remove_noqa(code: Code, span: Span) -> Fix | None:
    text = code.lines[span.line - 1]
    comments = NOQA_INLINE_REGEXP.finditer(text)
    comment = next((e for e in comments if e.start("codes") <= span.column < e.end("codes")), None)
    if comment is None:
        return None
    before, after = (
        text[comment.start("codes") : span.column],
        text[span.end_column : comment.end()],
    )
    if after.strip(SEPARATORS):
        start, end = span.column, comment.end() - len(after.lstrip(SEPARATORS))
    elif before:
        start, end = comment.start("codes") + len(before.rstrip(SEPARATORS)), span.end_column
    elif reason := text[comment.end() :].lstrip(SEPARATORS + "#"):  # The user's own words stay.
        start, end = comment.start() + len("# "), len(text) - len(reason)
    else:
        start, end = len(text[: comment.start()].rstrip()), len(text)
    edit = Edit(Span(span.line, start, span.line, end), "")
    return Fix(f"Remove {text[span.column : span.end_column]} from the comment", (edit,), safe=True)


def _joined_lines(code: Code) -> dict[int, range]:
    """One comment covers all the lines that a string or a backslash joins, but not brackets."""
    joined: dict[int, range] = {}
    first = 1
    for token in code.tokens:
        if token.type in (tokenize.NL, tokenize.NEWLINE):
            lines = range(first, token.end[0] + 1)
            joined.update(dict.fromkeys(lines, lines))
            first = lines.stop
    return joined
