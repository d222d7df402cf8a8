"""Which functions need not be read or walked, because nothing in them could matter."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

from ..screening import hints
from ..screening.pieces import Piece
from .state import Program, Run
from .timeline import Place
from .values import Arguments, Class, Container, Function, Instance, Kind, Module, Scope, Value

# Getters, setters and tests are this short, and what they return decides branches.
ALWAYS_FOLLOWED_LINES = 6
DATA = {Kind.UNKNOWN, Kind.PLAIN, Kind.SCALAR, Kind.ARRAY, Kind.TENSOR, Kind.RANGE, Kind.SHAPE}
DATA |= {Kind.DIMENSION, Kind.OBJECT, Kind.CONTAINER}


def is_worth_starting_at(program: Program, function: Function) -> bool:
    return program.project.prospects.is_worthwhile(_piece(program, function))


def can_skip(run: Run, function: Function, arguments: Arguments) -> bool:
    piece = _piece(run.program, function)
    if piece is None:
        return False
    prospects = run.program.project.prospects
    is_own = function.module is run.program.module
    if is_own and prospects.is_worthwhile(piece):
        return False
    found = prospects.hints_of(piece)
    place = run.place if run.place and not run.place.is_foreign else None
    if run.is_dead and not place:
        return True  # What it stores is taken back, and no loop is open for it to release in.
    given = arguments
    if function.binding == "classmethod":  # Its hints cover its class.
        arguments = replace(arguments, positional=arguments.positional[1:])
    if run.is_scouting and not place and _is_of_what_was_lent(run, function, found):
        return True
    if piece.code.count("\n") <= ALWAYS_FOLLOWED_LINES:
        return False
    if run.own_place or run.tape_in or _is_called_back(run):
        return not _matters_in_a_loop(run, piece, found, arguments)
    if place and (found & hints.RELEASE or _may_keep(arguments, place.start)):
        return False  # This is another file's loop, which may yet call the linted file's code.
    if function.name == "__init__" or _may_call_back(run, found, given):
        return False
    if run.is_scouting:
        return not (run.frame.module is run.program.module and prospects.passes_on_a_leak(piece))
    return not found & prospects.hints_before_loops


def is_only_scouting(program: Program, function: Function | None = None) -> bool:
    """For a walk from this function, or for one whose results any other may use."""
    return not program.project.prospects.may_repeat_a_leak(_piece(program, function))


def is_foreign(run: Run, loop: Place) -> bool:
    """Whether a loop that starts now can have no finding in the linted file."""
    is_in_own_code = loop.module is run.program.module or loop.tape_in
    if is_in_own_code or (loop.parent and not loop.parent.is_foreign):
        return False
    piece = _piece(run.program, run.frame.function)
    found = run.program.project.prospects.hints_of(piece) if piece else -1
    return not _may_call_back(run, found, _local_values(run.frame.scope))


def _local_values(scope: Scope | None) -> Iterator[Value]:
    while scope and not isinstance(scope, Module):
        yield from scope.slots.values()
        scope = scope.parent


def _may_call_back(run: Run, found: int, arguments: Iterable[Value]) -> bool:
    """Into the linted file's code."""
    for argument in arguments:
        found |= run.program.own_things_in(argument)
    return bool(found & hints.OWN_CODE or (found & hints.OWN_METHOD and found & hints.OWN_OBJECT))


def _is_of_what_was_lent(run: Run, function: Function, found: int) -> bool:
    """Whether it is the builder that another file's loop might call, as against that loop."""
    lent = (each for each in run.program.handed_over if isinstance(each, Class))
    is_lent = function.owner and any(function.owner in each.lineage for each in lent)
    return bool(is_lent) and not found & (hints.OWN_METHOD | hints.OPAQUE_LOOP)


def _matters_in_a_loop(run: Run, piece: Piece, found: int, arguments: Arguments) -> bool:
    if found & run.program.project.prospects.hints_in_loops or _may_open_a_latch(run, piece):
        return True
    if (run.is_traced or run.tape_in) and found & (hints.OP | hints.OPAQUE):
        return True
    since = 0 if found & hints.OPAQUE else run.place.start if run.place else run.now
    return _may_keep(arguments, since)


def _may_keep(arguments: Arguments, since: int) -> bool:
    return any(_holds_what_matters(each, since) for each in arguments)


def _piece(program: Program, function: Function | None) -> Piece | None:
    if not function or not isinstance(function.scope, Module):
        return None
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
        if any(subject.name in piece.words for subject in latch.subjects):
            return True
        latch = latch.outer
    return False
