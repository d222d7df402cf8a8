"""A generator's body runs wherever its items are taken, and not only in a `for`."""

import pytest

from tests.rules.snippets import lint

PROGRAM = """\
import keras
import numpy as np
from library import consume

def clear():
    keras.backend.clear_session()

def scores():
    while True:
        {statement}
        yield camera.release()

def passed_on():
    yield from scores()

running, results = scores(), []
for trial in range(50):
    {use}
    keras.Sequential([keras.layers.Dense(1)])
"""
USES = [
    "list(scores())",
    "sum(scores())",
    "np.mean(list(scores()))",
    "consume(items=scores())",
    "results.extend(scores())",
    "print(*scores())",
    "results = [*scores()]",
    "first, second = scores()",
    "next(running)",
    "running.send(trial)",
    "for score in passed_on(): print(score)",
]


def codes(folder, statement, use):
    program = PROGRAM.format(statement=statement, use=use)
    return [finding.code for finding in lint(folder, {"main.py": program})]


@pytest.mark.parametrize("use", USES)
def test_what_it_releases_counts(tmp_path, use):
    assert codes(tmp_path, "clear()", use) == []


@pytest.mark.parametrize("use", USES)
def test_one_that_releases_nothing_hides_no_leak(tmp_path, use):
    assert codes(tmp_path, "pass", use) == ["KLK101"]


def test_one_that_is_never_started_releases_nothing(tmp_path):
    assert codes(tmp_path, "clear()", "scores()") == ["KLK101"]


@pytest.mark.parametrize("use", USES)
def test_a_leak_in_its_own_loop_is_found(tmp_path, use):
    program = PROGRAM.format(statement="keras.Sequential([keras.layers.Dense(2)])", use=use)
    found = [(each.span.line, each.code) for each in lint(tmp_path, {"main.py": program})]
    assert (10, "KLK101") in found
