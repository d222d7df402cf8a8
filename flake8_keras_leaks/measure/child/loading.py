"""Gives Python the program's files with probes in them. No bytecode of those is cached."""

from __future__ import annotations

import ast
import builtins
import functools
import linecache
import os
import sys
import sysconfig
import types
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from typing import Any

from .instrument import FUNCTIONS, Requests, in_order, instrument, instrument_for_autograph

INSTALLED = {"site-packages", "dist-packages"}
GENERATED = "__autograph_generated_file"
_compile: Any = builtins.compile


def parse(source: str | bytes, filename: str) -> ast.Module:
    return _compile(source, filename, "exec", ast.PyCF_ONLY_AST, True)  # type: ignore[no-any-return]


@functools.lru_cache(maxsize=None)
def is_installed(filename: object) -> bool:
    """Whether code is a library's, Python's or ours, or was made up by one of them."""
    if not isinstance(filename, str) or filename.startswith("<frozen ") or GENERATED in filename:
        return True
    if os.path.basename(filename).startswith("keras_release"):  # The project's copy of release().
        return True
    path = os.path.join(os.path.realpath(filename), "")
    ours = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    folders = ours, sysconfig.get_path("stdlib"), sysconfig.get_path("scripts")
    is_in_one = path.startswith(tuple(os.path.join(os.path.realpath(each), "") for each in folders))
    return is_in_one or not INSTALLED.isdisjoint(path.split(os.sep))


class ProjectFiles:
    """Gives probes to each file in the project's folders, but for installed packages."""

    def __init__(self, plan: dict[str, Any], announce: Callable[[list[str]], None]) -> None:
        """Follow `plan`, and give `announce` the keys of the regions in each loaded file."""
        self._folders = tuple(os.path.join(folder, "") for folder in plan["folders"])
        self._fixed_texts: dict[str, str] = plan["fixed_texts"]
        self._requests = {path: Requests(*each) for path, each in plan["requests"].items()}
        self._announce = announce
        self._known: dict[str, bool] = {}

    def __contains__(self, filename: object) -> bool:
        if not isinstance(filename, str):
            return False
        if filename not in self._known:
            path = os.path.realpath(filename)
            folders = [folder for folder in self._folders if path.startswith(folder)]
            # A script may itself lie in an installed package, and its neighbours then count.
            is_own = folders and (not is_installed(path) or is_installed(max(folders, key=len)))
            self._known[filename] = bool(is_own) and os.path.isfile(path)
        return self._known[filename]

    def requests(self, filename: str) -> Requests:
        return self._requests.get(os.path.realpath(filename), Requests())

    def add_probes(self, tree: ast.Module, filename: str, rerun: bool = False) -> ast.Module:
        origin = os.path.realpath(filename)
        self._announce(instrument(tree, origin, self.requests(filename), rerun))
        return tree

    def code(self, filename: str, source: Any = None, rerun: bool = False) -> types.CodeType:
        """Return a file's code, compiled with probes.

        `source` is the text or the tree that a runner has. The runner may `rerun` the code.
        """
        if fixed := self._fixed_texts.get(os.path.realpath(filename)):
            show_as(filename, source := fixed)
        with open(filename, "rb") as file:
            text = source if isinstance(source, (str, bytes)) else file.read()
        try:
            tree = source if isinstance(source, ast.Module) else parse(text, filename)
            code = _compile(self.add_probes(tree, filename, rerun), filename, "exec", 0, True)
        except (SyntaxError, RecursionError):  # It may be nested too deeply to take probes.
            code = None
        if code is None:
            code = _compile(text, filename, "exec", 0, True)
            print(f"keras-leaks: {filename} is nested too deeply to watch", file=sys.stderr)
        return code  # type: ignore[no-any-return]

    def serve_imports(self) -> None:
        get_code = SourceFileLoader.get_code

        def with_probes(loader: SourceFileLoader, name: str) -> types.CodeType | None:
            return self.code(loader.path) if loader.path in self else get_code(loader, name)

        SourceFileLoader.get_code = with_probes  # type: ignore[assignment, method-assign]

    def serve_compile(self) -> None:
        """Make the built-in `compile` put probes into these files.

        Runners such as Streamlit, `%run` and runpy compile a script by themselves.
        """

        def with_probes(
            source: Any, filename: Any, mode: str, flags: int = 0, *rest: Any, **kw: Any
        ) -> Any:
            caller = str(sys._getframe(1).f_globals.get("__name__"))
            # pytest would cache the code, and a notebook's cells have their probes already.
            is_left_alone = caller.startswith(("_pytest.", "codeop")) or flags & ast.PyCF_ONLY_AST
            name = os.fspath(filename) if isinstance(filename, os.PathLike) else filename
            if mode == "exec" and not is_left_alone and name in self:
                return self.code(name, source, rerun=caller != "runpy")
            kw = kw if rest else {**kw, "dont_inherit": True}  # Not this file's `annotations`.
            return _compile(source, filename, mode, flags, *rest, **kw)

        builtins.compile = with_probes

    def serve_autograph(self, parser: Any) -> None:
        """Give probes to the functions that AutoGraph compiles anew from their text."""
        parse_entity = parser.parse_entity

        def with_probes(entity: Any, future_features: Any) -> Any:
            node, source = parse_entity(entity, future_features)
            code = getattr(entity, "__code__", None)
            if code is None or code.co_filename not in self:
                return node, source
            path, text = code.co_filename, "".join(linecache.getlines(code.co_filename))
            with suppress(SyntaxError, RecursionError):  # The file has changed, or is too deep.
                origin, requests = os.path.realpath(path), self.requests(path)
                for each in in_order(parse(text, path)):
                    is_it = _identity(each) == (code.co_name, code.co_firstlineno)
                    if is_it and instrument_for_autograph(each, origin, requests):
                        return parser.gast.ast_to_gast(each), text
            return node, source

        parser.parse_entity = with_probes


def _identity(node: ast.AST) -> tuple[str, int] | None:
    if isinstance(node, FUNCTIONS):
        return node.name, min([node.lineno, *(each.lineno for each in node.decorator_list)])
    return None


def show_as(filename: str, text: str) -> None:
    """Let tracebacks and `inspect` see the text that runs, where that is not the file's."""
    lines = [f"{line}\n" for line in text.split("\n")]
    linecache.cache[filename] = (len(text), None, lines, filename)
