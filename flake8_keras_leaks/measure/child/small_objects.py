"""Counts the bytes in Python's own pools of small objects, which malloc does not see.

The meter would have the pools switched off, which slows Python code by about a sixth. The commands
run a whole program, so they leave them on where they can be counted.
python_info.py loads this file by its path.
"""

from __future__ import annotations

import ctypes
import re
from collections.abc import Callable

IN_USE = re.compile(rb"# bytes in allocated blocks\s*=\s*([\d,]+)")
REPORT_BYTES = 16 * 1024


def pool_reader() -> Callable[[], int] | None:
    """Return a function that reads the bytes in use in Python's pools.

    Return None if this interpreter has no pools, or does not report on them.
    """
    try:
        libc = ctypes.PyDLL("libc.so.6")  # It holds the GIL, so threads can share the buffer.
        write_report = ctypes.pythonapi._PyObject_DebugMallocStats
    except (OSError, AttributeError):
        return None
    libc.fmemopen.restype = ctypes.c_void_p
    report = ctypes.create_string_buffer(REPORT_BYTES)

    def count() -> int:
        file = ctypes.c_void_p(libc.fmemopen(report, ctypes.c_size_t(REPORT_BYTES), b"r+"))
        if not file:
            raise MemoryError
        write_report(file)
        libc.fclose(file)
        found = IN_USE.search(report.value)
        return int(found[1].replace(b",", b"")) if found else 0

    return count if count() else None
