"""The one way of measuring memory, shared by `confirm`, `watch` and the runtime tests.

Standard library only, Python 3.8 and later, and it imports nothing of this package. An
interpreter that lacks the package loads it by path: `meter = runpy.run_path(path)`, or importlib.

1. Start the measured process with `{**os.environ, **ENVIRONMENT}`. It cannot be set later.
2. Call `freeze()` once, after the heavy imports. Forking afterwards is fine.
3. Append `bytes_in_use()` to a list at the same point of every pass, from the first pass on:
   `WARM_UP + PASSES` samples in all, and no fewer than `WARM_UP + MIN_PASSES`.
4. Give that list to `growth()`, in any process. It drops the warm-up itself.

    freeze()
    samples = []
    for _ in range(WARM_UP + PASSES):
        one_pass()
        samples.append(bytes_in_use())
    verdict, bytes_per_pass, reason = growth(samples)
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import os
import statistics
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

ENVIRONMENT = {
    "PYTHONMALLOC": "malloc",  # Python's own pools would hide its objects from malloc's count.
    # glibc counts the freed blocks in its per-thread caches as in use.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
}

WARM_UP = 3  # Passes that fill caches and start TensorFlow's runtime. They do not count.
SHORTEST_WARM_UP = 2  # Five-fold cross-validation has no third pass to spare.
PASSES = 8  # Passes measured after those, by default.
MIN_PASSES = 3  # With fewer there is no verdict.
THRESHOLD = 24 * 1024  # Bytes for each pass. Healthy Keras loops stay below it.
COARSE_THRESHOLD = 128 * 1024  # Resident memory moves in steps of pages and arenas.
POOLED_OBJECT = 80  # Bytes. About the mean size of an object in Python's own pools.

VERDICTS = GROWS, FLAT, INCONCLUSIVE = "grows", "flat", "inconclusive"  # The most telling first.
TOO_FEW, TOO_NOISY = "too few passes", "too noisy"

MALLINFO = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
# The interpreter's attribute cache takes dozens of passes to fill, which looks like a small leak.
_clear_caches = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache


class Gauge(NamedTuple):
    name: str
    exact: bool
    read: Callable[[], int]


class Growth(NamedTuple):
    verdict: str
    bytes_per_pass: int | None  # None when there is nothing to go by.
    reason: str | None = None  # Why it is inconclusive.


def threshold(exact: bool) -> int:
    return THRESHOLD if exact else COARSE_THRESHOLD


def warm_up(passes: int) -> int:
    """Return how many of a loop's first passes to leave out."""
    return min(WARM_UP, max(passes - MIN_PASSES, SHORTEST_WARM_UP))


def freeze() -> None:
    """Hide what exists now from the collector, which makes each later sample far cheaper."""
    gc.collect()
    gc.freeze()


def bytes_in_use(gauge: Gauge | None = None) -> int:
    """Return the memory that this process holds once its garbage is collected."""
    _clear_caches()
    gc.collect()
    return (gauge or GAUGE).read()


def growth(samples: Sequence[int], threshold: int = THRESHOLD, warm_up: int = WARM_UP) -> Growth:
    """Judge the memory in use after each pass, warm-up passes included."""
    levels = samples[warm_up - 1 :]
    steps = sorted(levels[i] - levels[i - 1] for i in range(1, len(levels)))
    if len(steps) < MIN_PASSES:
        return Growth(INCONCLUSIVE, None, TOO_FEW)
    rises = sum(step for step in steps if step > 0)
    falls = -sum(step for step in steps if step < 0)
    if falls >= threshold * len(steps) and falls > rises / 4:
        return _growth_of_floor(levels, steps[-1], threshold)
    if (settled := _growth_once_settled(levels, threshold)) is not None:
        return settled
    typical, mean = round(statistics.median(steps)), round(statistics.mean(steps))
    # One step up is a cache that fills or a table that doubles. It is no trend.
    if typical < threshold and statistics.mean(steps[:-1]) < threshold:
        return Growth(FLAT, typical)
    if typical >= threshold:
        return Growth(GROWS, typical)
    if sum(step >= threshold for step in steps) >= MIN_PASSES:  # Only some passes keep memory.
        return Growth(GROWS, mean)
    return Growth(INCONCLUSIVE, mean, TOO_NOISY)


def _growth_once_settled(levels: Sequence[int], threshold: int) -> Growth | None:
    """Return a flat verdict if memory grew early and has levelled off since, or else None.

    A cache can take dozens of passes to fill: oneDNN's, in a search over layer sizes.
    """
    middle = len(levels) // 2
    early, late = levels[middle] - levels[0], levels[-1] - levels[middle]
    if len(levels) <= 2 * PASSES or late >= early / 3:
        return None
    later = growth(levels[middle:], threshold, warm_up=1)
    return later if later.verdict == FLAT else None


