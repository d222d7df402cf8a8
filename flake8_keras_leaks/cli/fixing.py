"""`--fix` and `--diff` for one file."""

from __future__ import annotations

import difflib
from collections.abc import Iterator
from pathlib import Path

from flake8_keras_leaks.cli.checker import Checker
from flake8_keras_leaks.cli.display import shown_path
from flake8_keras_leaks.cli.document import Document
from flake8_keras_leaks.cli.files import Script, decode
from flake8_keras_leaks.fixes import next_edits

NO_NEWLINE = b"\n\\ No newline at end of file\n"


def fixed_bytes(data: bytes, path: Path, checker: Checker, unsafe: bool) -> bytes:
    """Raises ValueError, with the cause, if the file has to stay as it is."""
    file = decode(data, path)
    document = Document(path, file.cells)
    broken = len(document.broken)
    linter = checker.linter(path)
    while edits := next_edits(checker.findings(document), document.code, linter, unsafe=unsafe):
        document = document.edited(edits)
        if len(document.broken) > broken:
            raise ValueError("the result would not parse, which is a bug in keras-leaks")
    return file.encode(document.cells)


def diff(old: bytes, new: bytes, path: Path) -> Iterator[bytes]:
    """A patch for a script, in its own encoding. A notebook is compared cell by cell."""
    name = shown_path(path)
    before, after = decode(old, path), decode(new, path)
    if isinstance(before, Script):
        pairs = [(name, old, new)]
    else:
        pairs = [
            (f"{name}:cell {a.number}", _closed(a.text), _closed(b.text))
            for a, b in zip(before.cells, after.cells, strict=True)
        ]
    for label, a, b in pairs:
        header = label.encode(errors="surrogateescape")
        lines = a.splitlines(keepends=True), b.splitlines(keepends=True)
        for line in difflib.diff_bytes(difflib.unified_diff, *lines, header, header):
            yield line if line.endswith((b"\n", b"\r")) else line + NO_NEWLINE


def _closed(text: str) -> bytes:
    return (text.removesuffix("\n") + "\n").encode(errors="backslashreplace")
