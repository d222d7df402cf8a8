"""Python's own parser, silent, and with every refusal as a SyntaxError."""

from __future__ import annotations

import ast
import symtable
import warnings

_hashes_of_valid_sources: set[int] = set()  # A file is both linted and imported.


def parse(source: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # About the user's escape sequences, for instance.
        try:
            return ast.parse(source)
        except ValueError as error:
            raise SyntaxError(str(error)) from error
        except (RecursionError, MemoryError) as error:
            raise SyntaxError("it is too large, or nested too deeply") from error


def validate(source: str) -> None:
    """Raise SyntaxError if a text is not Python. It is quicker than `parse`."""
    if hash(source) in _hashes_of_valid_sources:
        return
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            symtable.symtable(source, "<source>", "exec")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            parse(source)  # It accepts a little more, such as a stray `nonlocal`.
    _hashes_of_valid_sources.add(hash(source))
