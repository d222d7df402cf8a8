"""Samples code in a process that is already running: a test's, or a notebook's kernel."""

from __future__ import annotations

import gc
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import FrameType

from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.child.hooks import Hooks
from flake8_keras_leaks.measure.child.readings import report_to
from flake8_keras_leaks.measure.child.sampler import DENSE_PASSES, Sampler
from flake8_keras_leaks.measure.watch.samples import Samples
from flake8_keras_leaks.measure.watch.tensor_pool import with_pooled_tensors

FROZEN_BY_PYTHON = 1000  # Objects. With more, the program itself has called gc.freeze().


@contextmanager
def sampling(
    in_project: Callable[[FrameType], bool], dense: int = DENSE_PASSES
) -> Iterator[tuple[Sampler, Samples]]:
    """Yield a sampler for this process, and the samples that it takes.

    The samples are complete after the block. The libraries are then as they were before.
    """
    gauge, samples = with_pooled_tensors(meter.gauge_of_this_process()), Samples()
    samples.coarse_gauge = None if gauge.exact else gauge.name
    samples.threshold = meter.threshold(meter.GAUGE.exact)
    was_frozen = gc.get_freeze_count() > FROZEN_BY_PYTHON
    # The events wait in a file, where they do not count as growth.
    with Hooks() as hooks, tempfile.TemporaryDirectory(prefix="keras-leaks-") as folder:
        events = Path(folder, "events")
        events.touch()
        sampler = Sampler(partial(report_to, str(events)), in_project, dense, gauge)
        sampler.counters.listen(hooks)
        try:
            yield sampler, samples
        finally:
            sampler.stop()
            if not was_frozen:
                gc.unfreeze()
            samples.feed(events.read_text(encoding="utf-8"))
    if samples.faults:
        raise RuntimeError(f"this is a bug in keras-leaks:\n{samples.faults[0]}")
