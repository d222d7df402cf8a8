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
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from flake8_keras_leaks.cli.errors import Failure
from flake8_keras_leaks.cli.files import write_atomically
from flake8_keras_leaks.findings import Span
from flake8_keras_leaks.fixes.code import FUNCTIONS, Code

VERSION = 1
FIELDS = {"code": str, "scope": str, "source": str, "path": str, "count": int}


class Entry(NamedTuple):
    code: str
    scope: str = ""
    source: str = ""


def entry_for(rule: str, span: Span, code: Code) -> Entry:
    lines = code.lines[span.line - 1 : span.end_line] or [""]
    lines[-1] = lines[-1][: span.end_column]
    lines[0] = lines[0][span.column :]
    with suppress(tokenize.TokenError, SyntaxError):  # A loop's header can end in an open bracket.
        for token in tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline):
            if token.type == tokenize.COMMENT:
                lines[token.start[0] - 1] = lines[token.start[0] - 1][: token.start[1]]
    return Entry(rule, ".".join(_scopes(code.tree, span.line)), " ".join(" ".join(lines).split()))


def _scopes(node: ast.AST, line: int) -> list[str]:
    names = []
    pending = [node]
    while pending:
        for child in ast.iter_child_nodes(pending.pop()):
            if getattr(child, "lineno", line) <= line <= getattr(child, "end_lineno", line):
                names += [child.name] if isinstance(child, (*FUNCTIONS, ast.ClassDef)) else []
                pending.append(child)
    return names


def _unformatted(entry: Entry) -> Entry:
    """Without what a formatter changes: spaces, the kind of quotes and trailing commas."""
    source = re.sub(r"\s", "", entry.source).replace("'", '"')
    return entry._replace(source=re.sub(r",(?=[)\]}])", "", source))


def _key(path: Path, baseline: Path) -> str:
    return Path(os.path.relpath(path, os.path.abspath(baseline.parent))).as_posix()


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
                self._accepted.setdefault(item["path"], Counter())[entry] += item["count"]
        except OSError as error:
            raise Failure(f"{file}: cannot read the baseline: {error.strerror}") from error
        except KeyError as error:
            raise Failure(f"{file}: not a baseline: the key {error} is missing") from error
        except (ValueError, TypeError) as error:
            raise Failure(f"{file}: not a baseline: {error}") from error

    def new(self, path: Path, entries: Sequence[Entry]) -> list[int]:
        """The indexes of those of a file's findings that go beyond what is accepted."""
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
        return list(left)


def write_baseline(file: Path, findings: Iterable[tuple[Path, Entry]]) -> None:
    counts = Counter((_key(path, file), entry) for path, entry in findings)
    items = [
        {"path": path, **entry._asdict(), "count": count}
        for (path, entry), count in sorted(counts.items())
    ]
    text = json.dumps({"version": VERSION, "findings": items}, indent=2, ensure_ascii=False)
    try:
        write_atomically(file, f"{text}\n".encode(errors="backslashreplace"))
    except OSError as error:
        raise Failure(f"{file}: cannot write the baseline: {error.strerror}") from error
