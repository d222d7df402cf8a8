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
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from flake8_keras_leaks.documents.ast_nodes import DEFINITIONS
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.findings import NOT_ANALYSED, Finding, Span
from flake8_keras_leaks.project.paths import path_from
from flake8_keras_leaks.project.settings import SettingsError

VERSION = 1
FIELDS = {"code": str, "scope": str, "source": str, "path": str, "count": int}
ANYWHERE = "*"  # In place of a scope.


class Entry(NamedTuple):
    code: str
    scope: str = ""
    source: str = ""


class BaselineMatch(NamedTuple):
    new: list[Finding]
    unmatched: list[str]  # The code of each entry that accepts nothing.


class BaselineError(SettingsError):
    """A baseline that cannot be used. The message names the file and the cause."""


def entries_of(findings: Sequence[Finding], code: Code) -> list[Entry]:
    scopes = _scopes_by_line(code) if findings else {}
    return [
        Entry(each.code)
        if each.code == NOT_ANALYSED
        else Entry(each.code, scopes.get(each.span.line, ""), _flagged_text(each.span, code))
        for each in findings
    ]


def _flagged_text(span: Span, code: Code) -> str:
    span = span.header(code.lines)
    lines = code.lines[span.line - 1 : span.end_line] or [""]
    lines[-1] = lines[-1][: span.end_column]
    lines[0] = lines[0][span.column :]
    return _without_comments(lines)


def _without_comments(lines: list[str]) -> str:
    """Return the code on one line."""
    with suppress(tokenize.TokenError, SyntaxError):  # A loop's header can end in an open bracket.
        for token in tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline):
            if token.type == tokenize.COMMENT:
                lines[token.start[0] - 1] = lines[token.start[0] - 1][: token.start[1]]
    return " ".join(" ".join(lines).split())


def _scopes_by_line(code: Code) -> dict[int, str]:
    """Return, for each line within a function or a class, the dotted name of the innermost one."""
    scopes: dict[int, str] = {}
    for node in ast.walk(code.tree):  # It reaches the outer ones first.
        if isinstance(node, DEFINITIONS):
            outer = scopes.get(node.lineno)
            lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
            scopes.update(dict.fromkeys(lines, f"{outer}.{node.name}" if outer else node.name))
    return scopes


def _unformatted(entry: Entry) -> Entry:
    """Drop what a formatter changes: spaces, the kind of quotes and trailing commas."""
    source = re.sub(r"\s", "", _composed(entry.source)).replace("'", '"')
    return entry._replace(source=re.sub(r",(?=[)\]}])", "", source))


def _composed(text: str) -> str:
    """Return a text with composed accents, as git has them and macOS may not."""
    return unicodedata.normalize("NFC", text)


def _key(path: Path, baseline: Path) -> str:
    return _composed(path_from(baseline.parent, path))


def _check_fields(item: Any, number: int) -> None:
    for name, kind in FIELDS.items():
        if type(item[name]) is not kind:
            wanted = "text" if kind is str else "a whole number"
            raise ValueError(f"{name!r} of finding {number} is {item[name]!r}, and not {wanted}")


class Baseline:
    """The entries of one baseline file. Reading it raises BaselineError."""

    def __init__(self, file: Path) -> None:
        self.file = file
        self._accepted: dict[str, Counter[Entry]] = defaultdict(Counter)  # By the key of a path.
        try:
            document = json.loads(file.read_bytes())
            if document["version"] != VERSION:
                raise BaselineError(
                    f"{file}: the baseline has format version {document['version']!r}, and this "
                    f"release reads version {VERSION}; upgrade, or use --write-baseline again"
                )
            for number, item in enumerate(document["findings"], 1):
                _check_fields(item, number)
                entry = Entry(item["code"], item["scope"], item["source"])
                self._accepted[_composed(item["path"])][entry] += item["count"]
        except OSError as error:
            raise BaselineError(f"{file}: cannot read the baseline: {error.strerror}") from error
        except KeyError as error:
            raise BaselineError(f"{file}: not a baseline: the key {error} is missing") from error
        except (ValueError, TypeError, RecursionError) as error:
            raise BaselineError(f"{file}: not a baseline: {error}") from error

    def entries(self) -> list[tuple[Path, Entry]]:
        """Return one for each accepted finding, with the absolute path of its file."""
        return [
            (Path(os.path.abspath(self.file.parent / key)), entry)
            for key, entries in self._accepted.items()
            for entry in entries.elements()
        ]

    def compare(self, findings: Sequence[Finding], code: Code) -> BaselineMatch:
        unused: Counter[Entry] = Counter()
        for entry, count in self._accepted.get(_key(code.path, self.file), {}).items():
            unused[_unformatted(entry)] += count
        if not unused:
            return BaselineMatch(list(findings), [])
        new = dict(enumerate(map(_unformatted, entries_of(findings, code))))

        def match(identity: Callable[[Entry], Entry]) -> None:
            for index, entry in list(new.items()):
                if unused[identity(entry)] > 0 and not findings[index].is_our_failure:
                    unused[identity(entry)] -= 1
                    del new[index]

        match(lambda entry: entry)
        for entry in _homeless(+unused, code):  # Its function may have a new name.
            unused[entry._replace(scope=ANYWHERE)] += unused.pop(entry)
        match(lambda entry: entry._replace(scope=ANYWHERE))
        return BaselineMatch([findings[i] for i in new], [each.code for each in unused.elements()])

    def count_unchecked(self, folders: Sequence[Path], checked: Iterable[Path]) -> int:
        """Count the findings accepted in files that these folders no longer offer to check."""
        keys = {_key(path, self.file) for path in checked}
        return sum(
            _key(path, self.file) not in keys and any(map(path.is_relative_to, folders))
            for path, _ in self.entries()
        )


def _homeless(entries: Collection[Entry], code: Code) -> list[Entry]:
    """Return the entries whose function is gone, or whose text has left the top level.

    Any other has been cured where it was, and must not accept the same text somewhere else.
    """
    if not entries:
        return []
    scopes = _scopes_by_line(code)
    outside = (line for number, line in enumerate(code.lines, 1) if number not in scopes)
    top_level = _unformatted(Entry("", source=_without_comments(list(outside)))).source
    names = set(scopes.values())
    return [e for e in entries if (e.scope not in names if e.scope else e.source not in top_level)]


def text_of(findings: Iterable[tuple[Path, Entry]], file: Path) -> str:
    counts = Counter((_key(path, file), entry) for path, entry in findings)
    items = [
        {"path": path, **entry._asdict(), "count": count}
        for (path, entry), count in sorted(counts.items())
    ]
    return json.dumps({"version": VERSION, "findings": items}, indent=2, ensure_ascii=False) + "\n"
