"""Which loop and which line `watch` names, in programs that keep a known number of bytes."""

import pytest

from tests.measure.support import KIB

pytestmark = pytest.mark.linux  # test_any_system.py has what a coarser gauge can show.

# This keeps memory where no variable leads to it.
HIDDEN = """
import ctypes
def hide(kib):
    ctypes.CDLL(None).malloc(kib * 1024)  # hidden
"""


def leaks(rows):
    growing = [row for row in rows if row["verdict"] == "grows"]
    return [(row["loop_name"], row["name"], row["bytes_per_pass"] / KIB) for row in growing]


def leak(loop, line, kib):
    return loop, line, pytest.approx(kib, rel=0.1)


REGIONS = {
    "for": """
        for _ in range(20):  # repeats
            kept.append(borrow(200))  # keeps
    """,
    "five folds, in a function": """
        def main():
            mine = []
            for _ in range(5):  # repeats
                made = borrow(200)
                mine.append(made)  # keeps
                del made
        main()
    """,
    "while and continue": """
        while len(kept) < 20:  # repeats
            kept.append(borrow(200))  # keeps
            continue
    """,
    "a handler": """
        import threading
        def handler():  # repeats
            "Its docstring stays."
            spare = borrow(3000)
            kept.append(borrow(200))  # keeps
        for _ in range(20):
            assert handler.__doc__
            thread = threading.Thread(target=handler)
            thread.start()
            thread.join()
    """,
    "a trial behind a lambda": """
        import concurrent.futures
        def trial(number, size):  # repeats
            kept.append(borrow(size))  # keeps
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            list(pool.map(lambda number: trial(number, 200), range(20)))
    """,
    "a coroutine": """
        import asyncio
        async def handler():  # repeats
            await asyncio.sleep(0)
            kept.append(borrow(200))  # keeps
        async def serve():
            for _ in range(20):
                await asyncio.create_task(handler())
        asyncio.run(serve())
    """,
    "a comprehension": """
        def trial():
            kept.append(borrow(200))  # keeps
        [trial() for _ in range(20)]  # repeats
    """,
    "a loop that a generator feeds": """
        def batches():
            for _ in range(20):
                yield borrow(200)
        for batch in batches():  # repeats
            kept.append(batch)  # keeps
    """,
    "a short loop that is entered again": """
        for _ in range(3):
            for _ in range(3):  # repeats
                kept.append(borrow(200))  # keeps
    """,
    "a loop in one pass of an outer loop": """
        for stage in range(9):
            for _ in range(9 * (stage == 6)):  # repeats
                kept.append(borrow(200))  # keeps
    """,
    "a loop beside a thread that only waits": """
        import threading, time
        def heartbeat():
            while True:
                time.sleep(0.02)
        threading.Thread(target=heartbeat, daemon=True).start()
        for _ in range(20):  # repeats
            kept.append(borrow(200))  # keeps
            time.sleep(0.02)
    """,
    "a waiting thread that is the first to see the container grow": """
        import threading, time
        def heartbeat():
            while True:
                time.sleep(0.02)
        threading.Thread(target=heartbeat, daemon=True).start()
        for _ in range(20):  # repeats
            kept.append(borrow(200)) or time.sleep(0.03)  # keeps
    """,
    "a loop whose list is freed only when its one run ends": """
        def train():
            mine = []
            for _ in range(20):  # repeats
                mine.append(borrow(200))  # keeps
        for stage in (print, print, print, train, print, print):
            stage()
    """,
    "an inner loop": """
        for _ in range(8):
            spare = borrow(5000)
            for _ in range(12):  # repeats
                kept.append(borrow(200))  # keeps
    """,
    "an outer loop": """
        for _ in range(12):  # repeats
            batches = []
            for _ in range(30):
                batches.append(borrow(100))
            kept.append(borrow(200))  # keeps
    """,
    "an outer loop around a hot one": """
        for _ in range(8):  # repeats
            for step in range(20_000):
                total = abs(step)
            kept.append(borrow(200))  # keeps
    """,
    "every fourth pass": """
        for step in range(200):  # repeats
            made = borrow(800)
            if step % 4 == 0:
                kept.append(made)  # keeps
    """,
    "from a late pass on": """
        for step in range(300):  # repeats
            if step >= 40:
                kept.append(borrow(200))  # keeps
    """,
    "two threads in one loop": """
        import threading
        barrier = threading.Barrier(2)
        def work():
            for _ in range(20):  # repeats
                kept.append(borrow(200))  # keeps
                barrier.wait()
        threads = [threading.Thread(target=work), threading.Thread(target=work)]
        for action in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                action(thread)
    """,
}


