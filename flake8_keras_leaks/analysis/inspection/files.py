"""Whether some code may replace the file that a model is loaded from."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable
from pathlib import PureWindowsPath

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.inspection.models import Use
from flake8_keras_leaks.analysis.inspection.project import Project
from flake8_keras_leaks.documents.ast_nodes import (
    DEFINITIONS,
    FUNCTIONS,
    LOOPS,
    arguments_of,
    imports_of,
    last_name,
)
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.knowledge import apis
from flake8_keras_leaks.knowledge.schema import MAKES_A_MODEL, Meaning


def served_code(project: Project, has_pages: bool) -> set[ast.AST]:
    """Return the code that may run between two requests: all but start-up and dead functions.

    With `has_pages`, a Streamlit script has no start-up, since it runs again as a whole.
    """
    trees = [code.tree for code in project.files.values()]
    statements = [each for tree in trees for each in tree.body]
    roots = [
        each
        for each in statements
        if not isinstance(each, DEFINITIONS) or each.decorator_list or getattr(each, "bases", False)
    ]
    again = [code.tree for code in project.files.values() if has_pages and _is_a_page(code)]
    return {
        node
        for node in project.reach(roots)
        if node in project.nodes
        and any(isinstance(e, (*FUNCTIONS, *LOOPS)) or e in again for e in project.ancestors(node))
    }


def _is_a_page(code: Code) -> bool:
    imported = (name for each in code.imports for name in imports_of(each).values())
    return knowledge.rerun_row(imported) is not None


def use_of_files(project: Project, paths: Iterable[ast.expr], code: Collection[ast.AST]) -> Use:
    """Tell what the calls in `code` do to the files that these expressions name."""
    calls = [each for each in code if isinstance(each, ast.Call)]
    trains = any(knowledge.method_means(last_name(each), Meaning.TRAIN) for each in calls)
    found = Use.READ
    for path in paths:
        own, parts = set(project.derivation(path)), _parts(project, path)
        uses = (_use(project, each, path, parts, trains) for each in calls if each not in own)
        found = max([found, *uses])
    return found


def _use(project: Project, call: ast.Call, path: ast.expr, ours: list[str], trains: bool) -> Use:
    name, library = last_name(call), project.library(call.func)
    if apis.RUNS_A_COMMAND.fullmatch(library):
        return Use.UNKNOWN
    is_writer = name in apis.SAVES_A_MODEL or apis.WRITES.fullmatch(name) or _opens_to_write(call)
    if not is_writer and (
        apis.READS.fullmatch(name)
        or name in (*apis.PURE_METHODS, "open")
        or apis.PURE_FUNCTIONS.fullmatch(library)
        or (library and knowledge.meaning(library) & MAKES_A_MODEL)
    ):
        return Use.READ
    is_own = project.callees(call) and not isinstance(call.func, ast.Attribute)
    if is_own or not arguments_of(call) or _is_only_if_missing(project, call, ours):
        return Use.READ  # The project's own function is among the code that is looked at.
    operands = arguments_of(call) if is_writer else _direct_paths(project, call)
    theirs = [part for each in operands for part in _parts(project, each)]
    if (ours and ours[-1] in theirs) or any(_is_same(project, each, path) for each in operands):
        return Use.CHANGED
    names_another = any(PureWindowsPath(each).suffix for each in theirs) and bool(ours)
    if not is_writer or (names_another and not any(map(_is_only_a_suffix, theirs))):
        return Use.READ
    # The name is worked out at run time, as an upload's is.
    is_a_model = name in apis.SAVES_A_MODEL or any(
        each.endswith(apis.MODEL_SUFFIXES) for each in theirs
    )
    is_in_our_folder = not set(ours[:-1]).isdisjoint(theirs[-1:])
    return (
        Use.CHANGED if is_a_model or is_in_our_folder or (trains and name == "save") else Use.READ
    )


def _opens_to_write(call: ast.Call) -> bool:
    modes = [*call.args[1:2], *(each.value for each in call.keywords if each.arg == "mode")]
    is_writing = any(set(str(getattr(each, "value", "w"))) & set("wax+") for each in modes)
    return last_name(call) == "open" and is_writing


def _direct_paths(project: Project, call: ast.Call) -> list[ast.expr]:
    """Return what may be a path among a call's operands, leaving out what was loaded from one."""
    receiver = [call.func.value] if isinstance(call.func, ast.Attribute) else []
    return [
        each for each in (*receiver, *arguments_of(call)) if _may_be_a_path(project, each, set())
    ]


def _may_be_a_path(project: Project, value: ast.expr, followed: set[ast.AST]) -> bool:
    for node in ast.walk(value):
        is_pure = last_name(node) in apis.PURE_METHODS or (
            isinstance(node, ast.Call) and apis.PURE_FUNCTIONS.fullmatch(project.library(node.func))
        )
        if isinstance(node, ast.Call) and not is_pure:
            return False
        for binder in set(project.meaning(node).binders) - followed:
            followed.add(binder)
            if not all(
                _may_be_a_path(project, e, followed) for e in project.assigned(binder) or ()
            ):
                return False
    return True


def _parts(project: Project, path: ast.expr) -> list[str]:
    """Return the folder and file names that are written out for a path, with the file's last."""
    nodes = [each for each in project.derivation(path) if isinstance(each, ast.Constant)]
    nodes = [each for each in nodes if not isinstance(project.parent(each), ast.Subscript)]
    nodes.sort(key=lambda each: (each.lineno, each.col_offset))
    texts = [each.value for each in nodes if isinstance(each.value, str)]
    parts = [part for text in texts for part in re.split(r"[/\\]", text) if part.strip(".")]
    return sorted(parts, key=lambda part: part.endswith(apis.MODEL_SUFFIXES))


def _is_only_a_suffix(part: str) -> bool:
    return part in apis.MODEL_SUFFIXES


def _is_same(project: Project, one: ast.expr, other: ast.expr) -> bool:
    return not set(project.meaning(one).binders).isdisjoint(project.meaning(other).binders)


def _is_only_if_missing(project: Project, call: ast.Call, ours: list[str]) -> bool:
    """Whether the call is under `if not exists(path)`, as a download at first use is."""
    inner: ast.AST = call
    for outer in project.ancestors(call):
        match outer:
            case ast.If(ast.UnaryOp(ast.Not(), ast.Call() as test), body) if inner in body:
                is_a_test = last_name(test) in ("exists", "isfile", "is_file", "isdir")
                if is_a_test and ours and ours[-1] in _parts(project, test):
                    return True
        inner = outer
    return False
