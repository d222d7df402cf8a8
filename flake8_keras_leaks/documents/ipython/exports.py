"""Brings out the Python that a script exported from a notebook holds in strings.

nbconvert writes a `%%time` cell as `get_ipython().run_cell_magic('time', '', '...')`.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence

from flake8_keras_leaks.documents.ipython.cells import as_python, header
from flake8_keras_leaks.documents.ipython.statements import STAND_IN
from flake8_keras_leaks.documents.ipython.translation import Line, Translation, numbered
from flake8_keras_leaks.documents.syntax import parse

LINE_END = re.compile(r"\r\n|\r|\n")
CHARACTER = re.compile(r"\\(?:x..|u....|U.{8}|N\{.*?\}|[0-7]{1,3}|.)|.")


def expanded(source: str) -> Translation | None:
    """Return a valid script with its magics' Python brought out, or None if it has none."""
    if not re.search(r"get_ipython\(\)\.\w*magic\(", source):
        return None
    texts = LINE_END.split(source)
    try:
        tree = parse(source)
    except SyntaxError:  # It nests too deeply, which the analysis will report.
        return None
    replacements = {
        node.lineno: (node.end_lineno or node.lineno, python)
        for node in ast.walk(tree)
        if isinstance(node, ast.Expr | ast.Assign) and (python := _python_of(node, texts))
    }
    lines: list[Line] = []
    replaced_until = 0
    for line in numbered(texts):
        if line.number in replacements:
            replaced_until, python = replacements[line.number]
            lines += python
        elif line.number > replaced_until:
            lines.append(line)
    return Translation(lines) if replacements else None


def _python_of(statement: ast.Expr | ast.Assign, texts: Sequence[str]) -> list[Line]:
    """Restore the magic that a statement was made from, and read it as in a notebook."""
    match call := statement.value:
        case ast.Call(ast.Attribute(ast.Call(ast.Name("get_ipython")), method), [*_, last], []):
            values = [each.value for each in call.args if isinstance(each, ast.Constant)]
        case _:
            return []
    words = [value for value in values if isinstance(value, str)]
    if len(words) < len(call.args) or not _has_its_lines_to_itself(statement, texts):
        return []
    before = _up_to(texts[call.lineno - 1], call.col_offset)
    code = _decoded(words[-1], last, texts)
    is_cell = method == "run_cell_magic" and len(words) == 3 and not before
    if is_cell:
        cell = [_after(f"%%{words[0]}", code[0].without(0, len(code[0].text))), *code]
    elif method in ("run_line_magic", "magic") and len(code) == 1:
        cell = [_after(before + "%" + "".join(f"{name} " for name in words[:-1]), code[0])]
    else:
        return []
    try:
        python = as_python(cell)
    except SyntaxError:  # The script itself is valid, so this is no reason to leave it unchecked.
        return []
    if is_cell:
        python[0] = python[0].saying(header(python))
    has_code = any(line.text.strip() and not line.text.endswith(STAND_IN) for line in python)
    return python if has_code else []


def _has_its_lines_to_itself(statement: ast.Expr | ast.Assign, texts: Sequence[str]) -> bool:
    last = texts[(statement.end_lineno or statement.lineno) - 1]
    before = _up_to(texts[statement.lineno - 1], statement.col_offset)
    after = last[len(_up_to(last, statement.end_col_offset or 0)) :]
    is_alone = not before.strip() and after.strip()[:1] in ("", "#")
    return is_alone and statement.value.lineno == statement.lineno


def _decoded(value: str, literal: ast.expr, texts: Sequence[str]) -> list[Line]:
    """Return the lines of a string's value, with the column where each character is written."""
    text = texts[literal.lineno - 1]
    start = len(_up_to(text, literal.col_offset))
    end = len(
        _up_to(text, (literal.end_col_offset or 0) if literal.end_lineno == literal.lineno else 0)
    )
    opening = start + 1 + (text[start] in "uU")
    columns = [character.start() for character in CHARACTER.finditer(text, opening, end)]
    if len(columns) != len(value) + 1:  # Someone has rewritten it, so its start has to do.
        columns = [start] * (len(value) + 1)
    ends = list(LINE_END.finditer(value))
    starts, stops = (
        [0, *(each.end() for each in ends)],
        [*(each.start() for each in ends), len(value)],
    )
    return [
        Line(value[first:stop], literal.lineno, columns[first : stop + 1])
        for first, stop in zip(starts, stops, strict=True)
    ]


def _after(prefix: str, line: Line) -> Line:
    return Line(prefix + line.text, line.number, [line.column(0)] * len(prefix) + [*line.columns])


def _up_to(text: str, utf8_offset: int) -> str:
    return text.encode()[:utf8_offset].decode()
