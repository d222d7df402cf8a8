"""Writes and shows the patch for one file."""

from __future__ import annotations

import difflib
import io
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import click

from flake8_keras_leaks.documents.files import ScriptFile, decode
from flake8_keras_leaks.workspace.display import printable, shown_path

COLOURS = {"+": "green", "-": "red", "@": "cyan"}
NO_NEWLINE = b"\n\\ No newline at end of file\n"


def show_patch(old: bytes | None, new: bytes, path: Path) -> None:
    """Print the patch for a file. `old` is None if the file is new."""
    for line in _new_file(new, path) if old is None else _diff(old, new, path):
        if sys.stdout.isatty():
            text = printable(line.decode(errors="replace").rstrip("\r\n"))
            click.secho(text, fg=COLOURS.get(text[:1]))
        else:
            click.echo(line, nl=False)


def _diff(old: bytes, new: bytes, path: Path) -> Iterator[bytes]:
    """Yield a patch for a script, in its own encoding. A notebook is compared cell by cell."""
    before, after = decode(old, path), decode(new, path)
    if isinstance(before, ScriptFile):
        target = Path(os.path.realpath(path))  # A patch cannot go through a symbolic link.
        pairs = [
            (_header(shown_path(target if target.is_relative_to(Path.cwd()) else path)), old, new)
        ]
    else:
        name = printable(shown_path(path))
        pairs = [
            (os.fsencode(f"{name}:cell {a.number}"), _closed(a.text), _closed(b.text))
            for a, b in zip(before.cells, after.cells, strict=True)
        ]
    for header, a, b in pairs:
        lines = io.BytesIO(a).readlines(), io.BytesIO(b).readlines()  # Only "\n" ends a line.
        for line in difflib.diff_bytes(difflib.unified_diff, *lines, header, header):
            yield line if line.endswith(b"\n") else line + NO_NEWLINE


def _new_file(data: bytes, path: Path) -> Iterator[bytes]:
    lines, header = io.BytesIO(data).readlines(), _header(shown_path(path))
    return difflib.diff_bytes(difflib.unified_diff, [], lines, b"/dev/null", header)


def _header(name: str) -> bytes:
    """Return the name as git and GNU patch read it: in C's quotes, unless it is plain."""
    data = os.fsencode(name)
    if name == printable(name) and not re.search(rb'[\t"\\]|^ | $', data):
        return data + b"\t" * (b" " in data)  # The tab says where a name with spaces ends.
    return b'"%s"' % re.sub(rb"[^\w ./-]", lambda match: b"\\%03o" % ord(match[0]), data)


def _closed(text: str) -> bytes:
    return (text.removesuffix("\n") + "\n").encode(errors="backslashreplace")
