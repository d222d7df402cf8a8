"""Whether one loaded model can serve every pass or request."""

from __future__ import annotations

import ast
from collections.abc import Collection
from typing import NamedTuple

from flake8_keras_leaks.analysis.inspection.files import served_code, use_of_files
from flake8_keras_leaks.analysis.inspection.invariance import Invariance
from flake8_keras_leaks.analysis.inspection.models import Use, set_up_after, use_of
from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Role
from flake8_keras_leaks.documents.ast_nodes import arguments_of
from flake8_keras_leaks.rules.helpers.context import Context
from flake8_keras_leaks.rules.helpers.discarded import Discarded

UNTIL_IT_CHANGES = "keep it until its file changes"


class Reuse(NamedTuple):
    repeated: Collection[ast.AST]  # The code that may run between two loads.
    file: Use  # What that does to the model's files.
    model: Use  # What is done to the model, once it has been set up.
    is_another_path: bool = False


def reuse_of(model: Discarded, context: Context) -> Reuse:
    project, region = context.project, model.region
    call, loop = context.call_at(model.event.call_site), context.loop_of(region)
    repeated = (
        project.repeated_by(loop) if loop else served_code(project, region.role is Role.SCRIPT)
    )
    if call is None:
        return Reuse(repeated, Use.UNKNOWN, Use.UNKNOWN)
    weights = region.events_on(model.event.value, Effect.LOAD_WEIGHTS)
    loads = [call] * model.is_loaded + [context.call_at(each.call_site) for each in weights]
    paths = [path for each in loads if each for path in arguments_of(each)[:1]]
    return Reuse(
        repeated,
        use_of_files(project, paths, repeated),
        use_of(project, call, set_up_after(project.nodes[call], call)),
        any(map(Invariance(project, repeated).is_rebound, paths)),
    )
