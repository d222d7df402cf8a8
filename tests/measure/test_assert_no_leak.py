"""The function for test suites, in this process."""

import asyncio
import functools
import gc
import itertools
import random
import sys

import pytest

from flake8_keras_leaks.measure.in_process import calls
from flake8_keras_leaks.runtime import assert_no_leak


@pytest.fixture(autouse=True, scope="module")
def small_heap():
    """Each reading collects, which is slow among all that the other tests have made."""
    gc.freeze()
    yield
    gc.unfreeze()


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
    made, finders, frozen = [], list(sys.meta_path), gc.get_freeze_count()

    def step():
        made.append(bytearray(5_000_000 * (len(made) < 3)))
        cycle = [bytearray(1_000_000)]
        cycle.append(cycle)
        return cycle

    assert_no_leak(step, calls=10)
    assert len(made) == 13
    assert sys.meta_path == finders and gc.get_freeze_count() <= frozen


def every_eighth_call(kept):
    count = itertools.count()
    return lambda: next(count) % 8 or kept.append(bytearray(b"x" * (1 << 20)))


def beside_a_varying_buffer(kept):
    chance, held = random.Random(0), {}

    def step():
        held["batch"] = bytearray(chance.randint(1, 30) << 18)
        kept.append(bytearray(1 << 18))

    return step


def coroutine(kept):
    async def step():
        await asyncio.sleep(0)
        kept.append(bytearray(200_000))

    return step


def streamed(kept):
    def step():
        yield kept.append(bytearray(200_000))

    return step


def streamed_by_a_coroutine(kept):
    async def step():
        yield kept.append(bytearray(200_000))

    return step


def small(kept):
    return lambda: kept.append(bytearray(20_000))


LEAKS = every_eighth_call, beside_a_varying_buffer, coroutine, streamed, streamed_by_a_coroutine


@pytest.mark.linux
@pytest.mark.parametrize("make", [*LEAKS, small])
def test_leaks_that_a_few_plain_calls_do_not_show(make):
    with pytest.raises(AssertionError, match="Each call keeps"):
        assert_no_leak(make([]))


@pytest.mark.linux
def test_a_coroutine_is_awaited_inside_a_running_event_loop():
    async def test():
        assert_no_leak(lambda: asyncio.sleep(0), calls=8)
        assert_no_leak(coroutine([]), calls=8)

    with pytest.raises(AssertionError, match="Each call keeps"):
        asyncio.run(test())


@pytest.mark.linux
def test_a_cache_that_fills_passes():
    count, cached = itertools.count(), functools.lru_cache(64)(lambda _: bytearray(200_000))
    assert_no_leak(lambda: cached(next(count)))
    assert cached.cache_info().currsize == 64


@pytest.mark.linux
def test_max_growth_is_the_budget():
    kept = []
    assert_no_leak(lambda: kept.append(bytearray(100_000)), calls=16, max_growth="120K")
    with pytest.raises(AssertionError, match="Each call keeps 2"):
        assert_no_leak(lambda: kept.append(bytearray(2000)), max_growth=1000)


def test_it_fails_when_it_cannot_tell(monkeypatch):
    monkeypatch.setattr(calls, "PATIENT", (20, 60))
    chance, held = random.Random(0), {}
    with pytest.raises(AssertionError, match="Cannot tell after 35 calls"):
        assert_no_leak(lambda: held.update(batch=b"x" * (chance.randint(1, 30) << 20)))


def test_the_functions_own_error_comes_through():
    with pytest.raises(ZeroDivisionError):
        assert_no_leak(lambda: 1 / 0)


def test_too_few_calls_are_an_error():
    with pytest.raises(ValueError, match="at least 3"):
        assert_no_leak(print, calls=2)
