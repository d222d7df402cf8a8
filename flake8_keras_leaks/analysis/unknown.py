"""What to assume of a call that cannot be followed. Each assumption errs towards silence."""

from __future__ import annotations

from collections.abc import Iterable

from ..keras_api import Api, meaning
from ..libraries import SOUNDS_LIKE_RELEASE, WELL_KNOWN
from .state import Run
from .timeline import Effect
from .values import Arguments, Choice, Container, Function, Instance, Kind, Partial, Value, Wrapped

DERIVED = (Kind.UNKNOWN, Kind.PLAIN, Kind.SCALAR, Kind.ARRAY, Kind.TENSOR, Kind.SHAPE)
HOLDERS = (Container, Partial, Wrapped)
RELEASING_WORDS = {"clear_session", "reset_default_graph"}


def call(run: Run, callee: Value, arguments: Arguments) -> Value:
    if callee.is_unreadable:
        return call_unseen(run, arguments)
    package = callee.label.partition(".")[0]
    receiver = callee.receiver
    note_releasing_callbacks(run, arguments)
    is_well_known = package in WELL_KNOWN
    if not is_well_known:
        name = callee.attribute or callee.label.rpartition(".")[2] or callee.name
        # A module that is not there may be one of the project's that is out of sight.
        is_statement = run.link and run.link.site is run.statement
        is_bare_command = (
            is_statement and package and "(" not in callee.label and not any(arguments)
        )
        if SOUNDS_LIKE_RELEASE.search(name) or (is_bare_command and name.islower()):
            run.record(Effect.RELEASE)
        can_run = not callee.is_absent and callee.kind is not Kind.CONTAINER
        if can_run and (receiver is None or receiver.kind in (Kind.UNKNOWN, Kind.OBJECT)):
            hand_over(run, arguments, receiver)
    result = run.new(holds=[callee, *arguments])
    result.is_symbolic = any(each.is_symbolic for each in result.holds)
    for member in _members(arguments):
        result.is_wrapper |= member.kind is Kind.MODEL
        result.builder = result.builder or member.builder
    if callee.label and len(callee.label) < 120:
        result.label = f"{callee.label}()"
    is_sub_layer = not is_well_known and receiver and receiver.kind in (Kind.MODEL, Kind.LAYER)
    if is_sub_layer and (run.is_traced or run.tape_in):
        run.record(Effect.OP, result)  # The analysis did not see it made.
    return result


def call_unseen(run: Run, arguments: Arguments) -> Value:
    """Code of the project's that cannot be read may do anything."""
    run.record(Effect.RELEASE)
    hand_over(run, arguments)
    return result_of(run, arguments)


def result_of(run: Run, arguments: Arguments) -> Value:
    result = run.new(holds=arguments)
    result.is_symbolic = any(each.is_symbolic for each in arguments)
    return result


def hand_over(run: Run, arguments: Arguments, receiver: Value | None = None) -> None:
    if run.place and (given := keepable(arguments)):
        run.record(Effect.KEEP, receiver or run.new(), Arguments(given))
        if isinstance(receiver, Instance):
            receiver.holds += given


def keepable(values: Iterable[Value]) -> list[Value]:
    """Leaves out what was only worked out from a model, such as a score or a layer's name."""
    found = dict.fromkeys(values)
    queue, kept = list(found), []
    for value in queue:
        if isinstance(value, Choice | Container):
            parts = value.items if isinstance(value, Container) else value.options
            queue += [part for part in parts if part not in found]
            found.update(dict.fromkeys(parts))
        elif value.is_symbolic or value.is_wrapper or value.kind not in DERIVED:
            kept.append(value)
    return kept


def note_releasing_callbacks(run: Run, arguments: Arguments) -> None:
    if run.place and any(map(_may_release, _members(arguments))):
        run.record(Effect.RELEASE)


def _members(values: Iterable[Value], depth: int = 3) -> list[Value]:
    found = []
    for value in values:
        for option in value.options:
            found.append(option)
            if depth and (isinstance(option, HOLDERS) or option.kind is Kind.CALLBACK):
                found += _members(option.holds[:16], depth - 1)
    return found


def _may_release(value: Value) -> bool:
    if type(value) is Value:
        return meaning(value.label) is Api.CLEAR
    functions = [value] if isinstance(value, Function) else []
    if isinstance(value, Instance) and value.kind is Kind.CALLBACK:
        functions = [method for each in value.of.lineage for method in each.methods.values()]
    words = (word for function in functions for word in function.node.words)
    return any(word in RELEASING_WORDS or SOUNDS_LIKE_RELEASE.match(word) for word in words)
