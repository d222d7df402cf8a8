"""Graph-mode ops are created in a loop that runs a session.

## The problem

The rule finds a loop that runs a session and also creates an op, an `assign`, a `Saver`, an
optimizer or an initializer, itself or through a callee. A SavedModel builder makes a `Saver` unless
it is given one.

In graph mode each op stays in the graph for good, with any array that it was given. The session
also prepares the graph again for each new op, so the loop slows down.

## The cure

Build the ops once, before the loop, and feed what changes through a placeholder. Then
`graph.finalize()` makes any new op an error.

If each pass needs another network, call `tf.compat.v1.reset_default_graph()` before it. Inside a
`with` block of a graph or a session that raises, so give the pass its own graph there. A new graph
has no seed until you set one.

## What stays quiet

A loop that only builds or only runs, protos such as `tf.Summary`, one `assign` for each of a
model's variables, a population of networks that is kept, a loop that resets the graph or has a
graph of its own for each pass, and a unit test's loop over its cases.
"""

from collections.abc import Iterator

from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Event, Region, Role, Timeline
from flake8_keras_leaks.analysis.interpreter.values import Kind, contents
from flake8_keras_leaks.analysis.prefilter.starts import Suspect
from flake8_keras_leaks.findings import Harm
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.rules.helpers import cures
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.cures import Prescription
from flake8_keras_leaks.rules.helpers.report import Report

CODE = "KLK403"
SUSPECTS = [
    Suspect(
        repeated=[Meaning.SESSION_RUN],
        anywhere=[Meaning.OP | Meaning.GRAPH_PART | Meaning.RANDOM_OP | Meaning.VARIABLE],
    )
]
HARM = Harm.SESSION_OPS
EXPORTS = ("add_meta_graph", "add_meta_graph_and_variables")
ONE_SAVER = Prescription(
    "make one Saver, and pass it as saver=",
    help="With max_to_keep=None, it leaves the earlier exports in place.",
)


def check(timeline: Timeline, context: Context) -> Iterator[Report]:
    if not timeline.events[Effect.SESSION_RUN]:
        return
    for event in timeline.of(Effect.OP):
        target = event.arguments.get(0) if event.api == "assign" else None
        for region in event.repeating_regions(Role.LOOP, Role.HANDLER):
            if target and target.variant_in & region.bit:
                continue
            if region.repeated(Effect.SESSION_RUN) and not _adds_to_a_population(region):
                if not region.is_released and not _is_in_a_unit_test(event):
                    text = "an op is added to the graph {when}, which also runs a session; "
                    cure = ONE_SAVER if event.api in EXPORTS else _prescribe(region, context)
                    # It is of the models' family, since clearing for a model cures it too.
                    yield Report(event, region, text + cure.advice, "model", help=cure.help)
                break


def _adds_to_a_population(region: Region) -> bool:
    """Whether each pass keeps an object with a network of its own, which the graph has to hold."""
    objects = (each.value for each in region.events(Effect.CONSTRUCT))
    return any(
        part.is_symbolic and part.born >= region.start
        for each in objects
        if region.keeps(each)
        for part in contents([each])
    )


def _prescribe(region: Region, context: Context) -> Prescription:
    """Advise a placeholder, or a new graph for a pass that makes its own variables."""
    has_own_session = all(
        option.born >= region.start or option.kind is not Kind.SESSION
        for run in region.repeated(Effect.SESSION_RUN)
        for option in run.value.options
    )
    makes_variables = any(
        each.value.kind is Kind.VARIABLE for each in region.repeated(Effect.CREATE)
    )
    if has_own_session and (
        makes_variables or any(map(_makes_weights, region.repeated(Effect.OP)))
    ):
        return Prescription(cures.new_graph(region, context, "tf.compat.v1.reset_default_graph"))
    guard = "Then call graph.finalize(), which makes any new op an error."
    return Prescription("build it once, and feed it through a placeholder", help=guard)


def _makes_weights(op: Event) -> bool:
    """Whether an op is an initializer, which shows that the pass has made variables."""
    return op.api.endswith(("variables_initializer", "initialize_all_variables"))


def _is_in_a_unit_test(event: Event) -> bool:
    owners = (
        call_site.function.owner for call_site in event.call_site.path() if call_site.function
    )
    bases = (base for owner in filter(None, owners) for base in owner.library_bases)
    return any(base.label.endswith("TestCase") for base in bases)
