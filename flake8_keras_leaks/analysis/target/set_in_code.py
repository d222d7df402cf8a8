"""What a file's own code and notebook commands set. A comment or a docstring sets nothing."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from flake8_keras_leaks.documents import syntax
from flake8_keras_leaks.documents.ast_nodes import constants_set_by, last_name

# Both as the magic is written and as an export calls it.
ENV_MAGIC = r"""(?:%|["'])(?:set_)?env["',\s]+{}[=\s]+["']?(\w+)"""


def commands(source: str, as_written: str) -> str:
    """Return the magics and shell commands of a notebook or its export, each on its own line."""
    written = as_written.split("\n")
    pairs = enumerate(zip(written, source.split("\n"), strict=False), 1)
    numbers = {number for number, (theirs, ours) in pairs if theirs != ours}
    for node in _nodes(source, having="get_ipython"):
        if isinstance(node, ast.Call) and last_name(node) == "get_ipython":
            numbers.add(node.lineno)
    return "\n".join(line * (number in numbers) for number, line in enumerate(written, 1))


@lru_cache(maxsize=512)  # Each file that imports a module asks about it again.
def variable_values(name: str, source: str, as_written: str) -> Sequence[tuple[int, str]]:
    """Return each line that sets an environment variable to a literal, with the value."""
    found = [
        (getattr(node, "end_lineno", 0), str(value))
        for node in _nodes(source, having=name)
        for setting, value in constants_set_by(node)
        if setting == name
    ]
    lines = commands(source, as_written).split("\n") if name in as_written else ()
    for number, line in enumerate(lines, 1):
        found += [(number, value) for value in re.findall(ENV_MAGIC.format(name), line)]
    return found


@lru_cache(maxsize=512)
def backends_loaded(source: str) -> Sequence[str]:
    """Return the literals that the code gives to Keras's `set_backend`."""
    found = []
    for node in _nodes(source, having="set_backend"):
        match node:
            case ast.Call(args=[ast.Constant(str(name))]) if last_name(node) == "set_backend":
                found.append(name)
    return found


def _nodes(source: str, having: str) -> Iterator[ast.AST]:
    """Yield the nodes of a text that has a word, which spares most files a parse."""
    if having in source:
        yield from ast.walk(syntax.parse(source))
