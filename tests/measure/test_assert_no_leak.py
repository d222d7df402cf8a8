"""The function for test suites, in this process."""

import gc
import sys

import pytest

from flake8_keras_leaks.measure.watch.in_process import FROZEN_BY_PYTHON
from flake8_keras_leaks.runtime import assert_no_leak


@pytest.mark.linux
def test_it_fails_with_the_figure_the_cause_and_the_holder():
    class Service:
        def __init__(self):
            self.log = []

        def handle(self):
            self.log.append(bytearray(200 * 1024))

    with pytest.raises(AssertionError, match=r"keeps 20\d KiB.*container.*self(__)?\.log"):
        assert_no_leak(Service().handle)


@pytest.mark.linux
def test_small_objects_are_seen_in_pythons_own_pools():
    kept = []
    with pytest.raises(AssertionError, match="`kept`"):
        assert_no_leak(lambda: kept.extend(float(n) for n in range(5000)))


def test_garbage_results_and_a_warm_up_pass_and_the_process_is_left_as_it_was():
    gc.unfreeze()  # Tests of the command have frozen this process's objects.
    calls, finders = [], list(sys.meta_path)

    def step():
        calls.append(bytearray(5_000_000 * (len(calls) < 3)))
        cycle = [bytearray(1_000_000)]
        cycle.append(cycle)
        return cycle

    assert_no_leak(step, calls=10)
    assert len(calls) == 13
    assert sys.meta_path == finders and gc.get_freeze_count() < FROZEN_BY_PYTHON


def test_the_functions_own_error_comes_through():
    with pytest.raises(ZeroDivisionError):
        assert_no_leak(lambda: 1 / 0)


def test_too_few_calls_are_an_error():
    with pytest.raises(ValueError, match="at least 3"):
        assert_no_leak(print, calls=2)
