"""Writes a baseline, without losing what a run has not looked at."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from flake8_keras_leaks.workspace.baseline import VERSION, Baseline, BaselineError, Entry, text_of
from flake8_keras_leaks.workspace.errors import WorkspaceError
from flake8_keras_leaks.workspace.writing import refuse_other_kinds, write_safely

OPENING = re.compile(rb'(\xef\xbb\xbf|<{7}.*\n)?\{\s*"version": \d+,\s*(<{7}.*\s*)?"findings": \[')


def check_replaceable(file: Path) -> None:
    """Raise WorkspaceError if writing a baseline there would destroy a file of another kind."""
    refuse_other_kinds(file, "a baseline", _is_baseline)


def _is_baseline(data: bytes) -> bool:
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        # Writing it again is the way to mend one that a merge has left with conflicts.
        return bool(OPENING.match(data))
    match document:
        case {"version": int(version), "findings": list(items)}:
            return version != VERSION or all(
                isinstance(item, dict) and str(item.get("code")).startswith("KLK") for item in items
            )
    return False


def write_baseline(
    file: Path,
    found: Sequence[tuple[Path, Entry]],
    named: Sequence[Path],
    is_judged: Callable[[Path, str], bool],
) -> int:
    """Return how many of the earlier entries stay.

    `named` are the paths of the run, and `is_judged` says whether it looked for a code in a file.
    """
    check_replaceable(file)
    unjudged = Counter(e for e in _earlier(file, named) if not is_judged(e[0], e[1].code))
    kept = list((unjudged - Counter(found)).elements())  # A file can be analysed in part.
    try:
        write_safely(file, text_of([*kept, *found], file).encode(errors="backslashreplace"))
    except OSError as error:
        raise WorkspaceError(f"{file}: cannot write the baseline: {error.strerror}") from error
    return len(kept)


def _earlier(file: Path, named: Sequence[Path]) -> list[tuple[Path, Entry]]:
    if not file.exists() or not file.read_bytes().strip():
        return []
    try:
        return Baseline(file).entries()
    except BaselineError as error:
        wholes = Path.cwd(), Path(os.path.abspath(file.parent))
        if any(whole.is_relative_to(path) for whole in wholes for path in named):
            return []
        raise WorkspaceError(
            f"{error}. Its entries for other paths would be lost, so write it for the whole project"
        ) from error
