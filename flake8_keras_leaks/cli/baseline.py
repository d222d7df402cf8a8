"""The findings that a project has accepted for now.

A finding is known by its file, its code, the function around it and its own text. Line numbers
and messages play no part, so the file outlives moved lines and new releases.
"""

from __future__ import annotations

import ast
import io
import json
import os
import re
import tokenize
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from flake8_keras_leaks.cli.errors import Failure
from flake8_keras_leaks.cli.writing import refuse_other_kinds, write_safely
from flake8_keras_leaks.findings import Span
from flake8_keras_leaks.inspection.code import FUNCTIONS, Code

VERSION = 1
FIELDS = {"code": str, "scope": str, "source": str, "path": str, "count": int}
OPENING = re.compile(rb'(\xef\xbb\xbf|<{7}.*\n)?\{\s*"version": \d+,\s*(<{7}.*\s*)?"findings": \[')


class Entry(NamedTuple):
    code: str
    scope: str = ""
    source: str = ""


def flagged_text(span: Span, code: Code) -> str:
    """The code in a span, on one line and without its comments."""
    lines = code.lines[span.line - 1 : span.end_line] or [""]
    lines[-1] = lines[-1][: span.end_column]
    lines[0] = lines[0][span.column :]
    with suppress(tokenize.TokenError, SyntaxError):  # A loop's header can end in an open bracket.
        for token in tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline):
            if token.type == tokenize.COMMENT:
                lines[token.start[0] - 1] = lines[token.start[0] - 1][: token.start[1]]
    return " ".join(" ".join(lines).split())


def scopes_by_line(code: Code) -> dict[int, str]:
    """For each line within a function or a class, the dotted name of the innermost one."""
    scopes: dict[int, str] = {}
    for node in ast.walk(code.tree):  # It reaches the outer ones first.
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)):
            outer = scopes.get(node.lineno)
            lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            scopes.update(dict.fromkeys(lines, f"{outer}.{node.name}" if outer else node.name))
    return scopes


def _unformatted(entry: Entry) -> Entry:
    """Drops what a formatter changes: spaces, the kind of quotes and trailing commas."""
    source = re.sub(r"\s", "", _composed(entry.source)).replace("'", '"')
    return entry._replace(source=re.sub(r",(?=[)\]}])", "", source))


def _composed(text: str) -> str:
    """macOS can spell an accent in a file's name as two characters, where git has one."""
    return unicodedata.normalize("NFC", text)


def _key(path: Path, baseline: Path) -> str:
    return _composed(Path(os.path.relpath(path, os.path.abspath(baseline.parent))).as_posix())


def _check_fields(item: Any, number: int) -> None:
    for name, kind in FIELDS.items():
        if type(item[name]) is not kind:
            wanted = "text" if kind is str else "a whole number"
            raise ValueError(f"{name!r} of finding {number} is {item[name]!r}, and not {wanted}")


class Baseline:
    def __init__(self, file: Path) -> None:
        self._file = file
        self._accepted: dict[str, Counter[Entry]] = {}
        try:
            document = json.loads(file.read_bytes())
            if document["version"] != VERSION:
                raise Failure(
                    f"{file}: the baseline has format version {document['version']!r}, and this "
                    f"release reads version {VERSION}; upgrade, or use --write-baseline again"
                )
            for number, item in enumerate(document["findings"], 1):
                _check_fields(item, number)
                entry = _unformatted(Entry(item["code"], item["scope"], item["source"]))
                self._accepted.setdefault(_composed(item["path"]), Counter())[entry] += item[
                    "count"
                ]
        except OSError as error:
            raise Failure(f"{file}: cannot read the baseline: {error.strerror}") from error
        except KeyError as error:
            raise Failure(f"{file}: not a baseline: the key {error} is missing") from error
        except (ValueError, TypeError, RecursionError) as error:
            raise Failure(f"{file}: not a baseline: {error}") from error

    def compare(self, path: Path, entries: Sequence[Entry]) -> tuple[list[int], list[str]]:
        """Returns the indexes of a file's new findings, and the codes of its unmatched entries."""
        unused = Counter(self._accepted.get(_key(path, self._file), ()))
        left = dict(enumerate(map(_unformatted, entries)))
        for _ in range(2):
            for index, entry in list(left.items()):
                if unused[entry] > 0:
                    unused[entry] -= 1
                    del left[index]
            # What is left may have moved to another function, or its function has a new name.
            by_scope, unused = unused, Counter()
            for entry, count in by_scope.items():
                unused[entry._replace(scope="")] += count
            left = {index: entry._replace(scope="") for index, entry in left.items()}
        return list(left), [entry.code for entry in unused.elements()]

    def count_unchecked(self, folders: Sequence[Path], checked: Iterable[Path]) -> int:
        """The number of findings accepted in files that these folders no longer offer to check."""
        keys = {_key(path, self._file) for path in checked}
        return sum(
            entries.total()
            for key, entries in self._accepted.items()
            if key not in keys
            and any(map(Path(os.path.abspath(self._file.parent / key)).is_relative_to, folders))
        )


def check_replaceable(file: Path) -> None:
    """Raises Failure if writing a baseline there would destroy a file of another kind."""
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


def write_baseline(file: Path, findings: Iterable[tuple[Path, Entry]]) -> None:
    counts = Counter((_key(path, file), entry) for path, entry in findings)
    items = [
        {"path": path, **entry._asdict(), "count": count}
        for (path, entry), count in sorted(counts.items())
    ]
    text = json.dumps({"version": VERSION, "findings": items}, indent=2, ensure_ascii=False)
    check_replaceable(file)
    try:
        write_safely(file, f"{text}\n".encode(errors="backslashreplace"))
    except OSError as error:
        raise Failure(f"{file}: cannot write the baseline: {error.strerror}") from error
