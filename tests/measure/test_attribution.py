"""Verdicts and figures, on programs that keep a known number of bytes."""

from textwrap import dedent

import pytest

from flake8_keras_leaks.measure.supervisor import Ending
from tests.measure.support import KIB, MIB, assert_flat, assert_grows, measure

pytestmark = pytest.mark.linux  # test_any_system.py has what a coarser gauge can show.

REGIONS = {
    "for": """
        for _ in range(99):
            leak(200)  # KLK101 site
    """,
    "while": """
        while True:
            leak(200)  # KLK101 site
    """,
    "continue": """
        for _ in range(99):
            leak(200)  # KLK101 site
            continue
    """,
    "comprehension": """
        [
            leak(200)  # KLK101 site
            for _ in range(9) for _ in range(9)
        ]
    """,
    "generator": """
        any(
            leak(200)  # KLK101 site
            for _ in range(99)
        )
    """,
    "map": """
        list(map(print, range(99),
            iter(lambda: leak(200), 0)))  # KLK101 site
    """,
    "function": """
        def handler():
            "Its docstring stays."
            return leak(200)  # KLK105 site
        for _ in range(99):
            assert handler.__doc__
            handler()
    """,
    "lambda": """
        handler = lambda: leak(200)  # KLK105 site
        for _ in range(99):
            handler()
    """,
    "coroutine": """
        import asyncio
        async def handler():
            await asyncio.sleep(0)
            leak(200)  # KLK105 site
        async def serve():
            for _ in range(99):
                await handler()
        asyncio.run(serve())
    """,
    "async for": """
        import asyncio
        async def jobs():
            for job in range(99):
                yield job
        async def serve():
            async for _ in jobs():
                leak(200)  # KLK101 site
        asyncio.run(serve())
    """,
    "a thread for each call": """
        import threading
        def handler():
            leak(200)  # KLK105 site
        for _ in range(99):
            thread = threading.Thread(target=handler)
            thread.start()
            thread.join()
    """,
    "a short loop that is entered again": """
        for _ in range(99):
            leak(5000)
            for _ in range(4):
                leak(200)  # KLK101 site
    """,
}


@pytest.mark.parametrize("source", REGIONS.values(), ids=REGIONS)
def test_each_kind_of_repetition_is_measured(run, source):
    result = run(source)
    assert_grows(result["site"], 200)
    assert result.run.ending is Ending.ENOUGH


def test_a_script_that_a_runner_compiles_and_runs_again(tmp_path):
    runner = """
        import pathlib
        app = pathlib.Path(__file__).with_name("app.py")
        for _ in range(99):
            exec(compile(app.read_text(), str(app), "exec"), {})
    """
    app = "from __future__ import annotations\nfrom helpers import *\nleak(200)  # KLK105 site\n"
    assert_grows(measure(tmp_path, runner, {"app.py": app})["site"], 200)


def test_garbage_and_live_objects_are_not_growth(run):
    result = run("""
        for _ in range(99):
            cycle = [borrow(4000)]  # KLK101 site
            cycle.append(cycle)
    """)
    assert_flat(result["site"])
    assert abs(result["site"].bytes_per_pass) < 1024
    assert result["site"].garbage_per_pass == pytest.approx(4000 * KIB, rel=0.02)


def test_warm_up_and_one_late_step_are_not_growth(run):
    result = run("""
        for n in range(99):
            leak(9000 if n in (0, 1, 2, 6) else 0)  # KLK101 site
    """)
    assert_flat(result["site"])


def test_a_slow_warm_up_is_watched_until_it_ends(run):
    result = run("""
        for n in range(99):
            leak(int(200 * 0.8**n))  # KLK101 site
    """)
    assert_flat(result["site"])


@pytest.mark.parametrize("kib", [0, 700])
def test_a_cache_that_fills_by_fits_and_starts_is_not_part_of_the_figure(run, kib):
    result = run(f"""
        for n in range(99):
            leak({kib} + 6000 * (n in (0, 4, 5, 8, 10, 15, 29)))  # KLK102 site
    """)
    assert_grows(result["site"], kib) if kib else assert_flat(result["site"])