@pytest.mark.parametrize("source", REGIONS.values(), ids=REGIONS)
def test_the_loop_and_the_statement_are_named(watch, source):
    assert leaks(watch(source)) == [leak("repeats", "keeps", 200)]


def test_leaks_in_nested_loops_keep_their_own_figures_and_the_largest_is_first(watch):
    rows = watch("""
        others = []
        for _ in range(12):  # outer
            for _ in range(6):  # inner
                kept.append(borrow(300))  # small
            others.append(borrow(700))  # large
    """)
    assert leaks(rows) == [leak("outer", "large", 700), leak("inner", "small", 300)]


def test_two_leaks_in_one_loop_are_both_named(watch):
    rows = watch(f"""{HIDDEN}
for _ in range(20):  # loop
    hide(300)
    kept.append(borrow(200))  # keeps
""")
    assert leaks(rows) == [leak("loop", "hidden", 300), leak("loop", "keeps", 200)]


@pytest.mark.parametrize("where", ["outer", "inner"])
def test_an_unknown_cause_is_found_by_weighing_the_statements(watch, where):
    rows = watch(f"""{HIDDEN}
for _ in range(12):  # outer
    spare = borrow(9000)
    for _ in range(9):  # inner
        {"hide(200)" if where == "inner" else "pass"}
        other = borrow(50)
    {"hide(200)" if where == "outer" else "pass"}
    del spare
""")
    assert leaks(rows) == [leak(where, "hidden", 200)]
    assert (rows[0]["cause"], rows[0]["holder"], len(rows[0]["chain"])) == ("unknown", None, 2)


@pytest.mark.parametrize("allocator", ["pymalloc", "malloc"])
def test_small_objects_are_counted_with_or_without_pythons_pools(watch, monkeypatch, allocator):
    monkeypatch.setenv("PYTHONMALLOC", allocator)
    [row] = watch("""
        for step in range(20):  # repeats
            kept.append([bytes(400) for _ in range(500)])  # keeps
    """)
    # Each has a header of 33 bytes, is rounded up to 448, and has a place in the list.
    assert row["bytes_per_pass"] == pytest.approx(500 * 456, rel=0.02) and row["exact"]


def test_a_small_leak_counts_once_it_has_added_up(watch):
    rows = watch("""
        for _ in range(100):
            kept.append(borrow(4))
        for _ in range(5000):  # long
            kept.append(borrow(4))  # keeps
    """)
    assert leaks(rows) == [leak("long", "keeps", 4)]


def test_a_leak_that_is_small_in_an_inner_loop_counts_if_the_outer_one_grows(watch):
    rows = watch(f"""{HIDDEN}
for _ in range(20):  # outer
    for _ in range(5):
        hide(8)
""")
    assert leaks(rows) == [leak("outer", "hidden", 40)]


def test_small_records_in_an_inner_loop_count_against_a_handler(watch):
    rows = watch("""
        import concurrent.futures
        def handler(request):  # handler
            for box in range(100):
                kept.append(bytes(400))  # keeps
        list(concurrent.futures.ThreadPoolExecutor(1).map(handler, range(40)))
    """)
    assert leaks(rows) == [leak("handler", "keeps", 44)]


