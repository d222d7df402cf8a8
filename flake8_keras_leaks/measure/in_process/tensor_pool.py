"""Sees into the pool that TensorFlow, with oneDNN, takes tensors of 256 KiB or more from.

The pool asks malloc for slabs (TensorFlow calls them regions) that double in size, so a leak of
such tensors shows as a few steps with flat passes between them. The commands switch the pool off,
but a running process has it.
"""

from __future__ import annotations

from contextlib import suppress

from flake8_keras_leaks.measure.child.devices import tensorflow_context
from flake8_keras_leaks.measure.child.meter import Gauge

FIRST_SLAB = 2 * 1024 * 1024


def with_pooled_tensors(gauge: Gauge) -> Gauge:
    """Return a gauge that counts the pool's tensors in place of its slabs.

    The slabs are known only by their sizes.
    """
    slabs, next_slab = 0, FIRST_SLAB
    heap, tensors = gauge.read(), _pooled_bytes()

    def read() -> int:
        nonlocal slabs, next_slab, heap, tensors
        heap_before, tensors_before = heap, tensors
        heap, tensors = gauge.read(), _pooled_bytes()
        added = (heap - heap_before) * 9 // 8  # A little may have been freed meanwhile.
        if tensors > tensors_before and added >= next_slab:
            slab = 1 << added.bit_length() - 1
            slabs, next_slab = slabs + slab, 2 * slab
        return heap - slabs + tensors

    return gauge._replace(read=read)


def _pooled_bytes() -> int:
    with suppress(AttributeError, ValueError):  # It has not started, or has no such pool.
        return int(tensorflow_context().get_memory_info("CPU:0")["current"])
    return 0
