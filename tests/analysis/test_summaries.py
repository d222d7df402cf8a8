"""Replaying a call's summary gives the same findings as walking the call."""

from random import Random

import pytest

from flake8_keras_leaks.analysis.interpreter.evaluation import summaries, widening
from tests.analysis.programs import random_program
from tests.rules.snippets import SNIPPETS, lint


@pytest.fixture
def lint_both_ways(tmp_path, monkeypatch):
    def run(files):
        replayed = lint(tmp_path, files)
        with monkeypatch.context() as patch:
            patch.setattr(summaries.PendingCall, "replayed", lambda call: None)
            patch.setattr(widening, "is_given_up", lambda call: False)
            return replayed, lint(tmp_path, files)

    return run


@pytest.mark.parametrize("snippet", SNIPPETS, ids=lambda snippet: snippet.name)
def test_in_each_test_project(lint_both_ways, snippet):
    replayed, walked = lint_both_ways(snippet.files)
    assert replayed == walked


@pytest.mark.parametrize("seed", range(300))
def test_in_programs_that_call_the_same_helpers_again_and_again(lint_both_ways, seed):
    files = random_program(Random(seed))
    replayed, walked = lint_both_ways(files)
    assert replayed == walked, files["main.py"]
