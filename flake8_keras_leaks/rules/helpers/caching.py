"""What to advise for a model that is loaded on each request, and which call a fix may cache."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.inspection import loaders
from flake8_keras_leaks.analysis.inspection.models import Use
from flake8_keras_leaks.analysis.interpreter.timeline import Role
from flake8_keras_leaks.findings import Action, Remedy
from flake8_keras_leaks.knowledge import apis
from flake8_keras_leaks.knowledge.schema import Meaning
from flake8_keras_leaks.knowledge.targets import Backend
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.cures import Prescription
from flake8_keras_leaks.rules.helpers.discarded import Discarded, Making
from flake8_keras_leaks.rules.helpers.reloading import UNTIL_IT_CHANGES, Reuse, reuse_of
from flake8_keras_leaks.rules.helpers.report import otherwise


def prescribe(model: Discarded, context: Context) -> Prescription:
    reuse = reuse_of(model, context)
    if reuse.file is Use.CHANGED and not model.is_trained:
        return Prescription(UNTIL_IT_CHANGES)
    may_cache = reuse.file is Use.READ and _may_be_shared(model, reuse.repeated, context)
    if model.region.role is Role.SCRIPT:
        advice = "make it in a function under @st.cache_resource"
        if any(map(apis.BEFORE_CACHE_RESOURCE.search, context.requirements_on("streamlit"))):
            return Prescription(advice, help="That needs Streamlit 1.18 or later.")
        decorator = "streamlit.cache_resource"
        return Prescription(
            advice, _remedies(model, reuse, decorator, context) if may_cache else ()
        )
    verb = "load" if model.making is Making.LOADED else "build"
    at_start_up = f"{verb} it once at start-up"
    if may_cache and (remedies := _remedies(model, reuse, "functools.lru_cache", context)):
        return Prescription("load it once, in a cached function", remedies, otherwise(at_start_up))
    return Prescription(at_start_up, help=otherwise("cache it"))


def _remedies(
    model: Discarded, reuse: Reuse, decorator: str, context: Context
) -> tuple[Remedy, ...]:
    calls = [context.call_at(each) for each in reversed(model.event.call_site.path())]
    remedies = []
    for call in _cacheable(model, calls, reuse.repeated, context):
        code = context.project.nodes[call]
        other = None if str(code.path) == context.path else code.path
        # A module that a page imports is not run again, and may not import Streamlit.
        chosen = "functools.lru_cache" if other else decorator
        remedies.append(Remedy(Action.CACHE, code.span(call), decorator=chosen, other_file=other))
    return tuple(remedies)


def _may_be_shared(model: Discarded, served: Collection[ast.AST], context: Context) -> bool:
    """Whether requests in several threads get the same answers from one shared model."""
    libraries = map(context.project.library, served)
    return not (
        model.is_trained
        or model.event.value.is_wired
        or context.is_graph_mode  # A model then belongs to one thread's graph.
        or context.target.backend is Backend.JAX  # A call takes the model's state out of it.
        # An evaluation adds up its figures in the model.
        or any(not knowledge.method_means(run.api, Meaning.PREDICT) for run in model.runs)
        # Each load draws seeds from Python's generator, and so moves what follows.
        or (context.is_seeded and any(apis.DRAWS_FROM_PYTHON.match(each) for each in libraries))
    )


def _cacheable(
    model: Discarded, calls: list[ast.Call | None], served: Collection[ast.AST], context: Context
) -> list[ast.Call]:
    """Return the calls, innermost first, whose result is the finished model."""
    project, found = context.project, []
    maker = knowledge.canonical(model.event.value.maker)
    has_weights = model.making is Making.LOADED and not re.search(r"model_from_\w+$", maker)
    for inner, call in zip([None, *calls], calls, strict=False):
        if call is None or (inner and not loaders.returns(project, call, inner)):
            break
        has_weights |= loaders.loads_weights(project, call)
        if has_weights and loaders.is_cacheable(project, call, served):
            found.append(call)
    return found
