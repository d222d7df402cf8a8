"""Takes an unused code out of its `# noqa` comment."""

from __future__ import annotations

from flake8.defaults import NOQA_INLINE_REGEXP

from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.documents.edits import Edit
from flake8_keras_leaks.documents.noqa import SEPARATORS
from flake8_keras_leaks.findings import Span
from flake8_keras_leaks.fixes.fix import Fix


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
