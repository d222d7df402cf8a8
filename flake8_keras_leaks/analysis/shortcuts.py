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
NEVER_MATTERS = hints.LOOP | hints.ARRAY | hints.OPAQUE_LOOP
MATTERS_IF_REPEATED = (
    *(hints.OP, hints.SESSION_RUN, hints.PREDICT_OR_SAVE, hints.RUN, hints.FIT, hints.APPLY),
    *(hints.RANDOM, hints.GENERATOR, hints.USE, hints.DATASET_STEP, hints.STORED_LEAK),
)
MATTERS_ANYWHERE = ~(NEVER_MATTERS | sum(MATTERS_IF_REPEATED))


def is_worth_starting_at(program: Program, function: Function) -> bool:
    if not isinstance(function.scope, Module):
        return True
    return program.project.prospects.is_worthwhile(_piece(program, function))


def can_skip(run: Run, function: Function, arguments: Arguments) -> bool:
    piece = _piece(run.program, function) if isinstance(function.scope, Module) else None
    if piece is None or piece.code.count("\n") <= ALWAYS_FOLLOWED_LINES:
        return False
    prospects = run.program.project.prospects
    if function.module is run.program.module and prospects.is_worthwhile(piece):
        return False
    if run.is_traced or run.is_on_tape:
        matters = -1
    else:
        matters = ~NEVER_MATTERS if run.own_place else MATTERS_ANYWHERE
    if prospects.hints_of(piece) & matters:
        return False
    return not any(_matters(run, each) for each in arguments) and not _may_open_a_latch(run, piece)


def _piece(program: Program, function: Function) -> Piece | None:
    project = program.project
    is_own = function.module is program.module
    outline = project.outline if is_own else project.gate.outline(function.module.path)
    return outline.piece_of(function.owner.name if function.owner else None, function.node.name)


def _matters(run: Run, argument: Value) -> bool:
    """Whether the function could store or call it, or something that it holds."""
    for value in argument.options:
        if value.kind not in DATA or value.is_symbolic or value.is_large or value.builder:
            return True
        is_holder = isinstance(value, Container) or (isinstance(value, Instance) and run.place)
        if is_holder and any(part.kind not in DATA for part in value.holds):
            return True
    return False


def _may_open_a_latch(run: Run, piece: Piece) -> bool:
    latch = run.latch
    while latch:
        if any(subject.name and subject.name in piece.code for subject in latch.subjects):
            return True
        latch = latch.outer
    return False