def test_two_loops_that_leak_through_one_helper_are_both_named(watch):
    rows = watch("""
        for _ in range(12):  # first
            leak(300)
        for _ in range(12):  # second
            leak(200)
    """)
    assert [loop for loop, _, _ in leaks(rows)] == ["first", "second"]


@pytest.mark.parametrize(("passes", "verdict"), [(5000, "flat"), (15_000, "grows")])
def test_slight_growth_with_no_cause_has_to_add_up_to_more(watch, passes, verdict):
    [row] = watch(f"""
        import ctypes
        malloc = ctypes.CDLL(None).malloc
        for _ in range({passes}):
            malloc(3000)
    """)
    assert row["verdict"] == verdict


def test_a_leak_beside_a_far_larger_buffer_that_varies(watch):
    rows = watch("""
        import random
        random.seed(0)
        for _ in range(60):  # repeats
            batch = bytearray(random.randint(1, 30) << 20)
            kept.append(borrow(1024))  # keeps
    """)
    assert leaks(rows) == [("repeats", "keeps", pytest.approx(1024, rel=0.2))]


def test_small_records_count_once_they_have_added_up(watch):
    [row] = watch("""
        for step in range(600_000):
            kept.append({"step": step, "loss": step / 2})  # keeps
    """)
    assert (row["verdict"], row["name"], row["holder"]) == ("grows", "keeps", "kept")


@pytest.mark.parametrize(
    ("budget", "verdict"), [("3K", "grows"), ("6K", "flat"), ("3000", "grows")]
)
def test_max_growth_is_the_budget(watch, budget, verdict):
    [row] = watch("\nfor _ in range(20):\n    kept.append(borrow(4))", f"--max-growth={budget}")
    low, high = row["interval"]
    assert row["verdict"] == verdict and 3.5 * KIB < low <= row["bytes_per_pass"] <= high < 6 * KIB


