"""What to advise for a model that is loaded on each request, and which call a fix may cache."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.findings import Action, Remedy
from flake8_keras_leaks.inspection import loaders
from flake8_keras_leaks.inspection.files import served_code
from flake8_keras_leaks.inspection.models import Use
from flake8_keras_leaks.interpreter.timeline import Role
from flake8_keras_leaks.project.settings import Backend
from flake8_keras_leaks.rules.common import Context
from flake8_keras_leaks.rules.cures import Prescription
from flake8_keras_leaks.rules.discarded import Discarded
from flake8_keras_leaks.rules.reloading import UNTIL_IT_CHANGES, reuse_of

BEFORE_CACHE_RESOURCE = re.compile(r"(==|<=?)\s*(0\.|1\.(\d|1[0-7])\b)")  # Streamlit 1.18 has it.


def prescribe(model: Discarded, context: Context) -> Prescription:
    is_a_page = model.place.role is Role.SCRIPT
    served = served_code(context.project, is_a_page)
    reuse = reuse_of(model, served, context)
    if reuse.file is Use.CHANGED and not model.is_trained:
        return Prescription(UNTIL_IT_CHANGES)
    if is_a_page:
        advice, decorator = (
            "make it in a function under @st.cache_resource",
            "streamlit.cache_resource",
        )
    else:
        made = "load" if model.verb == "loaded" else "build"
        advice, decorator = f"{made} it once at start-up, or cache it", "functools.lru_cache"
    if reuse.file is not Use.READ or not _may_be_shared(model, context):
        return Prescription(advice)
    calls = [context.call_at(each) for each in reversed(model.event.call_site.path())]
    remedies = []
    for call in _cacheable(model, calls, served, context):
        code = context.project.nodes[call]
        other = None if str(code.path) == context.path else code.path
        # A module that a page imports is not run again, and may not import Streamlit.
        chosen = "functools.lru_cache" if other else decorator
        remedies.append(Remedy(Action.CACHE, code.span(call), decorator=chosen, other_file=other))
    return Prescription(advice, tuple(remedies))


def _may_be_shared(model: Discarded, context: Context) -> bool:
    """In graph mode a model belongs to one thread's graph, and on JAX a call empties its state."""
    pins = context.requirements_on("streamlit") if model.place.role is Role.SCRIPT else []
    return not (
        model.is_trained
        or model.event.value.is_wired
        or context.is_graph_mode
        or context.target.backend is Backend.JAX
        or any(map(BEFORE_CACHE_RESOURCE.search, pins))
    )


def _cacheable(
    model: Discarded, calls: list[ast.Call | None], served: Collection[ast.AST], context: Context
) -> list[ast.Call]:
    """Return the calls, innermost first, whose result is the finished model."""
    project, found = context.project, []
    maker = knowledge.canonical(model.event.value.maker)
    has_weights = model.verb == "loaded" and not re.search(r"model_from_\w+$", maker)
    for inner, call in zip([None, *calls], calls, strict=False):
        if call is None or (inner and not loaders.returns(project, call, inner)):
            break
        has_weights |= loaders.loads_weights(project, call)
        if has_weights and loaders.is_cacheable(project, call, served):
            found.append(call)
    return found
