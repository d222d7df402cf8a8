"""Whole programs, on the newest TensorFlow only. benchmarks/watch_leaks has many more."""

import sys
from pathlib import Path

import pytest

from benchmarks.watch_leaks.__main__ import FOLDER, score
from tests.measure.test_on_tensorflow import on_tensorflow

CHURN = Path(__file__).parents[2] / "examples" / "churn"


def test_the_fix_cures_the_cross_validation():
    script = CHURN / "cross_validate.py"
    source = script.read_bytes()
    arguments = script.name, "--compare-fix", "--passes=3", "--", "--epochs=1", "--folds=9"
    [result] = on_tensorflow(sys.executable, CHURN, *arguments)
    assert (result["code"], result["verdict"]) == ("KLK101", "grows")
    assert result["with_fix"]["verdict"] == "flat"
    assert script.read_bytes() == source


def test_the_optuna_search_grows():
    [result] = on_tensorflow(sys.executable, CHURN, "search.py", "--", "--trials=5")
    assert (result["code"], result["verdict"]) == ("KLK102", "grows")


@pytest.mark.parametrize("name", ["pictures.py", "pipelines.py", "custom_training.py"])
def test_watch_names_the_planted_leaks_and_no_healthy_loop(name):
    program = FOLDER / "developed" / name
    found = score(program, on_tensorflow(sys.executable, program.parent, name, command="watch"))
    assert (found.missed, found.false_alarms) == ([], [])
    assert len(found.named) >= 3 and found.healthy >= 3
