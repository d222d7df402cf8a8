"""The functions and objects that the linted file hands to other files.

A loop in another file cannot know what it is given. If it leaks because of such code, the finding
belongs to the file that brings the two together.
"""

from __future__ import annotations

from collections.abc import Iterable

from flake8_keras_leaks.analysis.interpreter.program import Program
from flake8_keras_leaks.analysis.interpreter.state import Walk
from flake8_keras_leaks.analysis.interpreter.values import (
    Class,
    Container,
    Function,
    Instance,
    Partial,
    Value,
    Wrapped,
)


def note_handed_over(walk: Walk, arguments: Iterable[Value]) -> None:
    program = walk.program
    if walk.frame.module is program.module:
        for given in arguments:
            for value in (given, *(given.items if isinstance(given, Container) else ())):
                program.handed_over.update(
                    each
                    for each in value.options
                    if isinstance(each, Instance) or _is_named_by_linted_file(program, each)
                )


def is_injected(walk: Walk, callee: Value) -> bool:
    """Whether it is code that was handed over, or a method of an object that was."""
    handed_over = walk.program.handed_over
    if isinstance(callee, Partial) and callee.arguments.positional and callee not in handed_over:
        receiver = callee.arguments.positional[0]
        scope = walk.frame.scope
        # What an object calls on itself is the concern of its own file.
        is_own = any(scope.slots.get(name) is receiver for name in ("self", "cls"))
        is_given = not is_own and not handed_over.isdisjoint(receiver.options)
        return is_given and _is_named_by_linted_file(walk.program, callee)
    return callee in handed_over and _is_named_by_linted_file(walk.program, callee)


def _is_named_by_linted_file(program: Program, code: Value | None) -> bool:
    while isinstance(code, (Partial, Wrapped)):
        code = code.callee
    if isinstance(code, Instance):
        code = next(filter(None, (each.methods.get("__call__") for each in code.of.lineage)), None)
    elif isinstance(code, Class):
        code = next((method for each in code.lineage[:1] for method in each.methods.values()), None)
    return isinstance(code, Function) and program.files.is_named_by(
        program.outline, code.module.path, code.node.lines.start
    )