def test_a_leak_on_some_passes_is_not_taken_for_a_cache(run):
    result = run("""
        for n in range(99):
            leak(6000 * (n % 4 == 0))  # KLK101 site
    """)
    assert_grows(result["site"], 1500, 0.1)


@pytest.mark.parametrize("period", [2, 5, 10])
def test_a_release_every_so_often_is_flat(run, period):
    result = run(f"""
        for n in range(99):
            if n % {period} == 0:
                kept.clear()
            leak(500)  # KLK101 site
    """)
    assert_flat(result["site"])


def test_five_folds_are_enough_and_four_are_not(run):
    result = run("""
        for _ in range(5):
            leak(200)  # KLK101 five
        for _ in range(4):
            leak(200)  # KLK101 four
        for _ in range(0):
            leak(200)  # KLK101 none
        for n in range(20):
            if n < 0:
                leak(200)  # KLK101 guarded
    """)
    assert_grows(result["five"], 200)
    assert (result["four"].verdict, result["four"].reason) == ("inconclusive", "too few passes")
    assert result["none"].reason == result["guarded"].reason == "not reached"
    assert result["none"].bytes_per_pass is None
    assert result.run.ending is Ending.FINISHED


def test_memory_that_only_falls_is_flat(run):
    result = run("""
        for kib in (900, 900, 900, 700, 700, 400):
            held = borrow(kib)  # KLK101 site
    """)
    assert result["site"].verdict == "flat"


def test_memory_that_swings_is_too_noisy(run):
    result = run("""
        for kib in (0, 0, 0, 9000, 100, 7000):
            held = borrow(kib)  # KLK101 site
    """)
    assert (result["site"].verdict, result["site"].reason) == ("inconclusive", "too noisy")


def test_loops_that_follow_each_other(run):
    result = run("""
        for _ in range(20):
            leak(900)  # KLK101 first
        for _ in range(20):
            held = borrow(900)  # KLK101 second
    """)
    assert_grows(result["first"], 900)
    assert_flat(result["second"])


@pytest.mark.parametrize(("outer", "inner"), [(0, 300), (700, 0), (700, 300)])
@pytest.mark.parametrize("inside", ["loop", "callback"])
def test_nested_sites_keep_their_own_figures(run, outer, inner, inside):
    body = f"held = [leak({inner}), borrow(2000)]  # KLK103 inner"
    result = run(f"""
        def callback():
            {body if inside == "callback" else "pass"}
        for _ in range(99):
            leak({outer})  # KLK101 outer
            for _ in range(6):
                {body if inside == "loop" else "callback()"}
    """)
    for name, kib in (("outer", outer), ("inner", inner)):
        assert_grows(result[name], kib, 0.05) if kib else assert_flat(result[name])
        assert result.shared_with(name) == []


def test_an_outer_loop_that_frees_what_the_inner_one_keeps_is_flat(run):
    result = run("""
        for _ in range(99):
            kept.clear()  # KLK101 outer
            for _ in range(20):
                leak(300)  # KLK103 inner
    """)
    assert_flat(result["outer"])
    assert_grows(result["inner"], 300)


def test_a_hot_inner_callback_is_not_sampled_for_ever(run):
    result = run("""
        def callback():
            leak(1)  # KLK106 inner
        for _ in range(99):
            leak(500)  # KLK101 outer
            for _ in range(2000):
                callback()
    """)
    assert result["outer"].verdict == "grows"
    assert result.shared_with("outer") == ["inner"]


def test_handlers_that_take_turns(run):
    result = run("""
        def leaky():
            leak(400)  # KLK105 leaky
        def sound():
            return borrow(3000)  # KLK105 sound
        for _ in range(99):
            leaky()
            sound()
    """)
    assert_grows(result["leaky"], 400)
    assert_flat(result["sound"])


def test_what_the_caller_does_with_a_callbacks_model_counts(run):
    result = run("""
        def build():
            return borrow(3000)  # KLK102 site
        for _ in range(99):
            model = build()
            leak(400)
    """)
    assert_grows(result["site"], 400)


