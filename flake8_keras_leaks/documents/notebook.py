"""The JSON of an .ipynb file. Only the source of a changed cell is ever written anew."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from flake8_keras_leaks.documents.cells import Cell
from flake8_keras_leaks.documents.text import split_lines

_PUNCTUATION = re.compile(r"[\s,:]*")
CELL_TYPES = ("code", "markdown", "raw")
DATABRICKS = "application/vnd.databricks.v1+notebook"


def _without_outputs(members: dict[str, Any]) -> dict[str, Any]:
    """Drop a cell's outputs as soon as they are read, since they can take gigabytes."""
    members.pop("outputs", None)
    return members


_DECODER = json.JSONDecoder(object_hook=_without_outputs)


class _Json(NamedTuple):
    """A value, and where it stands in the text."""

    value: Any
    start: int
    end: int


class Notebook:
    """A notebook file and its Python cells. Raises ValueError for what is not a notebook."""

    def __init__(self, data: bytes) -> None:
        self._text = data.decode()  # A BOM stays in the text, and so is written back.
        document = _DECODER.decode(self._text.removeprefix("\ufeff"))
        if not isinstance(document, dict) or not isinstance(document.get("cells"), list):
            raise ValueError("it is not a notebook of format 4, which has a list of cells")
        self._counted = 0, 1  # A position in the text, and its line.
        self._sources: dict[int | None, _Json] = {}
        self.cells: list[Cell] = []
        language = (
            _lookup(document, "metadata", DATABRICKS, "language")
            or _lookup(document, "metadata", "kernelspec", "language")
            or _lookup(document, "metadata", "language_info", "name")
        )
        places = self._located(self._text.index("{"), depth=3).value["cells"].value
        for number, (cell, place) in enumerate(zip(document["cells"], places, strict=True), 1):
            own_language = _lookup(cell, "metadata", "vscode", "languageId")
            is_python = "python" in str(own_language or language or "python").lower()
            is_python = is_python or _is_marked_as_python(_lookup(cell, "source"))
            kind = _lookup(cell, "cell_type")
            if kind not in CELL_TYPES:  # To pass over it could hide code.
                raise ValueError(f"cell {number} has the unknown cell_type {kind!r}")
            if kind == "code" and is_python and _lookup(cell, "source"):
                self._sources[number] = place.value["source"]
                self.cells.append(self._read(number))

    def encode(self, cells: Sequence[Cell]) -> bytes:
        text = self._text
        for old, new in reversed(list(zip(self.cells, cells, strict=True))):
            if new.text != old.text:
                source = self._sources[old.number]
                text = text[: source.start] + self._written(source, new.text) + text[source.end :]
        return text.encode()

    def _located(self, start: int, depth: int) -> _Json:
        """Return the value at `start`. Down to a depth, its own values are located too."""
        opening = self._text[start]
        if not depth or opening not in "[{":
            value, end = _DECODER.raw_decode(self._text, start)
            return _Json(value, start, end)
        items: list[_Json] = []
        end = start + 1
        while self._text[position := self._next_token(end)] not in "]}":
            items.append(self._located(position, depth - 1))
            end = items[-1].end
        if opening == "[":
            return _Json(items, start, position + 1)
        members = {key.value: each for key, each in zip(items[::2], items[1::2], strict=True)}
        return _Json(_without_outputs(members), start, position + 1)

    def _next_token(self, position: int) -> int:
        gap = _PUNCTUATION.match(self._text, position)
        return gap.end() if gap else position

    def _pieces(self, source: _Json) -> list[_Json]:
        """Return the strings of a source, which is one string or a list of its lines."""
        return self._located(source.start, 1).value if isinstance(source.value, list) else [source]

    def _read(self, number: int) -> Cell:
        pieces = self._pieces(self._sources[number])
        if not all(isinstance(piece.value, str) for piece in pieces):
            raise ValueError(f"the source of cell {number} is not text")
        file_lines: list[int] = []
        in_line = False
        for piece in pieces:
            for line in split_lines(piece.value):
                if not in_line:
                    file_lines.append(self._line_at(piece.start))
                in_line = not line.endswith(("\n", "\r"))
        return Cell("".join(piece.value for piece in pieces), number, tuple(file_lines))

    def _line_at(self, position: int) -> int:
        """Return the line of a position, which is not before the last one that was asked for."""
        start, line = self._counted
        self._counted = position, line + self._text.count("\n", start, position)
        return self._counted[1]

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
