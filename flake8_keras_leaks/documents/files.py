"""Reads a file's bytes into cells, and writes changed cells back into the same bytes."""

from __future__ import annotations

import errno
import io
import json
import re
import tokenize
from collections.abc import Sequence
from pathlib import Path

from flake8_keras_leaks.documents.cells import Cell
from flake8_keras_leaks.documents.document import Document
from flake8_keras_leaks.documents.notebook import Notebook
from flake8_keras_leaks.documents.text import ascii_text

LARGEST_FILE = 150_000_000  # Reading a notebook takes up to ten times its size.


def check_size(size: int) -> None:
    """Raise OSError for a number of bytes that could fill the memory."""
    if size > LARGEST_FILE:
        limit = f"its {size // 10**6:,} MB are past the limit of {LARGEST_FILE // 10**6} MB"
        raise OSError(errno.EFBIG, f"{limit}; if it is a notebook, clear its outputs")


def read_within_limit(path: Path) -> bytes:
    check_size(path.stat().st_size)
    return path.read_bytes()


class ScriptFile:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._encoding, _ = tokenize.detect_encoding(io.BytesIO(data).readline)
        self.cells = [Cell(data.decode(self._encoding))]

    def encode(self, cells: Sequence[Cell]) -> bytes:
        if self.cells[0].text.encode(self._encoding) != self._data:
            raise ValueError(f"saving it as {self._encoding} again would change other bytes too")
        return cells[0].text.encode(self._encoding)


def decode(data: bytes, path: Path) -> ScriptFile | Notebook:
    """Return the script or notebook in some bytes. Raises SyntaxError if they are neither."""
    try:
        # VS Code leaves a new notebook empty until it is first saved.
        return Notebook(data) if path.suffix == ".ipynb" and data.strip() else ScriptFile(data)
    except json.JSONDecodeError as error:
        raise SyntaxError(f"it is not valid JSON: {error}") from error
    except (ValueError, LookupError, RecursionError) as error:
        raise SyntaxError(str(error)) from error


def document_of(data: bytes, path: Path) -> Document:
    """Return the document in some bytes. If they cannot be decoded, it has one broken cell."""
    try:
        return Document(path, decode(data, path).cells)
    except SyntaxError as error:
        document = Document(path, [Cell("")])
        document.broken.append((document.cells[0], error))
        # Imports are ASCII, and in a notebook's JSON each is at the start of a string or a line.
        document.undecoded = re.sub(r'"|\\n', "\n", ascii_text(data))
        return document
