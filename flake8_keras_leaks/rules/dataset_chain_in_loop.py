"""One `tf.data` pipeline is extended on every pass.

## The problem

The rule finds `ds = ds.map(...)` and the like in a loop that also reads the dataset, and `ds =
ds.concatenate(...)` in any long loop.

The pipeline gets one stage longer on each pass, and holds all the earlier ones. Memory grows,
each epoch is slower than the last, and a `map` is applied to data that it has already changed.

## The cure

Derive each pass's dataset from the base one, under another name. To join many shards, use
`flat_map` or `interleave`.

## What stays quiet

A pipeline that starts from the base on each pass, and a loop that applies a list of steps before
any reading.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Region, Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import Value, lineage
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import Report, otherwise

CODE = "KLK302"
SUSPECTS = [
    Suspect(repeated=[Meaning.DATASET_STEP], anywhere=[Meaning.DATASET | Meaning.GENERATOR_DATASET])
]
HARM = Harm.DATASETS


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    judged: set[object] = set()
    for event in timeline.of(Effect.EXTEND):
        is_later_step = (
            event.value.origin,
            event.region,
            event.at_most_once_in,
            event.guard,
        ) in judged
        judged.add((event.value, event.region, event.at_most_once_in, event.guard))
        if is_later_step and event.api != "concatenate":
            continue  # The first step stands for those that follow it.
        for region in event.repeating_regions(Role.LOOP, Role.HANDLER):
            if not _is_carried(event.value, region):
                continue
            if event.api == "concatenate":
                advice, other = "join the parts with flat_map", "use interleave"
            elif _is_read(event.value, region):
                advice, other = "derive each pass's dataset from the base one", ""
            else:
                continue
            text = f"one dataset gets another {event.api} {{when}}, and keeps them all; {advice}"
            yield Report(event, region, text, help=otherwise(other))
            break


def _is_carried(dataset: Value, region: Region) -> bool:
    """Whether it is made from the last pass's dataset, and left for the next."""
    earlier = lineage(dataset)
    return any(before in earlier and dataset in lineage(after) for before, after in region.carried)


def _is_read(dataset: Value, region: Region) -> bool:
    family = set(lineage(dataset))
    return any(not family.isdisjoint(lineage(read.value)) for read in region.events(Effect.CONSUME))
