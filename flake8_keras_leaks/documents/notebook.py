"""The JSON of an .ipynb file. Only the source of a changed cell is ever written anew."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from flake8_keras_leaks.documents.cells import Cell
from flake8_keras_leaks.documents.text import split_lines

_PUNCTUATION = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
CELL_TYPES = ("code", "markdown", "raw")
DATABRICKS = "application/vnd.databricks.v1+notebook"


class _Json(NamedTuple):
    """A value, and where it stands in the text."""

    value: Any
    start: int
    end: int


class Notebook:
    """A notebook file and its Python cells. Raises ValueError for what is not a notebook."""

    def __init__(self, data: bytes) -> None:
        self._text = data.decode()  # A BOM stays in the text, and so is written back.
        document = json.loads(self._text.removeprefix("\ufeff"))
        if not isinstance(document, dict) or not isinstance(document.get("cells"), list):
            raise ValueError("it is not a notebook of format 4, which has a list of cells")
        self._line_starts = [0, *(end.end() for end in re.finditer("\n", self._text))]
        self._sources: dict[int | None, _Json] = {}
        self.cells: list[Cell] = []
        language = (
            _lookup(document, "metadata", DATABRICKS, "language")
            or _lookup(document, "metadata", "kernelspec", "language")
            or _lookup(document, "metadata", "language_info", "name")
        )
        cells = self._member(self._text.index("{"), "cells")
        for number, cell in enumerate(self._items(cells.start), 1):
            own_language = _lookup(cell.value, "metadata", "vscode", "languageId")
            is_python = "python" in str(own_language or language or "python").lower()
            is_python = is_python or _is_marked_as_python(_lookup(cell.value, "source"))
            kind = _lookup(cell.value, "cell_type")
            if kind not in CELL_TYPES:  # To pass over it could hide code.
                raise ValueError(f"cell {number} has the unknown cell_type {kind!r}")
            if kind == "code" and is_python and _lookup(cell.value, "source"):
                self._sources[number] = self._member(cell.start, "source")
                self.cells.append(self._read(number))

    def encode(self, cells: Sequence[Cell]) -> bytes:
        text = self._text
        for old, new in reversed(list(zip(self.cells, cells, strict=True))):
            if new.text != old.text:
                source = self._sources[old.number]
                text = text[: source.start] + self._written(source, new.text) + text[source.end :]
        return text.encode()

    def _items(self, start: int) -> Iterator[_Json]:
        """Yield the items of the array at `start`, or an object's keys and values in turn."""
        end = start + 1
        while True:
            gap = _PUNCTUATION.match(self._text, end)
            start = gap.end() if gap else end
            if self._text[start] in "]}":
                return
            value, end = _DECODER.raw_decode(self._text, start)
            yield _Json(value, start, end)

    def _member(self, start: int, name: str) -> _Json:
        items = self._items(start)
        return {key.value: value for key, value in zip(items, items, strict=True)}[name]

    def _pieces(self, source: _Json) -> list[_Json]:
        """Return the strings of a source, which is one string or a list of its lines."""
        return list(self._items(source.start)) if isinstance(source.value, list) else [source]

    def _read(self, number: int) -> Cell:
        pieces = self._pieces(self._sources[number])
        if not all(isinstance(piece.value, str) for piece in pieces):
            raise ValueError(f"the source of cell {number} is not text")
        file_lines: list[int] = []
        in_line = False
        for piece in pieces:
            for line in split_lines(piece.value):
                if not in_line:
                    file_lines.append(bisect_right(self._line_starts, piece.start))
                in_line = not line.endswith(("\n", "\r"))
        return Cell("".join(piece.value for piece in pieces), number, tuple(file_lines))

    def _written(self, source: _Json, text: str) -> str:
        """Return `text` as JSON, laid out and escaped like the `source` that it replaces."""
        pieces = self._pieces(source)
        literals = {piece.value: self._text[piece.start : piece.end] for piece in pieces}
        only_ascii = self._text[source.start : source.end].isascii()

        def literal(value: str) -> str:
            return literals.get(value) or json.dumps(value, ensure_ascii=only_ascii)

        if isinstance(source.value, str):
            return literal(text)
        opening = self._text[source.start : pieces[0].start]
        comma = self._text[pieces[0].end : pieces[1].start] if pieces[1:] else f",{opening[1:]}"
        closing = self._text[pieces[-1].end : source.end]
        return opening + comma.join(map(literal, split_lines(text))) + closing


def _is_marked_as_python(source: object) -> bool:
    """Whether a cell starts with `%python`, which Databricks allows in any notebook."""
    text = "".join(map(str, source)) if isinstance(source, list) else str(source)
    return bool(re.match(r"\s*%python\s", text))


def _lookup(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
