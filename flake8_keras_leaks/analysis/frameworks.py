"""Recognises the functions that a framework, or the user's settings, say are repeated."""

from __future__ import annotations

import os

from .. import callbacks
from ..keras_api import canonical
from . import calls, unknown
from .state import Callback, Run
from .timeline import Effect, Role
from .values import (
    Arguments,
    Class,
    Function,
    Instance,
    Kind,
    Value,
    Wrapped,
    constant,
    whole_number,
)

CONFIGURED = "call"
ROUTE = "<route>"


def register(run: Run, callee: Value, arguments: Arguments) -> Value | None:
    """Deals with a call that hands a function to a framework. None lets the call go on."""
    name = canonical(callee.label)
    if callee.attribute in callbacks.ROUTE_DECORATORS:
        path = constant(arguments.get(0, "rule", "path"))
        is_route = isinstance(path, str) and path.startswith("/") and not name
        if is_route or (name.startswith(callbacks.WEB_PACKAGES) and "()" in name):
            decorator = run.new()
            decorator.attribute = ROUTE
            return decorator
    if callee.attribute == ROUTE and (handler := arguments.get(0)):
        add_handler(run, handler, callbacks.REQUEST)
        return handler
    if not name:
        if callee.attribute == "optimize" and "n_trials" in arguments.named:
            name = "optuna.create_study().optimize"
        else:
            return None
    if not callbacks.may_take_a_function(name):
        return None
    if registration := callbacks.registration_for(name):
        given = [arguments.get(registration.position)]
        given += [arguments.named.get(keyword) for keyword in registration.keywords]
        for function in filter(None, given):
            if registration.is_trial:
                run_trial(run, function, registration.title, arguments)
            elif function.kind in (Kind.CODE, Kind.OBJECT):
                add_handler(run, function, registration.title)
    elif callbacks.WRAPPERS.fullmatch(name):
        wrapper = run.new(holds=arguments)
        builder = arguments.get(0, "model", "build_fn")
        wrapper.builder = builder if builder and builder.kind in (Kind.CODE, Kind.OBJECT) else None
        return wrapper
    elif callbacks.SEARCHES.fullmatch(name):
        estimator = arguments.get(0, "estimator")
        if estimator and estimator.builder:
            with run.repeating(Role.TRIAL, "fit of the search"):
                fit_wrapper(run, run.new(Kind.OBJECT), estimator.builder)
        return run.new()
    elif name.startswith("streamlit.") and not callbacks.NOT_RENDERING.match(name):
        run.record(Effect.RENDER)
    elif name.startswith("streamlit.cache") and (cached := arguments.get(0)):
        return Wrapped(run.now, Kind.CODE, cached, Arguments())
    return None


def register_decorated(run: Run, decorator: Value, maker: Value, function: Value) -> bool:
    """`maker` is `f` in `@f(...)`, and otherwise the decorator itself."""
    registration = callbacks.registration_for(canonical(decorator.label))
    if decorator.attribute == ROUTE:
        add_handler(run, function, callbacks.REQUEST)
    elif registration and not registration.is_trial:
        add_handler(run, function, registration.title)
    elif is_configured(maker, run.program.project.settings.repeated):
        add_handler(run, function, CONFIGURED)
    else:
        return False
    return True


def add_handler(run: Run, function: Value, title: str) -> None:
    """Handlers are walked later, when the globals that they use have been set."""
    if run.frame.module is run.program.module:
        run.program.handlers.append(Callback(function, title, run.link))


def run_trial(run: Run, objective: Value, title: str, arguments: Arguments) -> None:
    with run.repeating(Role.TRIAL, title) as place:
        place.passes = whole_number(
            arguments.get(None, "n_trials", "max_evals", "n_calls", "count")
        )
        if hooks := arguments.get(None, "callbacks", "callback"):
            unknown.note_releasing_callbacks(run, Arguments([hooks]))
        calls.call(run, objective, calls.anything(run))


def fit_wrapper(run: Run, wrapper: Value, builder: Value) -> Value:
    model = calls.call(run, builder, calls.anything(run))
    run.record(Effect.RUN, model).detail = "fit"
    run.store(wrapper, "model_", model)
    return wrapper


def is_objective(function: Function) -> bool:
    """Whether it is plainly an Optuna objective, wherever its study is."""
    owner = function.owner.name if function.owner and function.name == "__call__" else ""
    return "objective" in (owner or function.name).lower() and any(
        word.startswith("suggest_") for word in function.node.words
    )


def call_configured(run: Run, callee: Value, arguments: Arguments) -> Value | None:
    """The result of a call to one of the user's `builders` or `releasers`."""
    settings = run.program.project.settings
    if is_configured(callee, settings.builders):
        model = Value(run.now, Kind.MODEL)
        model.is_stateful = True
        return run.create(Effect.BUILD, model, arguments)
    if is_configured(callee, settings.releasers):
        return run.record(Effect.RELEASE).value
    if is_configured(callee, settings.repeated):
        for function in arguments:
            if function.kind is Kind.CODE:
                add_handler(run, function, CONFIGURED)
    return None


def is_configured(value: Value, names: tuple[str, ...]) -> bool:
    if not names:
        return False
    where, _, own_name = dotted_name(value).rpartition(".")
    for name in names:
        prefix, _, last = name.rpartition(".")
        # A package may offer a function that one of its modules defines.
        if last == own_name and (not prefix or f".{prefix}." in f".{where}."):
            return True
    return False


def dotted_name(value: Value) -> str:
    if isinstance(value, Wrapped):
        return dotted_name(value.callee)
    if isinstance(value, Function | Class):
        path = value.module.path.removesuffix(".py").removesuffix(f"{os.sep}__init__")
        owner = [value.owner.name] if isinstance(value, Function) and value.owner else []
        return ".".join([*path.split(os.sep), *owner, value.name])
    return "" if isinstance(value, Instance) else value.label.replace("()", "")
