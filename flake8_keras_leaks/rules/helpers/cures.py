"""Whether a region already frees what it makes, and if not, what to advise and which fix to offer.

What works where is in knowledge/costs.py. This module applies that to what the analysis saw.
"""

from __future__ import annotations

from typing import NamedTuple

from flake8_keras_leaks.analysis.inspection import state
from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Region, Role
from flake8_keras_leaks.analysis.parsing.outline import BlockKind
from flake8_keras_leaks.findings import RELEASE, Action, Remedy
from flake8_keras_leaks.knowledge.costs import IN_A_GRAPH, Cure, Pattern, possible_cures, sure_cures
from flake8_keras_leaks.knowledge.targets import Backend
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.report import sentences

ISOLATED = "flake8_keras_leaks.runtime.isolated"
UNITS = {Role.LOOP: "pass", Role.TRIAL: "trial", Role.SCRIPT: "rerun"}
OWN_PROCESS = "Only the end of its process frees it."
ONE_FILE = "The fix takes release() from one file, {}, and so adds no dependency."
BY_NAME = {cure.value: cure for cure in Cure}


def attempts(region: Region) -> set[Cure | None]:
    """Return what is called on each pass of a region, or of one around it.

    None is any other release.
    """
    found = {BY_NAME.get(event.api) for event in region.events(Effect.RELEASE)}
    if region.has(Effect.CLEAR):
        found.add(Cure.CLEAR_SESSION)
    return found | attempts(region.parent) if region.parent else found


def is_released(region: Region, context: Context) -> bool:
    """Whether each pass calls something that releases models on this back end, and in this mode."""
    return bool(region.is_released and attempts(region) - idle_calls(context))


def idle_calls(context: Context) -> set[Cure]:
    """Return the cures that have nothing to do with how this program keeps its models."""
    idle = set() if context.target.backend is Backend.JAX else {Cure.CLEAR_CACHES}
    return idle if context.is_graph_mode else {*idle, Cure.RESET_GRAPH}


def is_cured(region: Region, pattern: Pattern, context: Context) -> bool:
    """Whether what each pass calls may free the pattern. What we do not know is trusted."""
    if not is_released(region, context):
        return False
    tried = attempts(region)
    if None in tried:
        return True
    if context.is_graph_mode:
        needs_both = pattern is Pattern.GRAPH_TRAINED and context.target.version is not None
        is_enough = bool(tried - {Cure.RELEASE}) and (Cure.RELEASE in tried or not needs_both)
        # A mention of a graph is no proof that this very loop runs in one.
        return is_enough or pattern not in IN_A_GRAPH or not context.has_no_eager_mode
    return not tried.isdisjoint(possible_cures(pattern, context.target))


def has_a_thread_for_each_pass(region: Region) -> bool:
    return bool(region.row and region.row.in_new_thread)


def unit(region: Region) -> str:
    return UNITS.get(region.role, "call")


class Prescription(NamedTuple):
    """The advice for a message, the edits that follow that very advice, and what else to know."""

    advice: str
    remedies: tuple[Remedy, ...] = ()
    help: str = ""


def prescribe(
    region: Region, pattern: Pattern, context: Context, maker: str, is_cleared: bool = False
) -> Prescription:
    """Choose a way to free a pattern that works on every version that the target may be.

    The library's own call comes first, where it is enough and changes no result. `maker` is the
    library's name that made the model, and `is_cleared` says that each pass has a call already.
    """
    if pattern in IN_A_GRAPH:
        advice = new_graph(region, context, "keras.backend.clear_session")
        also = f", and call {RELEASE}() too" if pattern is Pattern.GRAPH_TRAINED else ""
        return Prescription(advice + also)
    cures = sure_cures(pattern, context.target)
    when = "too" if is_cleared else f"first in each {unit(region)}"
    if Cure.CLEAR_CACHES in cures:
        remedy = Remedy(Action.RELEASE, releaser="jax.clear_caches")
        return Prescription(f"call jax.clear_caches() {when}", (remedy,))
    releases = _releases(context) if Cure.RELEASE in cures else ()
    if Cure.CLEAR_SESSION in cures and not _clearing_disturbs(region, context):
        remedy = Remedy(Action.CLEAR_SESSION, keras=maker)
        return Prescription(f"call keras.backend.clear_session() {when}", (remedy, *releases))
    if not releases:
        return Prescription(f"run each {unit(region)} under {ISOLATED}", help=OWN_PROCESS)
    why = "" if is_cleared else _why_not_clear(cures, context)
    whence = ONE_FILE.format(releases[0].copy.name) if releases[0].copy else ""
    function = releases[0].releaser if len(releases) > 1 else RELEASE
    return Prescription(f"call {function}() {when}", releases, sentences(why, whence))


