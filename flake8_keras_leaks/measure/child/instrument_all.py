"""Puts `watch`'s probes into every loop and function of a syntax tree.

These are in hot loops too, so until a sample is due they run no Python code of ours. Each is a test
of a built-in name, and does nothing where that is missing, as in a function that was pickled.
"""

from __future__ import annotations

import ast
import re
import zlib
from collections.abc import Iterator
from types import CodeType
from typing import Any, NamedTuple

from .instrument import COMPREHENSIONS, FUNCTIONS, LOOPS, first_statement, in_order, probe_items

LOOP, ITEMS, FUNCTION, SCRIPT = "loop", "items", "function", "script"
# Numba and its like compile a function's bytecode, and would reject the probes.
COMPILERS = {"jit", "njit", "vectorize", "guvectorize", "stencil", "cfunc"}
SIMPLE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Delete, ast.Expr, ast.Return)
KEY = re.compile(r"[a-z]+ \d+ \d+ \d+ (.+)")
PAUSES = (ast.Yield, ast.YieldFrom)


class RegionKey(NamedTuple):
    """Names a loop, a function or a script, in the same way in every process."""

    kind: str
    line: int
    end_line: int
    column: int
    origin: str  # The file, or whatever else tells this text from others.

    def __str__(self) -> str:
        return " ".join(map(str, self))

    @classmethod
    def parse(cls, text: str) -> RegionKey:
        kind, line, end_line, column, origin = text.split(" ", 4)
        return cls(kind, int(line), int(end_line), int(column), origin)


def source_file(code: CodeType) -> str:
    """Return the name of the file that a code object came from.

    cloudpickle sends a function to a worker without its file's name, but its probes have it.
    """
    if code.co_filename == "<dynamic-code>" and "keras_leaks_sample" in code.co_names:
        texts = (each for each in code.co_consts if isinstance(each, str))
        return next((match[1] for match in map(KEY.fullmatch, texts) if match), code.co_filename)
    return code.co_filename


def regions_in(tree: ast.Module, origin: str) -> Iterator[tuple[Any, RegionKey]]:
    """Yield the node and the key of each region in a tree, outermost first."""
    compiled = _compiled_names(tree)
    pending: list[tuple[Any, bool]] = [(tree, False)]
    while pending:
        node, in_loop = pending.pop()
        kind = None
        if isinstance(node, FUNCTIONS):
            if node.name in compiled:
                continue
            kind, in_loop = FUNCTION if _can_keep(node.body) else None, False
        elif isinstance(node, LOOPS):
            kind, in_loop = LOOP, True
        elif isinstance(node, ast.Lambda):  # Keras saves the bytecode of a Lambda layer's.
            continue
        elif not in_loop and _calls_for_each_item(node):
            kind, in_loop = ITEMS, True
        if kind:
            last = node.body[-1] if kind == LOOP else node  # A loop's `else` does not repeat.
            yield node, RegionKey(kind, node.lineno, last.end_lineno, node.col_offset, origin)
        pending.extend((child, in_loop) for child in ast.iter_child_nodes(node))


def instrument_all(tree: ast.Module, origin: str, rerun: bool = False) -> list[str]:
    """Put probes into `tree` in place, and return the keys of its regions other than generators.

    With `rerun`, the script itself is a region too.
    """
    regions = list(regions_in(tree, origin))
    if rerun and tree.body[first_statement(tree) :]:
        regions.append((tree, RegionKey(SCRIPT, 1, tree.body[-1].end_lineno or 1, 0, origin)))
    with_marks = {node for node, key in regions if key.kind != ITEMS and _can_keep(node.body)}
    generators = {node for node, key in regions if key.kind == FUNCTION and _is_generator(node)}
    file_number = zlib.crc32(origin.encode(errors="replace")) << 24
    for block in [block for node in with_marks for block in _blocks(node)]:
        block[:] = [each for statement in block for each in _marked(statement, file_number)]
    for node, key in regions:
        if key.kind == ITEMS:
            probe_items(node, str(key))
            continue
        ending = [] if node in generators else [_end_of_pass(key)]
        if node in with_marks and key.kind != SCRIPT:
            # What comes next is the work of the loop's header, or of the function's caller.
            ending.append(_mark(-file_number - key.line, in_caller=key.kind == FUNCTION))
        start = 0 if key.kind == LOOP else first_statement(node)
        probes = _guarded(ending, node if key.kind != SCRIPT else node.body[start])
        body = ast.Try(node.body[start:], [], [], [probes])
        node.body[start:] = [ast.copy_location(body, node.body[start])]
    return [str(key) for node, key in regions if node not in generators]


