"""Fits the default budget to what a region's passes make."""

from __future__ import annotations

from flake8_keras_leaks.measure.child import counters
from flake8_keras_leaks.measure.judging import causes
from flake8_keras_leaks.measure.judging.candidates import (
    KERNEL_BYTES,
    candidate_causes,
    rising_counters,
)
from flake8_keras_leaks.measure.judging.samples import Series
from flake8_keras_leaks.measure.judging.trend import (
    FEWEST_PASSES,
    Budget,
    after_warm_up,
    lasting_rise,
)

KEPT_OP = 1024  # An op that stays in a graph, or a stage in a pipeline, holds more than this.
# A library's own buffers are out of sight, and can fill for thousands of passes: uvicorn keeps
# 2 KiB of each request for five seconds. These are the bytes for a pass, and for all passes.
UNSEEN, ALL_UNSEEN = 4 * 1024, 32 * 1024 * 1024


def budget_for(series: Series, budget: Budget) -> Budget:
    """Return the default budget as it applies to a region, or the user's own as it is."""
    if budget.least or len(series.samples) < FEWEST_PASSES:
        return budget
    points = series.points()
    first = after_warm_up(points)
    rises = rising_counters(series, first)
    if (rises[counters.OPS] or rises[counters.DATASETS]) and not budget.is_coarse:
        return budget._replace(most=KEPT_OP)  # Each is small, and each slows every later pass.
    # TensorFlow keeps a little of every model that is released, and a leak keeps whole kernels.
    models = max((each.per_pass for each in rises[counters.MODELS_BUILT]), default=0)
    likeliest = next(candidate_causes(series, first, lasting_rise(points[first:]) // series.passes))
    unseen = min(UNSEEN, ALL_UNSEEN / series.passes) if likeliest.cause is causes.UNKNOWN else 0
    return budget._replace(least=max(min(models, 1) * KERNEL_BYTES, unseen))
