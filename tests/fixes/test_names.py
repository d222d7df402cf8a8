"""The names in a file, where libcst's ScopeProvider alone would mislead a fix."""

import ast
from pathlib import Path

import pytest

from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.fixes.names import Names, UnresolvedName
from tests.fixes.support import fixed
from tests.support import CLEARED, LEAK


def binders_of_the_last_name(source):
    code = Code(source, Path())
    name = max(
        (each for each in ast.walk(code.tree) if isinstance(each, ast.Name)),
        key=lambda each: (each.lineno, each.col_offset),
    )
    return sorted(each.lineno for each in Names(code).binders(name.id, name))


@pytest.mark.parametrize(
    ("source", "lines"),
    [
        ("a = 1\n[a for a in b]\na", [1]),
        ("a = 1\ndef f():\n    global a\n    a = 2\na", [1, 4]),
        ("a = 1\ndef f(\n    *a: int\n): a", [3]),
        ("a = 1\n[a := c for c in b]\na", [1, 2]),
        ("a = 1\ndel a\na", [1, 2]),
        ("match b:\n    case [a]: pass\n    case [*a]: pass\n    case {**a}: pass\na", [2, 3, 4]),
        ("try: pass\nexcept E : a = 1\n\fdef f(b: 'int'): a", [2]),
        ("(a): int = 1\ndef f(\n    a: int\n): a", [3]),
    ],
)
def test_the_lines_that_bind_a_name(source, lines):
    assert binders_of_the_last_name(source) == lines


def test_a_binder_that_no_fix_knows_is_not_passed_over():
    with pytest.raises(UnresolvedName):
        binders_of_the_last_name("try: pass\nexcept E as a: a")


@pytest.mark.parametrize(
    "rest", [f"v = {' or '.join(['k'] * 1_500)}\n", "(v): int = 1\n"], ids=["deep", "rejected"]
)
def test_code_that_is_hard_for_libcst_does_not_cost_the_fix(tmp_path, rest):
    assert fixed(LEAK + rest, tmp_path) == CLEARED + rest
