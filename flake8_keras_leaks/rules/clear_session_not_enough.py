"""KLK108 clear-session-not-enough: Clearing the session does not free this model.

## What it does

Finds a loop, trial or handler that makes a model, trains it and calls `clear_session()` on every
pass, where clearing does not free it: on TensorFlow 2.0 to 2.15, or with `jit_compile=True`.

## Why it is bad

The code looks cured and is not. Before TensorFlow 2.22, training registers a gradient function
for good, and that holds the whole training graph. XLA keeps each program that it has compiled.

## What to do

Build and compile once, and reset the weights and the optimizer's variables. If the architecture
changes, run each pass in its own process.

## What stays quiet

Graph mode, a model that is never trained, and TensorFlow 2.16 or later without
`jit_compile=True`. The version comes from the project's requirements or the `tensorflow` setting.

**TensorFlow 2.16 to 2.21 leak in the same way as 2.15, and this rule does not report it there.**
The same fixes work on those releases, and so does moving to 2.22.
"""

from collections.abc import Iterator

from ..analysis.timeline import Effect, Role, Timeline
from .common import Context, Report
from .discarded import discarded_models

CODE = "KLK108"


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    for model in discarded_models(timeline):
        place = model.place
        is_cleared = place.is_inside(Effect.CLEAR) and not place.is_inside(Effect.RELEASE)
        if not is_cleared or place.role is Role.SCRIPT:
            continue
        if context.has_keras_3 and not model.uses_xla:
            continue  # Of the releases without the cure, the code is for those before 2.16.
        if reason := model.why_clearing_fails(context):
            text = (
                f"a model is {model.verb} {{when}}, and clear_session() does not free it "
                f"{reason}; {model.build_once}, or run each {model.unit} in its own process"
            )
            yield model.report(context, text)