def _why_not_clear(cures: set[Cure], context: Context) -> str:
    if Cure.CLEAR_SESSION in cures:
        return "clear_session() would reset state that this program may need."
    where = "here" if context.target.version else "on every version"
    return f"clear_session() is not enough {where}."


def new_graph(region: Region, context: Context, reset: str) -> str:
    """Return the advice for graph mode. It has no edit, as ops must not outlive their graph.

    `reset` is the function that replaces the default graph, which it cannot do in a `with` block.
    """
    each = f"each {unit(region)}"
    seed = ", and then set a seed for it" if context.is_seeded else ""
    opened = region.timeline.of(Effect.RELEASE, Effect.SESSION_RUN, Effect.BUILD, Effect.LOAD)
    is_in_use = any(event.time < region.start for event in opened)
    if is_in_use or region.role is not Role.LOOP or _is_under_with(region, context):
        return f"give {each} its own graph and session, under tf.Graph().as_default(){seed}"
    return f"call {reset}() before {each}{seed}"


def _is_under_with(region: Region, context: Context) -> bool:
    calls = [context.call_at(each) for each in region.caller.path()] if region.caller else []
    nodes = filter(None, (context.loop_of(region), *calls))
    return any(state.is_in_a_graph(context.project, each) for each in nodes)


def _releases(context: Context) -> tuple[Remedy, ...]:
    """Return the project's own releaser, if it has one, and then release()."""
    ours = Remedy(Action.RELEASE, releaser=RELEASE)
    imported = {each.module.partition(".")[0] for each in context.outline.imports}
    if "flake8_keras_leaks" not in imported and not context.requirements_on("flake8-keras-leaks"):
        found = context.release_import
        ours = Remedy(
            Action.RELEASE,
            releaser=f"{found.module}.release",
            copy=found.file,
            may_be_a_script=found.may_be_a_script,
        )
    own = _own_releaser(context)
    return (Remedy(Action.RELEASE, releaser=own), ours) if own else (ours,)


def _clearing_disturbs(region: Region, context: Context) -> bool:
    """Whether clear_session() may restart a seeded sequence, or reset state that is in use."""
    in_threads = region.role in (Role.HANDLER, Role.SCRIPT) or has_a_thread_for_each_pass(region)
    return (
        in_threads
        or context.has_global_state
        or region.shares_layers
        or context.is_seeded
        or bool(region.parent and _clearing_disturbs(region.parent, context))
    )


def _own_releaser(context: Context) -> str:
    """Return the settings' first releaser that this file can call with no argument."""
    for dotted in context.releasers:
        module, _, name = dotted.rpartition(".")
        path = context.modules.sources.find(module, context.path) if module else context.path
        if path is None:
            if not context.modules.sources.find(module.partition(".")[0], context.path):
                return dotted  # It is from an installed package.
            continue
        is_here = path == context.path
        outline = context.outline if is_here else context.modules.outline(path)
        if outline and any(
            (block.kind, block.name, block.parameters) == (BlockKind.FUNCTION, name, ())
            for statement in outline.statements
            for block in statement.block.children
        ):
            importers = {each.path for each in context.modules.with_imports(outline)}
            if is_here or context.path not in importers:  # Or the import would make a circle.
                return name if is_here else dotted
    return ""
