"""Estimates the memory that libraries map for themselves, as Arrow and Polars do.

The meter counts what malloc has handed out, so such a leak would look flat. The estimate is too
rough for a verdict, but a steady rise in it is a reason to withhold `flat`.
"""

from __future__ import annotations

import re
from contextlib import suppress

from . import meter

RESIDENT = re.compile(rb"Rss(?:Anon|Shmem):\s*(\d+) kB")  # Files' pages can always be dropped.


class MappedMemory:
    """Counts the resident bytes beyond all that malloc has, whether in use or free.

    Pages that malloc has and that were never touched make the count too low. It is cut off at
    what the imports have mapped, so that filling a large `np.empty` is no rise.
    """

    def __init__(self, gauge: meter.Gauge) -> None:
        self._gauge = gauge
        self._of_imports = 0
        self.note_imports()

    def note_imports(self) -> None:
        self._of_imports += self.read(self._gauge.read())

    def read(self, in_use: int) -> int:
        """Return the bytes, or 0 where they are unknown. `in_use` is a reading just taken."""
        if meter.GAUGE.free:
            with suppress(OSError), open("/proc/self/status", "rb") as status:
                resident = 1024 * sum(map(int, RESIDENT.findall(status.read())))
                return max(resident - in_use - meter.GAUGE.free() - self._of_imports, 0)
        return 0
