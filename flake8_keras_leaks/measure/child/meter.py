"""Reads how much of the host's memory a process holds, for the commands and the runtime tests.

It imports nothing of this package, so an interpreter that lacks the package can load it by path.
The figure is exact only in a process that was started with `ENVIRONMENT`.
"""

from __future__ import annotations

import contextlib
import ctypes
import gc
import os
import sys
from collections.abc import Callable
from typing import NamedTuple

ENVIRONMENT = {
    "PYTHONMALLOC": "malloc",  # Python's own pools would hide its objects from malloc's count.
    # glibc counts the freed blocks in its per-thread caches as in use.
    "GLIBC_TUNABLES": "glibc.malloc.tcache_count=0",
}

WARM_UP = 3  # Passes that fill caches and start TensorFlow's runtime. They do not count.
PASSES = 8  # Passes after those that are all measured.
THRESHOLD = 24 * 1024  # Bytes for each pass. Healthy Keras loops stay below it.
POOLED_OBJECT = 80  # Bytes. About the mean size of an object in Python's own pools.

MALLINFO = "arena ordblks smblks hblks hblkhd usmblks fsmblks uordblks fordblks keepcost"
# The interpreter's attribute cache takes dozens of passes to fill, which looks like a small leak.
_clear_caches = getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache
_collect = gc.collect  # The program's own calls are counted, and ours must not be among them.


class Gauge(NamedTuple):
    name: str
    exact: bool
    read: Callable[[], int]
    free: Callable[[], int] | None = None  # What the allocator has taken and not handed out.


def freeze() -> None:
    """Hide what exists now from the collector, which makes each later sample far cheaper."""
    _collect()
    gc.freeze()


def bytes_in_use(gauge: Gauge | None = None) -> int:
    """Return the memory that this process holds once its garbage is collected."""
    _clear_caches()
    _collect()
    return (gauge or GAUGE).read()


def _fields(kind: type, names: str) -> type[ctypes.Structure]:
    return type("Fields", (ctypes.Structure,), {"_fields_": [(n, kind) for n in names.split()]})


def glibc_heap() -> Gauge:
    mallinfo2 = ctypes.CDLL("libc.so.6").mallinfo2
    mallinfo2.restype = _fields(ctypes.c_size_t, MALLINFO)

    def read() -> int:
        info = mallinfo2()
        return int(info.uordblks + info.hblkhd)

    return Gauge("heap in use", True, read, lambda: int(mallinfo2().fordblks))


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


def windows_counter(field: int = 9, name: str = "private memory") -> Gauge:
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
    for candidate in (glibc_heap, old_glibc_heap, linux_resident, macos_heap, windows_counter):
        with contextlib.suppress(OSError, AttributeError, KeyError):  # Not this platform's.
            gauge = candidate()
            # Under tcmalloc or jemalloc, glibc's counters exist and never move.
            before, block = gauge.read(), b"x" * (4 << 20)
            if gauge.read() - before > len(block) / 2:
                return gauge
            del block
    return windows_counter(2, "the working set") if sys.platform == "win32" else peak_resident()


def gauge_of_this_process() -> Gauge:
    """Return a gauge for a process started without `ENVIRONMENT`, such as a notebook's kernel."""
    if not GAUGE.exact or not sys.getallocatedblocks():  # It is 0 if Python's pools are off.
        return GAUGE

    def read() -> int:
        return GAUGE.read() + POOLED_OBJECT * sys.getallocatedblocks()

    return Gauge("the heap in use, with an estimate for Python's small objects", False, read)


GAUGE = _best_gauge()
