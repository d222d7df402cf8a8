"""Which functions need not be read or walked, because nothing in them could matter."""

from __future__ import annotations

from ..screening import hints
from ..screening.outline import Piece
from .state import Program, Run
from .values import Arguments, Container, Function, Instance, Kind, Module, Value

# Getters, setters and tests are this short, and what they return decides branches.
ALWAYS_FOLLOWED_LINES = 6
DATA = {Kind.UNKNOWN, Kind.PLAIN, Kind.SCALAR, Kind.ARRAY, Kind.TENSOR, Kind.RANGE, Kind.SHAPE}
DATA |= {Kind.DIMENSION, Kind.OBJECT, Kind.CONTAINER}


def is_worth_starting_at(program: Program, function: Function) -> bool:
    if not isinstance(function.scope, Module):
        return True
    return program.project.prospects.is_worthwhile(_piece(program, function))


def can_skip(run: Run, function: Function, arguments: Arguments) -> bool:
    piece = _piece(run.program, function) if isinstance(function.scope, Module) else None
    if piece is None:
        return False
    prospects = run.program.project.prospects
    is_own = function.module is run.program.module
    if is_own and prospects.is_worthwhile(piece):
        return False
    found = prospects.hints_of(piece)
    if run.own_place or run.tape_in or _is_called_back(run):
        if found & prospects.hints_in_loops or _may_open_a_latch(run, piece):
            return False
        if (run.is_traced or run.tape_in) and found & (hints.OP | hints.OPAQUE):
            return False
        since = 0 if found & hints.OPAQUE else run.place.start if run.place else run.now
        if any(_holds_what_matters(each, since) for each in arguments):
            return False
    elif (
        found & prospects.hints_before_loops
        or function.name == "__init__"
        or (found & hints.OPAQUE and any(_is_own_code(run, each) for each in arguments))
    ):
        return False
    return piece.code.count("\n") > ALWAYS_FOLLOWED_LINES


def _piece(program: Program, function: Function) -> Piece | None:
    project = program.project
    is_own = function.module is program.module
    outline = project.outline if is_own else project.gate.outline(function.module.path)
    return outline.piece_of(function.owner.name if function.owner else None, function.node.name)


def _is_called_back(run: Run) -> bool:
    """Whether another file's loop is running the linted file's code."""
    link = run.link if run.place else None
    while link and run.place and link is not run.place.caller:
        if link.is_injected or link.module is run.program.module:
            return True
        link = link.parent
    return False


def _is_own_code(run: Run, argument: Value) -> bool:
    handed_over = run.program.handed_over
    held = argument.holds if isinstance(argument, Container | Instance) else ()
    return not handed_over.isdisjoint((argument, *held))


def _holds_what_matters(argument: Value, since: int) -> bool:
    """Whether a function could store or call it, or something as new as `since` that it holds."""
    for value in argument.options:
        if value.kind not in DATA or value.is_large or value.builder:
            return True
        if isinstance(value, Container | Instance) and any(
            part.kind not in DATA and (not since or part.born >= since) for part in value.holds
        ):
            return True
    return False


def _may_open_a_latch(run: Run, piece: Piece) -> bool:
    latch = run.latch
    while latch:
        if any(subject.name and subject.name in piece.code for subject in latch.subjects):
            return True
        latch = latch.outer
    return False