def _growth_of_floor(levels: Sequence[int], highest_step: int, threshold: int) -> Growth:
    """Judge memory that goes up and down by its lowest point in each third of the passes."""
    size = len(levels) // 3
    if size < 2:  # That is too short for a floor, but memory that never goes up needs none.
        if highest_step < threshold:
            return Growth(FLAT, highest_step)
        return Growth(INCONCLUSIVE, None, TOO_NOISY)
    latest = levels[-3 * size :]
    floors = [min(latest[start : start + size]) for start in (0, size, 2 * size)]
    slopes = [(floors[1] - floors[0]) / size, (floors[2] - floors[1]) / size]
    slope = round(statistics.mean(slopes))
    if all(abs(each) < threshold for each in slopes) or max(slopes) < 0:
        return Growth(FLAT, slope)
    if min(slopes) >= max(threshold, max(slopes) / 2):
        return Growth(GROWS, slope)
    return Growth(INCONCLUSIVE, slope, TOO_NOISY)


def _fields(kind: type, names: str) -> type[ctypes.Structure]:
    return type("Fields", (ctypes.Structure,), {"_fields_": [(n, kind) for n in names.split()]})


def glibc_heap() -> Gauge:
    mallinfo2 = ctypes.CDLL("libc.so.6").mallinfo2
    mallinfo2.restype = _fields(ctypes.c_size_t, MALLINFO)

    def read() -> int:
        info = mallinfo2()
        return int(info.uordblks + info.hblkhd)

    return Gauge("heap in use", True, read)


def old_glibc_heap() -> Gauge:
    """Return a gauge of the heap for glibc before 2.33.

    Its figures wrap at 4 GiB, so the gauge adds up their changes.
    """
    mallinfo = ctypes.CDLL("libc.so.6").mallinfo
    mallinfo.restype = _fields(ctypes.c_uint32, MALLINFO)
    total = 0

    def read() -> int:
        nonlocal total
        info = mallinfo()
        total += ctypes.c_int32(info.uordblks + info.hblkhd - total).value
        return total

    return Gauge("heap in use", True, read)


def linux_resident() -> Gauge:
    def read() -> int:
        with open("/proc/self/statm", "rb") as statm:
            return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    return Gauge("resident memory", False, read)


def macos_heap() -> Gauge:
    mstats = ctypes.CDLL("libSystem.B.dylib").mstats
    mstats.restype = _fields(ctypes.c_size_t, "total chunks_used used chunks_free free")
    return Gauge("heap in use, as macOS counts it", False, lambda: int(mstats().used))


def windows_private() -> Gauge:
    return _windows_counter(9, "private memory")


def windows_resident() -> Gauge:
    return _windows_counter(2, "the working set")


def _windows_counter(field: int, name: str) -> Gauge:
    query = vars(ctypes)["windll"].kernel32.K32GetProcessMemoryInfo
    counters = (ctypes.c_size_t * 10)()  # A PROCESS_MEMORY_COUNTERS_EX.

    def read() -> int:
        query(ctypes.c_void_p(-1), counters, ctypes.sizeof(counters))  # -1 is this process.
        return int(counters[field])

    return Gauge(name, False, read)


def peak_resident() -> Gauge:
    import resource

    unit = 1 if sys.platform == "darwin" else 1024

    def read() -> int:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit

    return Gauge("peak resident memory", False, read)


def _best_gauge() -> Gauge:
    for candidate in (glibc_heap, old_glibc_heap, linux_resident, macos_heap, windows_private):
        with contextlib.suppress(OSError, AttributeError, KeyError):  # Not this platform's.
            gauge = candidate()
            # Under tcmalloc or jemalloc, glibc's counters exist and never move.
            before, block = gauge.read(), b"x" * (4 << 20)
            if gauge.read() - before > len(block) / 2:
                return gauge
            del block
    return windows_resident() if sys.platform == "win32" else peak_resident()


def gauge_of_this_process() -> Gauge:
    """Return a gauge for a process started without `ENVIRONMENT`, such as a notebook's kernel."""
    if not GAUGE.exact or not sys.getallocatedblocks():  # It is 0 if Python's pools are off.
        return GAUGE

    def read() -> int:
        return GAUGE.read() + POOLED_OBJECT * sys.getallocatedblocks()

    return Gauge("the heap in use, with an estimate for Python's small objects", False, read)


GAUGE = _best_gauge()
