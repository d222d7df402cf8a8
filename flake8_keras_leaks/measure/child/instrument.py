"""Puts probes into every loop and function of a syntax tree. Every node keeps its position.

These are in hot loops too, so until a sample is due they run no Python code of ours. Each is a test
of a built-in name, and does nothing where that is missing, as in a function that was pickled.
"""

from __future__ import annotations

import ast
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from itertools import groupby
from types import CodeType
from typing import Any, NamedTuple, TypeVar

LOOP, ITEMS, FUNCTION, SCRIPT = "loop", "items", "function", "script"
TRACED = "traced"  # The kind of a loop while TensorFlow traces it.
LOOPS = (ast.For, ast.AsyncFor, ast.While)
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
REPEATS = (*LOOPS, *COMPREHENSIONS)  # Without map(), which AutoGraph turns into Dataset.map.
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
# An expression cannot catch a NameError, so the probe that passes on a value is found on `sys`.
PASS_ON = "__import__('sys').__dict__.get('keras_leaks_{}', lambda _, value: value)({!r})"
# Numba and its like compile a function's bytecode, and would reject the probes.
COMPILERS = {"jit", "njit", "vectorize", "guvectorize", "stencil", "cfunc"}
SIMPLE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Delete, ast.Expr, ast.Return)
KEY = re.compile(r"[a-z]+ \d+ \d+ \d+ (.+)")
IMPORTS = (ast.Import, ast.ImportFrom)
PAUSES = (ast.Yield, ast.YieldFrom)
Node = TypeVar("Node", bound=ast.AST)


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


class Requests(NamedTuple):
    """Holds the lines of one file that the command asks for more about."""

    regions: Collection[int] = ()  # These are measured even if they would be part of another.
    statements: Collection[int] = ()  # These report that they are reached.


def source_file(code: CodeType) -> str:
    """Return the name of the file that a code object came from.

    cloudpickle sends a function to a worker without its file's name, but its probes have it.
    """
    if code.co_filename == "<dynamic-code>" and "keras_leaks_sample" in code.co_names:
        texts = (each for each in code.co_consts if isinstance(each, str))
        return next((match[1] for match in map(KEY.fullmatch, texts) if match), code.co_filename)
    return code.co_filename


def in_order(node: ast.AST) -> Iterator[ast.AST]:
    """Yield each node of a tree, parents first.

    This does not recurse, as a long `elif` chain is a deep tree.
    """
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending.extend(reversed(list(ast.iter_child_nodes(node))))


def key_of(node: Any, origin: str) -> RegionKey:
    if isinstance(node, ast.Module):
        return RegionKey(SCRIPT, 1, node.body[-1].end_lineno or 1, 0, origin)
    if isinstance(node, LOOPS):  # A loop's `else` does not repeat.
        return RegionKey(LOOP, node.lineno, node.body[-1].end_lineno or 0, node.col_offset, origin)
    kind = FUNCTION if isinstance(node, (*FUNCTIONS, ast.Lambda)) else ITEMS
    return RegionKey(kind, node.lineno, node.end_lineno, node.col_offset, origin)


def regions_in(tree: ast.AST, requested: Collection[int] = ()) -> Iterator[Any]:
    """Yield the node of each region in a tree, outermost first."""
    compiled = _compiled_names(tree)
    pending: list[tuple[Any, bool]] = [(tree, False)]
    while pending:
        node, in_loop = pending.pop()
        is_requested = getattr(node, "lineno", None) in requested
        if isinstance(node, FUNCTIONS):
            if node.name in compiled:
                continue
            is_region, in_loop = _can_keep(node.body), False
        elif isinstance(node, ast.Lambda):  # Keras saves the bytecode of a Lambda layer's.
            if not (is_region := is_requested):
                continue
        else:
            is_loop = isinstance(node, LOOPS)
            is_region = is_loop or ((is_requested or not in_loop) and _calls_for_each_item(node))
            in_loop |= is_region
        if is_region:
            yield node
        pending.extend((child, in_loop) for child in ast.iter_child_nodes(node))


