"""A `# noqa` comment names a KLK code that silences nothing.

## The problem

The rule finds each KLK code or prefix in a `# noqa:` comment whose line has no such finding. It is
off unless you select `KLK903` or `KLK9`.

The comment outlives the leak that it was for, and hides the next one on that line.

## The cure

Remove the code, or move the comment to the line that has the finding.

`--fix` removes the code, and the comment with its last code.

## What stays quiet

A bare `# noqa`, other tools' codes, and the code of a rule that is off by default and not selected.
A comment that is needed on a TensorFlow that the project does not rule out. A file that was not
wholly analysed, and a script that was exported from a notebook with Python in its magics.
"""

import re
import tokenize
from collections.abc import Sequence
from itertools import chain

from flake8.defaults import NOQA_INLINE_REGEXP

from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.documents.noqa import joined_lines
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

CODE = UNUSED_NOQA
OURS = re.compile(r"\bKLK\d*\b")


def unused_noqa(analysis: Analysis, code: Code, selected: Sequence[str]) -> list[Finding]:
    """Return a finding for each code in a comment that silences nothing on any machine."""
    found = [*analysis.findings, *chain.from_iterable(analysis.elsewhere.values())]
    if "noqa" not in code.source.lower() or any(each.code == NOT_ANALYSED for each in found):
        return []
    joined, unused = joined_lines(code), []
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
