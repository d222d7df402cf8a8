"""What every rule is given, and what it gives back."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from ..analysis.project import Project
from ..analysis.timeline import Event, Place, Role
from ..analysis.values import Function
from ..findings import Action
from ..keras_api import GRAPH_MODE
from ..settings import Version
from ..target import FIRST_TO_FREE_TRAINING, FIRST_WITH_KERAS_3

EVERY_PASS = (Role.LOOP, Role.TRIAL, Role.HANDLER)

MIXED_PRECISION = re.compile(r"set_global_policy|set_dtype_policy|mixed_precision")
LIVE_STATE = re.compile(
    r"set_distribution|Strategy(?<=\wStrategy)\(|get_session|set_session|Session(?<!\wSession)\("
)


@dataclass(frozen=True)
class Report:
    event: Event
    place: Place
    text: str  # `{when}` becomes "on every pass of ...", and `{loop}` "this loop".
    family: str = ""  # A loop or a callback gets one finding from a family of rules.
    actions: tuple[Action, ...] = ()
    argument: tuple[int | str, str, Function] | None = None  # To wrap; its parameter; of what.
    on_header: bool = False
    needs_caller: bool = False  # A loop in another file is at fault only as it is called here.


@dataclass
class Context:
    version: Version
    project: Project
    path: str
    source: str

    @property
    def has_keras_3(self) -> bool:
        return self.version >= FIRST_WITH_KERAS_3

    @property
    def keeps_trained_models(self) -> bool:
        """Whether clear_session() fails to free what training has traced."""
        return self.version < FIRST_TO_FREE_TRAINING and not self.is_graph_mode

    @cached_property
    def is_graph_mode(self) -> bool:
        return self.version < (2, 0) or self.mentions(GRAPH_MODE)

    @cached_property
    def uses_mixed_precision(self) -> bool:
        return self.mentions(MIXED_PRECISION)

    @cached_property
    def can_insert_clear(self) -> bool:
        """Whether nothing is in sight that clear_session() would reset or break."""
        return not (self.is_graph_mode or self.uses_mixed_precision or self.mentions(LIVE_STATE))

    def mentions(self, pattern: re.Pattern[str]) -> bool:
        return self.project.gate.mentions(self.project.outline, pattern)