def instrument(
    tree: ast.Module, origin: str, requests: Requests | None = None, rerun: bool = False
) -> list[str]:
    """Put probes into `tree` in place, and return the keys of its regions other than generators.

    With `rerun`, the script itself is a region too.
    """
    requests = requests or Requests()
    regions = {node: key_of(node, origin) for node in regions_in(tree, requests.regions)}
    if rerun and tree.body[_first_statement(tree) :]:
        regions[tree] = key_of(tree, origin)
    blocks = [node for node in regions if not isinstance(node, ast.expr)]
    with_marks = {node for node in blocks if _can_keep(node.body)}
    generators = {node for node in blocks if isinstance(node, FUNCTIONS) and _is_generator(node)}
    generators -= {node for node in generators if node.lineno in requests.regions}
    _probe_flagged(tree, origin, requests.statements, lambda probe, at: _guarded([probe], at))
    file_number = zlib.crc32(origin.encode(errors="replace")) << 24
    for block in [block for node in with_marks for block in _blocks(node)]:
        block[:] = [each for statement in block for each in _marked(statement, file_number)]
    _probe_imports(tree)
    for node, key in regions.items():
        if isinstance(node, ast.expr):
            _probe_expression(node, key)
            continue
        ending = [] if node in generators else [_end_of_pass(key)]
        if node in with_marks and key.kind != SCRIPT:
            # What comes next is the work of the loop's header, or of the function's caller.
            ending.append(_mark(-file_number - key.line, in_caller=key.kind == FUNCTION))
        start = 0 if key.kind == LOOP else _first_statement(node)
        probes = _guarded(ending, node if key.kind != SCRIPT else node.body[start])
        body = ast.Try(node.body[start:], [], [], [probes])
        node.body[start:] = [ast.copy_location(body, node.body[start])]
    return [str(key) for node, key in regions.items() if node not in generators]


def instrument_for_autograph(function: ast.AST, origin: str, requests: Requests) -> bool:
    """Put probes into a function that AutoGraph will convert, and return whether it got any.

    These are bare calls, as AutoGraph would turn any test or `try` into graph code of its own.
    """
    loops = [each for each in regions_in(function, requests.regions) if isinstance(each, REPEATS)]
    is_flagged = _probe_flagged(function, origin, requests.statements, _located)
    for node in loops:
        if isinstance(node, LOOPS):
            node.body.insert(0, _located(_call("traced", str(key_of(node, origin))), node))
        else:
            _probe_expression(node, key_of(node, origin))
    return bool(loops) or is_flagged


def _probe_flagged(
    tree: ast.AST, origin: str, lines: Collection[int], place: Callable[[Any, Any], ast.stmt]
) -> bool:
    """Put a probe before each statement that starts on one of the lines, if there is any."""
    fields = (field for node in in_order(tree) for _, field in ast.iter_fields(node))
    blocks = [each for each in fields if isinstance(each, list)] if lines else []
    found = [(b, e) for b in blocks for e in b if isinstance(e, ast.stmt) and e.lineno in lines]
    for block, each in found:
        block.insert(block.index(each), place(_call("reached", origin, each.lineno), each))
    return bool(found)


def _probe_imports(tree: ast.Module) -> None:
    """Put a probe after each run of imports at the top level."""
    start = _first_statement(tree)
    body, tree.body = tree.body[start:], tree.body[:start]
    for are_imports, run in groupby(body, lambda each: isinstance(each, IMPORTS)):
        tree.body += run
        if are_imports:
            tree.body.append(_guarded([_call("imported")], tree.body[-1]))


def _first_statement(node: Any) -> int:
    """Return the index in a body where a probe may go: after the docstring and future imports."""
    start = int(ast.get_docstring(node) is not None)
    while start < len(node.body) and getattr(node.body[start], "module", None) == "__future__":
        start += 1
    return start


def _probe_expression(node: Any, key: RegionKey) -> None:
    """Make a pass of each call of a lambda, or each item of a comprehension or of `map`."""

    def through(probe: str, value: ast.expr) -> ast.expr:
        if isinstance(value, ast.Starred):  # map(function, *columns)
            return value
        call: Any = _located(ast.parse(PASS_ON.format(probe, str(key)), mode="eval").body, value)
        call.args.append(value)
        return call  # type: ignore[no-any-return]

    if isinstance(node, ast.Lambda):
        node.body = through("returned", node.body)
    elif isinstance(node, COMPREHENSIONS):
        node.generators[-1].iter = through("each", node.generators[-1].iter)
    else:
        node.args[-1] = through("each", node.args[-1])


def _compiled_names(tree: ast.AST) -> set[str]:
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
    return _located(ast.Try(probes or [ast.Pass()], [missing], [], []), anchor)


def _located(probe: Node, anchor: Any) -> Node:
    node: Any
    for node in in_order(probe):
        if "lineno" in node._attributes:
            node.lineno = node.end_lineno = anchor.lineno
            node.col_offset = node.end_col_offset = anchor.col_offset
    return probe
