"""The verdicts and figures of findings, in programs that keep a known number of bytes."""

from textwrap import dedent

import pytest

from flake8_keras_leaks.measure.running.supervisor import Ending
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
}


@pytest.mark.parametrize("source", REGIONS.values(), ids=REGIONS)
def test_each_kind_of_repetition_is_measured(run, source):
    result = run(source, passes=8)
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
    assert abs(result["site"].size) < 1024
    assert result["site"].host.garbage_per_pass == pytest.approx(4000 * KIB, rel=0.02)


def test_garbage_that_the_program_collects_by_itself_is_not_reported(run):
    result = run("""
        import gc
        def train():
            cycle = [borrow(4000)]
            cycle.append(cycle)
        for _ in range(20):
            gc.collect()
            train()  # KLK101 site
    """)
    assert result["site"].host.garbage_per_pass == 0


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
    assert result["none"].host.bytes_per_pass is None
    assert result.run.ending is Ending.FINISHED


def test_a_short_loop_is_not_charged_for_the_one_around_it(run):
    result = run("""
        others = []
        for _ in range(20):
            others.append(borrow(5000))
            for _ in range(4):
                leak(200)  # KLK101 site
    """)
    assert_grows(result["site"], 200)
    assert [each.candidate.holder for each in result.join.elsewhere()] == ["others"]


def test_a_loop_with_one_pass_in_each_outer_pass_keeps_its_leak(run):
    result = run("""
        for _ in range(30):
            held = borrow(100)  # KLK101 outer
            for _ in range(1):
                leak(200)  # KLK101 inner
    """)
    assert_flat(result["outer"])
    assert_grows(result["inner"], 200)


def test_a_flagged_loop_is_charged_for_an_unflagged_one_inside_it(run):
    result = run("""
        for _ in range(20):
            model = borrow(100)  # KLK101 site
            for _ in range(6):
                leak(200)
    """)
    assert_grows(result["site"], 1200)
    assert result.join.elsewhere() == []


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
        others = []
        for _ in range(20):
            others.append(borrow({outer}))  # KLK101 outer
            for _ in range(6):
                {body if inside == "loop" else "callback()"}
    """)
    for name, kib in (("outer", outer), ("inner", inner)):
        assert_grows(result[name], kib, 0.05) if kib else assert_flat(result[name])
        assert result.shared_with(name) == []


def test_what_each_outer_pass_frees_again_is_flat(run):
    result = run("""
        for _ in range(20):
            kept.clear()  # KLK101 outer
            for _ in range(20):
                leak(300)  # KLK103 inner
    """)
    assert_flat(result["outer"])
    assert_flat(result["inner"])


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


def test_what_a_library_does_with_a_callbacks_model_counts(run):
    tuner = "def search(build, kept):\n    for _ in range(30):\n        kept.append(build())"
    result = run(
        """
        import sys
        sys.path.append(sys.path[0] + "/site-packages")
        import tuner
        def build():
            return borrow(400)  # KLK102 site
        tuner.search(build, kept)
        """,
        files={"site-packages/tuner.py": tuner},
    )
    assert_grows(result["site"], 400)


def test_neighbours_in_one_loop_get_their_own_leaks(run):
    result = run("""
        others = []
        for _ in range(30):
            leak(600)  # KLK101 first
            second = borrow(2000)  # KLK103 second
            others.append(borrow(100))  # KLK204 third
    """)
    assert_grows(result["first"], 600)
    assert_flat(result["second"])
    assert_grows(result["third"], 100)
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


def test_a_site_that_runs_seldom_gets_the_mean_of_all_passes(run):
    result = run("""
        for n in range(999):
            held = borrow(100)  # KLK101 often
            if n % 10 == 9:
                leak(800)  # KLK103 seldom
    """)
    assert_flat(result["often"])
    assert_grows(result["seldom"], 80, 0.05)


def test_loops_that_run_at_the_same_time_are_told_apart(run):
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
    assert_grows(result["main"], 900, 0.1)
    assert_flat(result["other"])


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
    assert result.samples.coarse_gauge == "resident memory"
    assert result["site"].verdict == "grows"
    assert result["site"].size == pytest.approx(2 * MIB, rel=0.2)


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
