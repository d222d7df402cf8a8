"""What a test says about how often each of its branches is taken."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from .state import Run
from .timeline import FEWEST_PASSES, Latch
from .values import Const, Container, Kind, Value, constant, varying

T = TypeVar("T")

NEGATIONS = {"IsNot": "Is", "NotEqual": "Equal", "NotIn": "In"}
NEGATIONS |= {"GreaterThanEqual": "LessThan", "GreaterThan": "LessThanEqual"}
NEVER_FALSE = (Kind.CODE, Kind.MODEL, Kind.LAYER, Kind.TRACED, Kind.OPTIMIZER, Kind.SESSION)


class Side(NamedTuple):
    latches: tuple[Value, ...] = ()  # Not taken again once one of these has changed.
    once: int = 0  # Mask: the places where it is taken on a few passes only.

    def __or__(self, other: Side) -> Side:
        return Side(self.latches + other.latches, self.once | other.once)


class Test(NamedTuple):
    truth: bool | None = None
    if_true: Side = Side()
    if_false: Side = Side()
    subjects: tuple[Value, ...] = ()  # A branch that itself changes one of these is a latch too.

    def negated(self) -> Test:
        truth = None if self.truth is None else not self.truth
        return Test(truth, self.if_false, self.if_true, self.subjects)

    def both(self, other: Test) -> Test:
        truth = False if False in (self.truth, other.truth) else self.truth and other.truth
        sides = self.if_true | other.if_true, self.if_false | other.if_false
        return Test(truth, *sides, self.subjects + other.subjects)


def test_of(run: Run, value: Value) -> Test:
    if value.test:
        return value.test
    own = _selves(value)
    if value.attribute == "built":  # Keras sets it after the first call.
        return Test(if_false=Side(once=run.active))
    truth = bool(value.value) if isinstance(value, Const) else value.kind in NEVER_FALSE or None
    starts_true = any(constant(option) is True for option in value.options)
    if_true = Side(own if starts_true else ())
    return Test(truth if len(own) == 1 else None, if_true, Side(own, value.counts), own)


def outcome(run: Run, test: Test, varies: int) -> Value:
    value = Value(run.now, Kind.PLAIN, (), varies)
    value.test = test
    return value


def file_exists(run: Run, path_varies: int) -> Value:
    """What happens when a file is missing is mostly that it gets made."""
    return outcome(run, Test(if_false=Side(once=run.active & ~path_varies)), run.active)


def compare(run: Run, operator_name: str, operands: Sequence[Value]) -> Value:
    test = Test()
    if len(operands) == 2:
        test = _compare(run, NEGATIONS.get(operator_name, operator_name), *operands)
        if operator_name in NEGATIONS:
            test = test.negated()
    return outcome(run, test, varying(operands))


def _compare(run: Run, name: str, left: Value, right: Value) -> Test:
    subjects = (*_selves(left), *_selves(right))
    if name == "In":
        truth = None
        is_known = isinstance(right, Container) and right.is_exact and right.keys is None
        if is_known and isinstance(right, Container) and right.items:
            values = [left, *right.items]
            if all(isinstance(value, Const) for value in values):
                truth = constant(left) in map(constant, right.items)
        # With a new key on each pass, a lookup fails on each pass.
        is_new = left.varies & run.active and left.counts & run.active
        return Test(truth, Side(once=left.counts), Side(() if is_new else _selves(right)))
    if name in ("Is", "Equal"):
        if isinstance(left, Const) and not isinstance(right, Const):
            left, right = right, left
        truth = None
        if isinstance(left, Const) and isinstance(right, Const):
            truth = operator.eq(left.value, right.value)
        elif right.is_none and left.kind is not Kind.UNKNOWN and left.options == (left,):
            truth = None if left.kind is Kind.PLAIN else False
        once = (left.counts & ~right.varies) | (right.counts & ~left.varies)
        if isinstance(right, Const):
            return Test(truth, Side(_selves(left), once), subjects=subjects)
        return Test(truth, Side(once=once), Side(subjects), subjects)
    limit = constant(right)
    if isinstance(limit, int) and limit < FEWEST_PASSES:
        return Test(if_true=Side(_selves(left), left.counts), subjects=subjects)
    return Test(subjects=subjects)


def _selves(value: Value) -> tuple[Value, ...]:
    """The value, what it may be, and the collection that it is the length of."""
    measured = value.origin.options if value.origin and value.kind is Kind.SCALAR else ()
    return tuple(dict.fromkeys((value, *value.options, *measured)))


def under(run: Run, test: Test, branch: Callable[[], T]) -> T:
    """Runs the branch that is taken if the test is true."""
    outer = run.closed, run.conditional, run.latch
    start = run.tick()
    latch = assume(run, test, always=bool(test.subjects))
    if test.truth is None:
        run.conditional |= run.active
    own = run.latch
    result = branch()
    if latch:
        latch.subjects += [subject for subject in test.subjects if subject.changed_at > start]
    # After `if cached: return`, the latch holds for what follows this branch as well.
    left_open = run.latch if run.latch is not own else None
    run.closed, run.conditional, run.latch = outer
    if left_open:
        run.latch = Latch(left_open.subjects, run.active, run.latch)
    return result


def assume(run: Run, test: Test, always: bool = False) -> Latch | None:
    """From here on, the test was true."""
    run.closed |= test.if_true.once
    if not run.active or not (always or test.if_true.latches):
        return None
    run.latch = Latch(list(test.if_true.latches), run.active, run.latch)
    return run.latch


def either(run: Run, test: Test, then: Callable[[], T], otherwise: Callable[[], T]) -> list[T]:
    """The results of the branches of an expression that can be taken."""
    results: list[T] = []

    def take(side: Test, branch: Callable[[], T]) -> None:
        results.append(under(run, side, branch))

    writes = []
    for side, branch in ((test, then), (test.negated(), otherwise)):
        if side.truth is False:
            run.unreached(branch)
        else:
            writes.append(run.attempt(partial(take, side, branch)))
    run.merge(writes)
    return results
