"""The folders that a script or a project adds to Python's import path."""

from __future__ import annotations

import ast
import glob
import os
import re
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from flake8_keras_leaks.project.settings import SettingsError, read_pyproject

SOMEWHERE = f"{os.sep}?"  # Stands for a folder that only a run would show.
SAME_PATH = {"abspath", "realpath", "normpath", "expanduser", "fspath", "str", "resolve"}
SAME_PATH |= {"absolute", "as_posix"}
DEEPEST_EXPRESSION = 30
FOLDER_KEYS = ("members", "path", "where", "package-dir", "from", "pythonpath")
LOCAL_REQUIREMENT = re.compile(r"^\s*(?:-e\s+|--editable[\s=]+)?(?:file:)?(\.[^\s\[#]*)", re.M)


class Added(NamedTuple):
    """What a script puts before and after the usual folders."""

    first: tuple[str, ...] = ()
    last: tuple[str, ...] = ()


def added_by_script(
    file: str, text: str, root: str, top: str, is_allowed: Callable[[str], bool]
) -> Added:
    """Return the allowed folders that a script adds to its path. `top` is its repository's."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Added()
    paths = _Paths(file, tree)
    first: list[str] = []
    last: list[str] = []
    for is_first, expression in sorted(_additions(tree), key=lambda each: each[1].lineno):
        for path in paths.values_of(expression):
            folders = _may_mean(path, (os.path.dirname(file), root, top), top)
            if folder := next(filter(is_allowed, folders), None):
                first.insert(0, folder) if is_first else last.append(folder)
    return Added(tuple(first), tuple(last))


def _additions(tree: ast.AST) -> Iterator[tuple[bool, ast.expr]]:
    for node in ast.walk(tree):
        match node:
            case ast.Call(ast.Attribute(owner, method), [*_, added]) if _is_the_path(owner):
                if method in ("append", "insert", "extend"):
                    yield method == "insert", added
            case ast.Call(ast.Attribute(_, "addsitedir"), [added]):
                yield False, added
            case ast.AugAssign(target, _, added) if _is_the_path(target):
                yield False, added
            case ast.Assign([target], ast.BinOp(left, _, right)) if _is_the_path(target):
                yield (False, right) if _is_the_path(left) else (True, left)
            case ast.Assign([ast.Subscript(target)], added) if _is_the_path(target):
                yield True, added


def _is_the_path(node: ast.expr) -> bool:
    match node:
        case ast.Attribute(ast.Name("sys") | ast.Attribute(_, "sys"), "path") | ast.Name("path"):
            return True
    return False


def _may_mean(path: str, starts: tuple[str, ...], top: str) -> Iterator[str]:
    """Yield the folders that a path may mean. One from another machine is matched by its end."""
    path = path.replace("\\", "/")
    parts = Path(path).parts
    is_foreign = (os.path.isabs(path) or ":" in path) and not path.startswith(top)
    tails = [os.path.join(*parts[i:]) for i in range(1, len(parts))] if is_foreign else [path]
    return (os.path.normpath(os.path.join(start, tail)) for tail in tails for start in starts)


class _Paths:
    """Works out the usual spellings of a path, with os.path, pathlib and strings."""

    def __init__(self, file: str, tree: ast.AST) -> None:
        self._file = file
        self._variables: dict[str, ast.expr] = {}
        for node in ast.walk(tree):
            match node:
                case (
                    ast.Assign([ast.Name(name)], value)
                    | ast.AnnAssign(ast.Name(name), _, ast.expr() as value)
                    | ast.For(ast.Name(name), value)
                ):
                    self._variables.setdefault(name, value)

    def values_of(self, node: ast.expr) -> list[str]:
        match node:
            case ast.Call(ast.Name("str"), [inner]):
                return self.values_of(inner)
            case ast.Name(name) if isinstance(self._variables.get(name), ast.List | ast.Tuple):
                node = self._variables[name]
        items = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
        return [self._value(item, 0) for item in items]

    def _value(self, node: ast.expr, depth: int) -> str:
        def value(inner: ast.expr) -> str:
            return self._value(inner, depth + 1) if depth < DEEPEST_EXPRESSION else SOMEWHERE

        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Name("__file__"):
                return self._file
            case ast.Name(name) if name in self._variables:
                definition = self._variables.pop(name)  # It may mention itself.
                found, self._variables[name] = value(definition), definition
                return found
            case ast.Attribute(_, "pardir"):
                return os.pardir
            case ast.Attribute(_, "sep"):
                return os.sep
            case ast.Attribute(owner, "parent"):
                return self._parent(value(owner))
            case ast.Subscript(ast.Attribute(owner, "parents"), ast.Constant(int(index))):
                return self._parent(value(owner), min(index, DEEPEST_EXPRESSION) + 1)
            case ast.Subscript(owner, ast.Constant(0)) if _is_the_path(owner):
                return os.path.dirname(self._file)
            case ast.BinOp(left, ast.Div(), right):
                return os.path.join(value(left), value(right))
            case ast.BinOp(left, ast.Add(), right):
                return value(left) + value(right)
            case ast.JoinedStr(parts):
                return "".join(map(value, parts))
            case ast.FormattedValue(inner):
                return value(inner)
            case ast.Call(ast.Name(name), arguments):
                return self._call(name, [*map(value, arguments)])
            case ast.Call(ast.Attribute(owner, name), arguments):
                is_a_method = name == "joinpath" or (name in SAME_PATH and not arguments)
                return self._call(name, [*map(value, [owner] * is_a_method + arguments)])
        return SOMEWHERE

    def _call(self, name: str, arguments: list[str]) -> str:
        if name in ("getcwd", "cwd"):
            return os.curdir
        if name in ("join", "joinpath", "Path", "PurePath"):
            return os.path.join("", *arguments)
        if name in ("getfile", "getsourcefile"):
            return self._file
        if name == "dirname" and arguments:
            return self._parent(arguments[0])
        return arguments[0] if name in SAME_PATH and arguments else SOMEWHERE

    def _parent(self, path: str, levels: int = 1) -> str:
        return os.path.normpath(os.path.join(path, *[os.pardir] * levels))


def declared_by_project(root: str) -> list[str]:
    """Return a project's workspace members, path dependencies and own source folders."""
    try:
        tools = read_pyproject(Path(root), r"workspace|path\s*=|where|package-dir|from\s*=")
    except SettingsError:  # Whoever reads the settings reports that.
        tools = {}
    patterns = list(_local_folders(tools.get("tool")))
    for file in glob.glob(os.path.join(glob.escape(root), "requirements*.txt")):
        if os.path.isfile(file) and os.access(file, os.R_OK):
            patterns += LOCAL_REQUIREMENT.findall(Path(file).read_text("utf-8-sig", "replace"))
    matches = (glob.glob(os.path.join(glob.escape(root), pattern)) for pattern in patterns)
    members = (os.path.normpath(each) for found in matches for each in sorted(found))
    return [folder for each in members for folder in (each, os.path.join(each, "src"))]


def _local_folders(value: Any, key: str = "") -> Iterator[str]:
    """Yield the folders in the tables of uv, Poetry, setuptools or pytest, going by their keys."""
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _local_folders(inner, key if key == "package-dir" else name)
    elif isinstance(value, list):
        for inner in value:
            yield from _local_folders(inner, key)
    elif key in FOLDER_KEYS and isinstance(value, str) and "\0" not in value:
        yield value
