"""The models that a place makes on each pass and then drops. Five rules share this."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from ..analysis.timeline import Effect, Event, Place, Role, Timeline
from ..analysis.values import Kind, Value, reachable, varying
from ..findings import Action
from ..keras_api import TRAINING_METHODS
from .common import EVERY_PASS, Context, Report

UNITS = {Role.LOOP: "pass", Role.TRIAL: "trial", Role.SCRIPT: "rerun"}
HANDLERS = (Role.HANDLER, Role.SCRIPT)


@dataclass
class Discarded:
    event: Event
    place: Place

    @property
    def is_loaded(self) -> bool:
        return self.event.effect in (Effect.LOAD, Effect.LIGHT_LOAD)

    @property
    def verb(self) -> str:
        return self.event.detail if self.is_loaded else "built"

    @property
    def unit(self) -> str:
        return UNITS.get(self.place.role, "call")

    @cached_property
    def runs(self) -> list[Event]:
        """Its own, and those of the models that it is part of."""
        return [
            run
            for run in self.place.repeated(Effect.RUN)
            if self.event.value in reachable([run.value], self.place.start)
        ]

    @property
    def is_trained(self) -> bool:
        return any(run.detail in TRAINING_METHODS for run in self.runs)

    @property
    def uses_xla(self) -> bool:
        return any(option.uses_xla for run in self.runs for option in run.value.options)

    @property
    def is_always_the_same(self) -> bool:
        """Whether each pass loads the same thing."""
        place = self.place
        weights = place.events_on(self.event.value, Effect.LOAD_WEIGHTS)
        arguments = [value for event in (self.event, *weights) for value in event.arguments]
        return not varying(arguments) & place.bit and not place.has(Effect.SAVE)

    def why_clearing_fails(self, context: Context) -> str | None:
        if self.uses_xla:
            return "with jit_compile=True"
        if self.is_trained and context.keeps_trained_models:
            return "after training, before TensorFlow 2.22"
        return None

    def advice(self, context: Context, once: str = "") -> str:
        """`once` is the way to do without a new model, if there is one."""
        unit, first = self.unit, f"{once}, or " if once else ""
        if reason := self.why_clearing_fails(context):
            return f"{first}run each {unit} in its own process (clearing does not help {reason})"
        advice = f"{first}call keras.backend.clear_session() at the start of each {unit}"
        if context.has_keras_3 and context.uses_mixed_precision:
            advice += " and set the mixed-precision policy again after it"
        return advice

    @property
    def build_once(self) -> str:
        made = {"built": "build", "loaded": "load", "cloned": "clone"}[self.verb]
        return (
            f"{made} and compile it once and reset its weights"
            if self.is_trained
            else f"{made} it once"
        )

    def report(self, context: Context, text: str, *first: Action, clear: bool = True) -> Report:
        can_clear = clear and context.can_insert_clear and not self.why_clearing_fails(context)
        actions = [*first, Action.CLEAR_SESSION] if can_clear and not self._shares_layers else first
        return Report(self.event, self.place, text, "model", tuple(actions))

    @property
    def _shares_layers(self) -> bool:
        """Clearing starts automatic names again, and a new name may clash with an old layer's."""
        start = self.place.start
        models = [event.value for event in self.place.events(Effect.BUILD)]
        return any(
            part.born < start and (part.kind is Kind.LAYER or part.is_symbolic)
            for part in reachable(models, start)
        )


def discarded_models(timeline: Timeline) -> list[Discarded]:
    """The first for each place, released or not. Each model counts where it is first dropped."""
    return timeline.answer(_discarded_models)


def _discarded_models(timeline: Timeline) -> list[Discarded]:
    found: dict[Place, Discarded] = {}
    models = timeline.of(Effect.BUILD, Effect.LOAD, Effect.LIGHT_LOAD)
    layers = [event for event in timeline.of(Effect.CREATE) if event.value.is_stateful]
    for event in models + layers:
        for place in event.repeaters(*EVERY_PASS, Role.SCRIPT):
            if not place.keeps(event.value) and _has_a_cost(model := Discarded(event, place)):
                if place not in found or (model.is_trained and not found[place].is_trained):
                    found[place] = model
                break
    return list(found.values())


def _has_a_cost(model: Discarded) -> bool:
    value, place = model.event.value, model.place
    if model.event.effect is Effect.CREATE:
        return place.role not in HANDLERS and _is_lone_layer(value, place)
    if model.is_loaded:
        if model.event.effect is Effect.LOAD or model.verb == "cloned" or place.role in HANDLERS:
            return True
        return model.is_trained or model.is_always_the_same
    if model.is_trained:
        return True
    if value.is_wired and not model.runs:  # A part of some other model, which is judged instead.
        return False
    return any(
        part.is_stateful and place.renews(part) and _is_named_anew(part, place)
        for part in reachable([value], place.start)
    )


def _is_lone_layer(layer: Value, place: Place) -> bool:
    """Used on real data or on a new Input, and so not a part of a model that outlives the pass."""
    inputs = [e.value for e in place.repeated(Effect.CREATE) if e.value.kind is Kind.INPUT]
    is_on_new_input = layer.is_wired and bool(inputs) and not any(map(place.keeps, inputs))
    is_used = is_on_new_input or bool(place.events_on(layer, Effect.CALL))
    return is_used and _is_named_anew(layer, place)


def _is_named_anew(layer: Value, place: Place) -> bool:
    """What is kept is keyed by the layer's name. A handler pays in time whatever the name."""
    name = layer.creation and layer.creation.arguments.named.get("name")
    is_fixed = name and name.kind is not Kind.PLAIN and not name.varies & place.bit
    return place.role in HANDLERS or not is_fixed