def test_neighbours_in_one_loop_own_the_statements_that_use_their_values(run):
    result = run("""
        for _ in range(99):
            first = borrow(3000)  # KLK101 first
            second = borrow(2000)  # KLK103 second
            leak(50)  # KLK204 third
            history = [first, leak(600)]
            print(len(second))
            del first, history
            del second
    """)
    assert_grows(result["first"], 600)
    assert_flat(result["second"])
    assert_grows(result["third"], 50, 0.05)
    assert result.shared_with("first") == result.shared_with("third") == []


@pytest.mark.parametrize("second", ["other", "model"])
def test_neighbours_that_cannot_be_told_apart_say_so(run, second):
    result = run(f"""
        for _ in range(99):
            model = borrow(100)  # KLK101 first
            {second} = borrow(100)  # KLK101 second
            both = [model, {second}, leak(600)]
    """)
    assert_grows(result["first"], 600)
    assert result.shared_with("first") == ["second"]
    assert result.shared_with("second") == ["first"]


def test_a_site_that_runs_seldom_gets_its_passes(run):
    result = run("""
        for n in range(999):
            held = borrow(100)  # KLK101 often
            if n % 10 == 9:
                leak(800)  # KLK103 seldom
    """)
    assert_flat(result["often"])
    assert_grows(result["seldom"], 800)
    assert len(result["seldom"].curve) >= 8


def test_loops_that_run_at_the_same_time_say_so(run):
    result = run("""
        import threading
        barrier = threading.Barrier(2)
        def other():
            for _ in range(20):
                barrier.wait()  # KLK101 other
        thread = threading.Thread(target=other, daemon=True)
        thread.start()
        for _ in range(20):
            barrier.wait()
            leak(900)  # KLK101 main
    """)
    grown = [name for name in result.names if result[name].verdict == "grows"]
    assert grown and all(result.shared_with(name) for name in grown)


def test_two_threads_in_one_loop_do_not_halve_the_figure(run):
    result = run("""
        import threading
        barrier = threading.Barrier(2)
        def work():
            for _ in range(99):
                barrier.wait()
                leak(400)  # KLK101 site
                barrier.wait()
        threading.Thread(target=work, daemon=True).start()
        work()
    """)
    assert_grows(result["site"], 400, 0.15)


def test_a_coarser_gauge_is_named_and_still_sees_a_leak(run, monkeypatch, tmp_path):
    # Stands for a platform without glibc. The kernel's own count of pages is then read.
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text(
        "import ctypes\nreal = ctypes.CDLL\n"
        "ctypes.CDLL = lambda name, *rest, **more: real(name and 'missing', *rest, **more)\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    result = run("""
        for _ in range(99):
            leak(2048)  # KLK101 site
    """)
    assert result.recording.coarse_gauge == "resident memory"
    assert result["site"].verdict == "grows"
    assert result["site"].bytes_per_pass == pytest.approx(2 * MIB, rel=0.2)


FIXES = {
    "a statement is inserted": (
        """
        for _ in range(99):
            leak(300)  # KLK101 site
        """,
        """
        import gc
        for _ in range(99):
            kept.clear()
            leak(300)
        """,
    ),
    "the statement is hoisted": (
        """
        for _ in range(99):
            model = leak(300)  # KLK103 site
            print(model)
        """,
        """
        model = leak(300)
        for _ in range(99):
            print(model)
        """,
    ),
    "an argument is wrapped": (
        """
        leak(1)
        for _ in range(99):
            leak(300)  # KLK202 site
        """,
        """
        leak(1)
        for _ in range(99):
            leak(bool(300))
        """,
    ),
}


@pytest.mark.parametrize(("before", "after"), FIXES.values(), ids=FIXES)
def test_a_site_is_found_again_in_the_fixed_text(run, tmp_path, before, after):
    assert_grows(run(before)["site"], 300)
    assert_flat(run(before, fixed="from helpers import *" + dedent(after))["site"])
    assert dedent(before) in (tmp_path / "main.py").read_text()