HOLDERS = {
    "log.rows['train']": """
        class Log:
            __slots__ = ["rows"]
            def add(self, row):
                self.rows["train"].append(row)  # keeps
        log = Log()
        log.rows = {"train": []}
        for step in range(20):
            log.add({"step": step, "shared": kept, "data": borrow(200)})
    """,
    "cache": """
        cache = {}
        for step in range(20):
            cache[step] = borrow(200)  # keeps
    """,
    "load": """
        import functools
        load = functools.lru_cache(maxsize=128)(lambda step: borrow(200))
        for step in range(20):
            load(step)  # keeps
    """,
    "jobs.queue": """
        import queue
        jobs = queue.Queue()
        for step in range(20):
            jobs.put(borrow(200))  # keeps
    """,
    "longer": """
        longer = []
        for step in range(20):
            made = borrow(200)
            longer = longer + [made]  # keeps
    """,
    "self.rows": """
        class Callback:
            def __init__(self):
                self.rows = []
            def on_epoch_end(self, epoch):
                self.rows.append(borrow(200))  # keeps
        import concurrent.futures
        concurrent.futures.ThreadPoolExecutor(1).map(Callback().on_epoch_end, range(20))
    """,
    "numbers": """
        numbers = []
        for step in range(20):
            numbers.extend(map(float, range(5000)))  # keeps
    """,
    "table": """
        table = []
        for step in range(20):
            table.append(list(map(float, range(5000))))  # keeps
    """,
    "errors": """
        def fail():
            data = borrow(200)
            raise ValueError
        errors = []
        for step in range(20):
            try:
                fail()
            except ValueError as error:
                errors.append(error)  # keeps
    """,
    "later": """
        import functools
        later = []
        for step in range(20):
            later.append(functools.partial(len, borrow(200)))  # keeps
    """,
    "pictures": """
        from PIL import Image
        pictures = []
        for step in range(20):
            pictures.append(Image.new("RGB", (200, 200)))  # keeps
    """,
    "joined": """
        joined = b""
        for step in range(20):
            made = borrow(200)
            joined = joined + made  # keeps
    """,
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_the_holder_is_named(watch, holder):
    [row] = watch(HOLDERS[holder])
    assert (row["name"], row["cause"], row["holder"]) == ("keeps", "container", holder)


def test_small_items_are_not_charged_for_what_they_share(watch):
    [row] = watch(f"""{HIDDEN}
shared = borrow(200)
for step in range(20):
    kept.append([shared] * 100)
    hide(200)
""")
    assert (row["name"], row["cause"]) == ("hidden", "unknown")


def test_a_growing_array_is_named_among_many_other_containers(watch):
    rows = watch("""
        globals().update({f"list_with_a_long_name_{n:0200}": [] for n in range(500)})
        data = b""
        for _ in range(30):  # repeats
            data = data + bytes(80 * 1024)  # keeps
    """)
    (row,) = (row for row in rows if row["verdict"] == "grows")
    assert (row["name"], row["cause"], row["holder"]) == ("keeps", "container", "data")


def test_a_figure_that_is_not_closed_is_one_leak(watch, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    [row] = watch("""
        import matplotlib.pyplot as plt
        for step in range(8):
            figure = plt.figure()  # opens
            plt.plot([step])
    """)
    assert (row["name"], row["verdict"], row["cause"]) == ("opens", "grows", "open figures")


HEALTHY = {
    "garbage and live objects": """
        for _ in range(30):
            cycle = [borrow(4000)]
            cycle.append(cycle)
    """,
    "a list of numbers": """
        for _ in range(8):
            for step in range(3000):
                kept.append(float(step))
    """,
    "a million losses": """
        for step in range(1_000_000):
            kept.append(step / 3)
    """,
    "a warm-up and one late step": """
        for step in range(30):
            leak(9000 if step in (0, 1, 2, 20) else 0)
    """,
    "a warm-up that fades": """
        for step in range(60):
            leak(int(200 * 0.8**step))
    """,
    "a buffer that fills": """
        for _ in range(150):
            leak(100)
            del kept[:-90]
    """,
    "a release every so often": """
        for step in range(400):
            if step % 37 == 0:
                kept.clear()
            leak(100)
    """,
    "what each epoch gathers": """
        for _ in range(5):
            gathered = []
            for _ in range(100):
                gathered.append(borrow(100))
    """,
    "sizes that vary": """
        import random
        random.seed(1)
        for _ in range(200):
            held = borrow(random.randrange(3000))
    """,
    "a comprehension's results": """
        data = [borrow(200) for _ in range(30)]
    """,
}


@pytest.mark.parametrize("source", HEALTHY.values(), ids=HEALTHY)
def test_healthy_loops_are_flat(watch, source):
    assert {row["verdict"] for row in watch(source)} == {"flat"}


def test_a_deque_that_is_not_full_yet_is_no_leak(watch):
    [row] = watch("""
        import collections
        replay = collections.deque(maxlen=1000)
        for _ in range(30):
            replay.append(borrow(200))
    """)
    assert (row["verdict"], row["reason"], row["holder"]) == (
        "inconclusive",
        "bounded buffer",
        "replay",
    )


def test_a_million_passes_are_counted_from_few_samples(watch):
    [row] = watch("""
        for step in range(1_000_000):
            total = step * 2
    """)
    assert (row["verdict"], row["passes"]) == ("flat", 1_000_000)
    assert len(row["curve"]) < 120


def test_four_passes_are_too_few_and_one_is_no_repetition(watch):
    [row] = watch("""
        for _ in range(1):
            for _ in range(4):  # four
                leak(200)
    """)
    assert (row["name"], row["verdict"]) == ("four", "inconclusive")
    assert (row["reason"], row["unexplained"]) == ("too few passes", False)
    assert row["bytes_per_pass"] == pytest.approx(200 * KIB, rel=0.1)
