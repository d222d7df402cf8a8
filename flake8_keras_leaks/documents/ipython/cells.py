"""Turns a whole cell into Python: its prompts, its cell magics and its indentation."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress

from flake8_keras_leaks.documents.ipython import magics
from flake8_keras_leaks.documents.ipython.statements import without_commands
from flake8_keras_leaks.documents.ipython.translation import Line
from flake8_keras_leaks.documents.syntax import parse

IPYTHON_PROMPT = re.compile(r"\s*(?:(?:\[nav\] |\[ins\] )?In \[\d+\]: |\.{3,}: ?)")
PYTHON_PROMPT = re.compile(r"\s*(?:>>>|\.\.\.)[ \t]?")
FIRST_MAGIC = re.compile(r"\s*(%%?)(\S*)\s*(.*)")


def as_python(cell: Sequence[Line]) -> list[Line]:
    """Return a cell as Python, line for line. In another language, its lines are empty.

    Raises SyntaxError, with a place in the user's text, if IPython could not run the cell.
    """
    filled = [line.text for line in cell if line.text.strip()]
    if any(map(IPYTHON_PROMPT.match, filled[:2])):
        cell = _without_prompts(cell, IPYTHON_PROMPT)
    try:
        return _read(cell)
    except SyntaxError:  # In a cell that is valid as it is, `>>>` can only be in a string.
        if not any(text.lstrip().startswith(">>>") for text in filled):
            raise
    return _read(_without_prompts(cell, PYTHON_PROMPT))


def header(lines: Sequence[Line]) -> str:
    """Return the line to put above a cell, since IPython takes one that is indented as a whole."""
    first = next((line.text for line in lines if _is_code(line)), "")
    return "if True:" if first.startswith((" ", "\t")) else ""


def _without_prompts(cell: Sequence[Line], prompt: re.Pattern[str]) -> list[Line]:
    margin = min(len(line.text) - len(line.text.lstrip()) for line in cell if line.text.strip())
    return [
        line.without(0, match.end() if (match := prompt.match(line.text)) else margin)
        if line.text.strip()
        else line.without(0, 0)
        for line in cell
    ]


def _read(cell: Sequence[Line]) -> list[Line]:
    nothing = [line.saying("") for line in cell]
    lines = list(cell)
    must_be_python = True
    for index, line in enumerate(cell):
        if not _is_code(line):
            continue
        magic = FIRST_MAGIC.match(line.text)
        escape, name, arguments = magic.groups() if magic else ("", "", "")
        if escape != "%%" or name.endswith("?"):
            if name in magics.DATABRICKS_TEXT:
                return nothing
            if name == "python":  # In Databricks it must stay first, so no fix may go above it.
                lines[index] = line.without(0, len(line.text) - len(arguments))
            # Jupyter has a line magic %sql too, and there Python follows it.
            if name in magics.DATABRICKS_LANGUAGES or (name == "run" and not arguments):
                must_be_python = False
            break
        if name in magics.KEEP_THEIR_BODY:
            return nothing
        # The body of a magic that we do not know is Python if it reads as Python.
        must_be_python &= name in magics.RUN_THEIR_BODY
        lines[index] = nothing[index]
    try:
        return _python_body(lines)
    except SyntaxError:
        if must_be_python:
            raise
    return nothing


def _python_body(lines: list[Line]) -> list[Line]:
    with suppress(SyntaxError):  # Most cells are plain Python.
        _check(lines)
        return lines
    lines = without_commands(lines)
    _check(lines)
    return lines


def _check(lines: Sequence[Line]) -> None:
    try:
        parse("\n".join([header(lines), *(line.text for line in lines), ""]))
    except SyntaxError as error:
        line = lines[min(max((error.lineno or 2) - 2, 0), len(lines) - 1)]
        error.lineno, error.offset = line.number, line.column(max(error.offset or 1, 1) - 1) + 1
        raise


def _is_code(line: Line) -> bool:
    return line.text.lstrip()[:1] not in ("", "#")
