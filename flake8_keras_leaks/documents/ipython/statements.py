"""Replaces the statements that only IPython knows: magics, shell commands, help and autocalls."""

from __future__ import annotations

import ast
import re
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from flake8_keras_leaks.documents.ipython.magics import AUTOMAGICS, RUN_THEIR_LINE
from flake8_keras_leaks.documents.ipython.translation import Line
from flake8_keras_leaks.documents.syntax import parse

STAND_IN = "get_ipython()"
ESCAPES = tuple("!%?,;/")
HELP = re.compile(r"[\w*](\[-?\d+\])*\?\??\s*$")
AUTOCALL = re.compile(r"([/,;])(\S+) ?(.*)")
# After a magic's name, these show that it is a variable in a statement of several lines.
LIKE_PYTHON = re.compile(r"\s+([-+*/|&]?=|[(\[,:]|\.\w+\()")
RUNNERS = re.compile(
    "|".join(rf"%?{name}(?:\s+(?:{options})(?=\s))*\s+" for name, options in RUN_THEIR_LINE.items())
)


class _Command(NamedTuple):
    """Where IPython's syntax begins and ends. `first` and `last` are indexes of lines."""

    first: int
    column: int
    last: int


def without_commands(cell: Sequence[Line]) -> list[Line]:
    """Return the same number of lines, with Python in place of each command."""
    lines = list(cell)
    for index, column, last in _commands([line.text for line in cell]):
        own = lines[index : last + 1]
        python = _timed(own, column) or _autocall(own, column) or _stand_in(own, column)
        lines[index : last + 1] = python
    return lines


def _commands(texts: Sequence[str]) -> Iterator[_Command]:
    """Yield the commands. One can hold a lone quote, so each statement is tokenized alone."""
    index = 0
    while index < len(texts):
        text = texts[index].lstrip()
        last, command = index, None
        if text.startswith(ESCAPES) or _is_automagic(text, is_alone=len(texts) == 1):
            command = _continued(texts, index, len(texts[index]) - len(text))
        elif text and not text.startswith("#"):
            last, command = _read_statement(texts, index)
        if command:
            yield command
        index = (command.last if command else last) + 1


def _read_statement(texts: Sequence[str], start: int) -> tuple[int, _Command | None]:
    """Return the index of a statement's last line, and any command that it holds."""
    following = (f"{texts[index]}\n" for index in range(start, len(texts)))
    depth, assignments, previous = 0, 0, ""
    with suppress(tokenize.TokenError, SyntaxError, ValueError):  # The parser will report it.
        for token in tokenize.generate_tokens(lambda: next(following, "")):
            index = start + token.start[0] - 1
            if token.type == tokenize.NEWLINE:
                is_help = previous == "?" and HELP.search(texts[index])
                indent = len(texts[start]) - len(texts[start].lstrip())
                return index, _Command(start, indent, index) if is_help else None
            if token.type not in (tokenize.OP, tokenize.ERRORTOKEN):
                previous = ""
            elif token.string in ("!", "%") and (previous, depth, assignments) == ("=", 0, 1):
                return index, _continued(texts, index, token.start[1])
            elif token.string.strip():
                depth += (token.string in "([{") - (token.string in ")]}")
                assignments += token.string == "=" and depth == 0
                previous = token.string
    return len(texts), None


def _continued(texts: Sequence[str], index: int, column: int) -> _Command:
    last = index
    while texts[last].endswith("\\") and last + 1 < len(texts):
        last += 1
    return _Command(index, column, last)


def _is_automagic(text: str, is_alone: bool) -> bool:
    """Whether a line is a magic without its `%`, as `pip install x` is."""
    name = text.partition(" ")[0]
    if name not in AUTOMAGICS or _statements(text) is not None:
        return False
    if is_alone:
        return not text[len(name) :].lstrip().startswith(("=", ","))
    return not LIKE_PYTHON.match(text, len(name))


def _timed(lines: Sequence[Line], column: int) -> list[Line] | None:
    """Return the Python in such as `%time model.fit(x)`, in its own columns if possible."""
    first, *rest = lines
    runner = RUNNERS.match(first.text, column)
    if not runner:
        return None
    before, code = first.text[:column], first.text[runner.end() :]
    statements = _statements("\n".join([code, *(line.text for line in rest)]))
    if not statements:
        return None
    is_assigned = bool(before.strip())
    if hasattr(statements[0], "body"):  # A loop cannot follow a semicolon.
        return None if is_assigned else [first.without(column, runner.end()), *rest]
    # Of these magics, only %time gives the value of its expression.
    is_value = runner[0].split()[0] == "%time" and isinstance(statements[0], ast.Expr)
    filler = "" if is_assigned and is_value and len(statements) == 1 else "...;"
    return [first.saying(before + filler.ljust(len(runner[0])) + code), *rest]


def _autocall(lines: Sequence[Line], column: int) -> list[Line] | None:
    """Return the call that an escape stands for.

    `/f a b` is `f(a, b)`, `,f a b` is `f("a", "b")`, and `;f a b` is `f("a b")`.
    """
    line = lines[0]
    if len(lines) > 1 or not (match := AUTOCALL.match(line.text, column)):
        return None
    escape, name, rest = match.groups()
    words = [rest] if escape == ";" else rest.split() or [""]
    call = f"{name}({', '.join(words if escape == '/' else map(repr, words))})"
    moved = line.without(column, column + 1)
    return [moved.saying(line.text[:column] + call)] if _statements(call) else None


def _stand_in(lines: Sequence[Line], column: int) -> list[Line]:
    """Return a call that spans all of a command's lines, so that no fix is put between them."""
    texts = [lines[0].text[:column] + STAND_IN.removesuffix(")"), *[""] * (len(lines) - 1)]
    texts[-1] += ")"
    return [line.saying(text) for line, text in zip(lines, texts, strict=True)]


def _statements(source: str) -> list[ast.stmt] | None:
    try:
        return parse(source).body
    except SyntaxError:
        return None
