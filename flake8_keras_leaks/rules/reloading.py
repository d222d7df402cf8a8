"""Whether one loaded model can serve every pass or request. KLK103 and KLK105 share this."""

from __future__ import annotations

import ast
from collections.abc import Collection
from typing import NamedTuple

from flake8_keras_leaks.inspection.files import use_of_files
from flake8_keras_leaks.inspection.models import Use, set_up_after, use_of
from flake8_keras_leaks.inspection.project import arguments_of
from flake8_keras_leaks.interpreter.timeline import Effect
from flake8_keras_leaks.rules.common import Context
from flake8_keras_leaks.rules.discarded import Discarded

UNTIL_IT_CHANGES = "keep it until its file changes"


class Reuse(NamedTuple):
    file: Use  # What the code that repeats does to the model's files.
    model: Use  # What it does to the model, once that has been set up.


def reuse_of(model: Discarded, repeated: Collection[ast.AST], context: Context) -> Reuse:
    project, call = context.project, context.call_at(model.event.call_site)
    if call is None:
        return Reuse(Use.UNKNOWN, Use.UNKNOWN)
    weights = model.place.events_on(model.event.value, Effect.LOAD_WEIGHTS)
    loads = [call] * model.is_loaded + [context.call_at(each.call_site) for each in weights]
    paths = [path for each in loads if each for path in arguments_of(each)[:1]]
    set_up = set_up_after(project.nodes[call], call)
    return Reuse(use_of_files(project, paths, repeated), use_of(project, call, set_up))
