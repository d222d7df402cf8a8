"""Turns an IPython cell into Python, line for line and column for column."""

from __future__ import annotations

import io
import re
import tokenize
from collections.abc import Sequence

from flake8_keras_leaks.syntax import parse

# The cell magics whose body runs as Python in the notebook's own process.
PYTHON_BODY = ("capture", "debug", "memit", "prun", "time", "timeit")
CELL_MAGIC = re.compile(r"\s*%%(\w*)")
TIMED = re.compile(r"(\s*)(%(?:time|timeit|prun|memit)\s+)(?![\s-])")
MAGIC = re.compile(
    r"""(?P<indent>\s*)
    (?: (?P<targets>[\w.,()\[\]\s]+=\s*)? [%!]  # %magic, !shell, names = !shell
      | [?/,;]                                  # ?help and the autocall escapes
      | [\w.*]+\?\??\s*$                        # help?
      | (?P<bare>cat|cd|conda|cp|env|ll|load_ext|ls|matplotlib|mkdir|mv|pip|pwd|rm|run)\s
    )""",
    re.VERBOSE,
)
STAND_IN = "get_ipython()"


def as_python(cell: Sequence[str]) -> list[str]:
    """As many lines as the cell has. They are empty if the cell is in another language."""
    lines = list(cell)
    for index, line in enumerate(lines):
        if magic := CELL_MAGIC.match(line):
            if magic[1] not in PYTHON_BODY:
                return [""] * len(lines)
            lines[index] = ""
        elif line.strip() and not line.lstrip().startswith("#"):
            break
    continued = False
    for index, line in enumerate(lines):
        if continued:
            lines[index] = ""
        elif (magic := MAGIC.match(line)) and _starts_statement(lines[:index]):
            if magic["bare"] and not _is_command(line):
                continue
            lines[index] = _timed(line) or f"{magic['indent']}{magic['targets'] or ''}{STAND_IN}"
        else:
            continue
        continued = line.endswith("\\")
    return lines


def _timed(line: str) -> str | None:
    """`%time model.fit(x)` as `0;    model.fit(x)`."""
    timed = TIMED.match(line)
    python = timed and timed[1] + "0;".ljust(len(timed[2])) + line[timed.end() :]
    return python if python and _parses(python) else None


def _is_command(line: str) -> bool:
    """`pip install x` works without its `%`, but `env = make()` and `run (` are Python."""
    return not _parses(line) and not re.match(r"\s*\w+\s+([-+*/|&]?=|[(\[,:]|\.\w+\()", line)


def _parses(line: str) -> bool:
    try:
        parse(line.strip())
    except SyntaxError:
        return False
    return True


def _starts_statement(lines_above: Sequence[str]) -> bool:
    """Not so inside brackets or a string, where `% 2` and `!= 0` are Python."""
    text = "".join(f"{line.lstrip()}\n" for line in lines_above)
    try:
        for _ in tokenize.generate_tokens(io.StringIO(text).readline):
            pass
    except (tokenize.TokenError, SyntaxError):
        return False
    return True
