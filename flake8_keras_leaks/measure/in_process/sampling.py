"""Samples code in a process that is already running: a test's, or a notebook's kernel."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import FrameType

from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.child.hooks import Hooks
from flake8_keras_leaks.measure.child.readings import report_to, start_event
from flake8_keras_leaks.measure.child.sampler import DENSE_PASSES, Sampler
from flake8_keras_leaks.measure.in_process.tensor_pool import with_pooled_tensors
from flake8_keras_leaks.measure.judging.samples import Samples


@contextmanager
def sampling(
    in_project: Callable[[FrameType], bool], max_growth: int | None = None
) -> Iterator[tuple[Sampler, Callable[[], Samples]]]:
    """Yield a sampler for this process, and a function that returns the samples so far.

    After the block, the libraries are as they were before.
    """
    gauge = with_pooled_tensors(meter.gauge_of_this_process())
    # The events wait in a file, where they do not count as growth.
    with Hooks() as hooks, tempfile.TemporaryDirectory(prefix="keras-leaks-") as folder:
        events = Path(folder, "events")
        events.touch()
        sampler = Sampler(partial(report_to, str(events)), in_project, DENSE_PASSES, gauge)
        sampler.counters.listen(hooks)

        def so_far() -> Samples:
            samples = Samples(max_growth)
            samples.note(start_event(gauge) | {"pid": os.getpid()})
            samples.feed(events.read_text(encoding="utf-8"))
            if samples.faults:
                raise RuntimeError(f"this is a bug in keras-leaks:\n{samples.faults[0]}")
            return samples

        try:
            yield sampler, so_far
        finally:
            sampler.stop()
