"""Moves the loading of a model into a cached function at the top level of its file."""

from __future__ import annotations

import ast
import re
from itertools import count, takewhile

from flake8_keras_leaks.analysis.inspection.loaders import loading_calls, local_import, local_inputs
from flake8_keras_leaks.documents.ast_nodes import is_read, last_name
from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.documents.edits import Edit, insertion, splice
from flake8_keras_leaks.documents.syntax import validate
from flake8_keras_leaks.findings import Remedy, Span
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.fixes.imports import import_edit, spell
from flake8_keras_leaks.fixes.names import names_of
from flake8_keras_leaks.knowledge import apis


def cached_loader(code: Code, remedy: Remedy) -> Fix | None:
    call = code.node_at(remedy.span)
    if not isinstance(call, ast.Call):
        return None
    calls, inputs = loading_calls(code, call), local_inputs(code, call)
    statements = [code.statement_of(each) for each in calls]
    top = next(each for each in (call, *code.ancestors(call)) if code.parents[each] is code.tree)
    assert isinstance(top, ast.stmt)
    parameters = _parameters(code, calls, inputs)
    body = _body(code, calls, parameters)
    if (
        body is None
        or code.indentation(top) is None
        or code.cell_index(top.lineno) != code.cell_index(call.lineno)
    ):
        return None

    edits = []
    header = f"({', '.join(parameters.values())}):\n"
    definition = header + "".join(f"{code.indentation_unit}{line}\n" for line in body)
    try:
        validate(f"def loader{definition}")
    except SyntaxError:  # Its line breaks needed the brackets that were around it.
        return None
    if not (name := _existing(code, definition, top)):
        name = _new_name(code, statements[0], remedy.decorator.startswith("streamlit"))
        if not (decorator := spell(code, [remedy.decorator], top)):
            decorator = remedy.decorator
            if not (added := import_edit(code, f"import {decorator.partition('.')[0]}", top)):
                return None
            edits.append(added)
        line = code.start_with_comments(top)
        line = line if line > 1 else code.first_line(top)  # Those may be a shebang or a licence.
        blank = takewhile(lambda each: not each.strip(), code.lines[: line - 1][::-1][:2])
        above = "\n" * (2 - len(list(blank)))
        if edits and edits[0].span.line >= line:  # The import has to come first.
            above = f"{edits.pop().text}\n\n"
        arguments = apis.CACHE_ARGUMENTS[remedy.decorator]
        text = f"{above}@{decorator}({arguments})\ndef {name}{definition}\n\n"
        edits.append(insertion(line, 0, text))
    edits.append(Edit(code.span(call), f"{name}({', '.join(map(ast.unparse, parameters))})"))
    edits += [Edit(Span(e.lineno, 0, code.line_after(e), 0), "") for e in statements[1:]]
    # Like an import, the new function takes a name, so the next one has to see it first.
    return Fix(f"Load the model once, in {name}()", tuple(edits), adds_import=True)


def _body(code: Code, calls: list[ast.Call], inputs: dict[ast.expr, str]) -> list[str] | None:
    """Return the loader's lines, as they were written. None if they cannot be moved."""
    statements = [code.statement_of(each) for each in calls]
    indentations = [code.indentation(each) for each in code.block_of(statements[0])]
    strings = (n for c in calls for n in ast.walk(c) if isinstance(n, ast.Constant | ast.JoinedStr))
    if (calls[1:] and None in indentations) or any(e.lineno != e.end_lineno for e in strings):
        return None
    old = code.indentation(statements[0]) or ""

    def text(span: Span) -> str:
        inside = [e for e in inputs if span.line <= e.lineno <= span.end_line]
        cuts = [
            Edit(Span(1, 0, span.line, span.column), ""),
            *(Edit(code.span(each), inputs[each]) for each in inside),
            Edit(Span(span.end_line, span.end_column, len(code.lines), len(code.lines[-1])), ""),
        ]
        return splice(f"{code.source}\n", cuts).removesuffix("\n")

    passed = {node for each in inputs for node in ast.walk(each)}
    names = [
        node for each in calls for node in ast.walk(each) if is_read(node) and node not in passed
    ]
    local = [each for each in names if not names_of(code).is_global(each)]
    imports = dict.fromkeys(filter(None, (local_import(code, each) for each in local)))
    made = text(code.span(calls[0]))
    if len(calls) == 1:
        moved = [f"return {made}"]
    else:
        model = last_name(getattr(calls[1].func, "value", calls[1]))
        lines = (Span(e.lineno, 0, code.line_after(e) - 1, 0) for e in statements[1:])
        ends = (Span(e.line, 0, e.end_line, len(code.lines[e.end_line - 1])) for e in lines)
        moved = [f"{model} = {made}", *map(text, ends), f"return {model}"]
    return [
        *map(ast.unparse, imports),
        *(e.removeprefix(old) for e in "\n".join(moved).split("\n")),
    ]


def _parameters(code: Code, calls: list[ast.Call], inputs: list[ast.expr]) -> dict[ast.expr, str]:
    """Name a parameter for each input, so that it hides nothing else that the loader reads."""
    passed = {node for each in inputs for node in ast.walk(each)}
    used = {n.id for each in calls for n in ast.walk(each) if is_read(n) and n not in passed}
    names = {}
    for each in inputs:
        is_named = isinstance(each, ast.Name | ast.Attribute)
        names[each] = _unused(last_name(each) if is_named else "path", used)
        used.add(names[each])
    return names


def _existing(code: Code, definition: str, before: ast.stmt) -> str | None:
    """Return the name of a loader that an earlier fix has made for the same call."""
    for each in code.tree.body[: code.tree.body.index(before)]:
        if isinstance(each, ast.FunctionDef) and len(each.decorator_list) == 1:
            decorator = ast.unparse(each.decorator_list[0])
            same = ast.parse(f"@{decorator}\ndef {each.name}{definition}").body[0]
            if "cache" in decorator and ast.dump(same) == ast.dump(each):
                return each.name
    return None


def _new_name(code: Code, statement: ast.stmt, is_a_page: bool) -> str:
    """Return a name for the loader. Streamlit's pages share a cache, so each needs its own."""
    target = last_name(statement.targets[0]) if isinstance(statement, ast.Assign) else ""
    page = re.findall(r"[a-z0-9]+", code.path.stem.lower()) if is_a_page else []
    stem = "_".join(["cached", *page, target.lstrip("_").lower() or "model"])
    return _unused(stem, {getattr(node, "name", last_name(node)) for node in code.parents})


def _unused(stem: str, used: set[str]) -> str:
    return next(name for n in count(1) if (name := stem + f"_{n}" * (n > 1)) not in used)