def _compiled_names(tree: ast.Module) -> set[str]:
    def is_compiler(node: Any) -> bool:
        node = getattr(node, "func", node)
        return getattr(node, "attr", getattr(node, "id", None)) in COMPILERS

    names = set()
    for node in ast.walk(tree):
        if isinstance(node, FUNCTIONS) and any(map(is_compiler, node.decorator_list)):
            names.add(node.name)
        elif isinstance(node, ast.Call) and node.args and is_compiler(node.func):
            names.add(getattr(node.args[0], "id", ""))
    return names


def _calls_for_each_item(node: ast.AST) -> bool:
    if isinstance(node, COMPREHENSIONS):
        made = node.value if isinstance(node, ast.DictComp) else node.elt
        return not node.generators[-1].is_async and _can_keep([made])
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == "map" and bool(node.args)


def _can_keep(body: list[Any]) -> bool:
    """Whether code has a call, a list display or a store to an item or an attribute.

    Plain arithmetic on local variables keeps nothing, and is where probes would cost most.
    """
    return any(
        isinstance(node, (ast.Call, ast.List))
        or (isinstance(node, (ast.Subscript, ast.Attribute)) and isinstance(node.ctx, ast.Store))
        for statement in body
        for node in ast.walk(statement)
    )


def _blocks(region: Any) -> Iterator[list[ast.stmt]]:
    """Yield each of a region's own lists of statements, without the bodies of regions in it."""
    pending = [region.body]
    while pending:
        yield (block := pending.pop())
        for statement in block:
            if isinstance(statement, LOOPS):
                pending.append(statement.orelse)
            elif not isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
                clauses = [*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
                pending += [clause.body for clause in clauses]
                pending += [
                    getattr(statement, name, []) for name in ("body", "orelse", "finalbody")
                ]


def _is_generator(function: Any) -> bool:
    pending = list(function.body)
    while pending:
        if isinstance(node := pending.pop(), PAUSES):
            return True
        if not isinstance(node, (*FUNCTIONS, ast.Lambda)):
            pending.extend(ast.iter_child_nodes(node))
    return False


def _marked(statement: ast.stmt, file_number: int) -> list[ast.stmt]:
    """Return the statement, after any probe that tells an inspection which line is running."""
    value = getattr(statement, "value", None)
    is_docstring = isinstance(statement, ast.Expr) and isinstance(value, ast.Constant)
    is_test = isinstance(statement, ast.If) and _can_keep([statement.test])
    if is_docstring or not (is_test or isinstance(statement, (*SIMPLE, *LOOPS, ast.With))):
        return [statement]
    mark = _mark(file_number + statement.lineno, in_caller=isinstance(value, PAUSES))
    return [_guarded([mark], statement), statement]


def _end_of_pass(key: RegionKey) -> ast.stmt:
    """Return the probe `if keras_leaks_due[key](): keras_leaks_sample(key)`."""
    due = ast.parse(f"keras_leaks_due[{str(key)!r}]()", mode="eval").body
    return ast.If(due, [_call("sample", str(key))], [])


def _mark(number: int, in_caller: bool) -> ast.stmt:
    """Return the probe that tells an inspection which statement is running.

    Its text is `if keras_leaks_marking and number not in keras_leaks_seen: keras_leaks_mark(...)`.
    """
    is_new = ast.Compare(ast.Constant(number), [ast.NotIn()], [_probe("seen")])
    test = ast.BoolOp(ast.And(), [_probe("marking"), is_new])
    return ast.If(test, [_call("mark", number, in_caller)], [])


def _probe(name: str) -> ast.expr:
    return ast.Name(f"keras_leaks_{name}", ast.Load())


def _call(name: str, *arguments: int | str) -> ast.stmt:
    return ast.Expr(ast.Call(_probe(name), [ast.Constant(each) for each in arguments], []))


def _guarded(probes: list[ast.stmt], anchor: Any) -> ast.stmt:
    missing = ast.ExceptHandler(ast.Name("NameError", ast.Load()), None, [ast.Pass()])
    guarded = ast.Try(probes or [ast.Pass()], [missing], [], [])
    node: Any
    for node in in_order(guarded):
        if "lineno" in node._attributes:
            node.lineno = node.end_lineno = anchor.lineno
            node.col_offset = node.end_col_offset = anchor.col_offset
    return guarded
