"""The table of frameworks that call a user's function again and again.

Patterns match a whole dotted name, in which `()` stands for a call.
"""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple


class Registration(NamedTuple):
    """A call, or a decorator, that is given the function."""

    title: str
    pattern: str
    position: int | None = 0
    keywords: tuple[str, ...] = ()
    is_trial: bool = False


class Base(NamedTuple):
    """A base class whose subclasses' methods are called."""

    title: str
    pattern: str
    methods: str


HTTP_METHODS = "get|post|put|patch|delete"
REQUEST = "request"
SIDES = ("begin", "end")
EPOCH_HOOKS = r"on_epoch_(begin|end)|on_((train|test|predict)_)?batch_(begin|end)"

REGISTRATIONS = (
    Registration(
        "Optuna trial", r"optuna\.(study\.)?(create|load)_study\(\)\.optimize", 0, ("func",), True
    ),
    Registration("hyperopt trial", r"hyperopt\.(fmin\.)?fmin", 0, ("fn",), True),
    Registration("scikit-optimize trial", r"skopt\.(optimizer\.)?\w+_minimize", 0, ("func",), True),
    Registration(
        "bayes_opt trial",
        r"bayes_opt\.(bayesian_optimization\.)?BayesianOptimization",
        0,
        ("f",),
        True,
    ),
    Registration("W&B sweep run", r"wandb\.agent", 1, ("function",), True),
    Registration(REQUEST, r"flask\.(Flask|Blueprint)\(\)\.add_url_rule", 2, ("view_func",)),
    Registration(REQUEST, r"flask\.(Flask|Blueprint)\(\)\.before_request"),
    Registration(REQUEST, r"fastapi\.(FastAPI|APIRouter)\(\)\.add_api_route", 1, ("endpoint",)),
    Registration(REQUEST, r"rest_framework\.decorators\.(api_view|action)\(\)"),
    Registration("Celery task", r"celery\.(shared_task|Celery\(\)\.task)(\(\))?"),
    Registration("Gradio event", r"gradio\.(Chat)?Interface", 0, ("fn",)),
    Registration(
        "Gradio event",
        r"gradio\.[A-Z].*\(\)\.(click|submit|change|input|upload|select|stream|then)(\(\))?",
        0,
        ("fn",),
    ),
    Registration("Flower round", r"flwr\.(client|clientapp)\.ClientApp", 0, ("client_fn",)),
    Registration("Flower round", r"flwr\.simulation\.start_simulation", None, ("client_fn",)),
    Registration("Flower round", r"flwr\.(client|clientapp)\.ClientApp\(\)\.(train|evaluate)\(\)"),
    Registration("Flower round", r"flwr\.server\.strategy\.\w+", None, ("evaluate_fn",)),
    Registration(
        "callback call",
        r"keras\.callbacks\.LambdaCallback",
        None,
        tuple(f"on_{step}_{side}" for step in ("epoch", "batch", "train_batch") for side in SIDES),
    ),
)
# A decorator such as `@app.post("/predict")`, on a Flask or FastAPI application or on something
# unknown. The path gives it away.
ROUTE_DECORATORS = ("route", "api_route", *HTTP_METHODS.split("|"))
# Found in the text, since FastAPI's dependencies are mostly named in annotations.
DEPENDENCY = re.compile(r"\bDepends\s*\(\s*(?:dependency\s*=\s*)?(\w+)\s*[,)]")
WEB_PACKAGES = ("flask", "fastapi")

BASES = (
    Base(REQUEST, r"flask\.views\.(Method)?View", f"dispatch_request|{HTTP_METHODS}"),
    Base(REQUEST, r"flask_rest(ful|x|plus)\.Resource", HTTP_METHODS),
    Base(REQUEST, r"django\.views\.[\w.]*View", f"form_valid|get_context_data|{HTTP_METHODS}"),
    Base(REQUEST, r"rest_framework\.[\w.]*View(Set)?", f"create|list|retrieve|{HTTP_METHODS}"),
    Base("Celery task", r"celery\.(app\.task\.|Celery\(\)\.)?Task", "run"),
    Base("Flower round", r"flwr\.client\.(numpy_client\.)?(NumPy)?Client", "fit|evaluate"),
    Base("callback call", r"keras\.callbacks\.[A-Z]\w*", EPOCH_HOOKS),
)

# scikit-learn's wrappers call their build function for each fit, and these fit many times.
WRAPPERS = re.compile(
    r"(scikeras|keras)\.wrappers(\.scikit_learn)?\.(Keras|SKLearn)(Classifier|Regressor)"
)
SEARCHES = re.compile(
    r"sklearn\.(model_selection|grid_search|cross_validation)\."
    r"((Halving)?(Grid|Random|Randomized)SearchCV|cross_val_(score|predict)|cross_validate"
    r"|(learning|validation)_curve|permutation_test_score)|skopt\.(searchcv\.)?BayesSearchCV"
)
# Streamlit's names that do not draw anything.
NOT_RENDERING = re.compile(r"streamlit\.(cache\w*|experimental_\w+|secrets|session_state)\b")


PACKAGES = re.compile(
    r"(bayes_opt|celery|django|fastapi|flask\w*|flwr|gradio|hyperopt|optuna|rest_framework|skopt"
    r"|streamlit)\b|wandb\.agent|keras\.callbacks\.(Lambda)?Callback"
)


def is_framework(name: str) -> bool:
    """Whether a library's name may lead to anything in this table."""
    return bool(PACKAGES.match(name) or WRAPPERS.match(name))


@cache
def may_take_a_function(name: str) -> bool:
    return is_framework(name) or bool(registration_for(name) or SEARCHES.fullmatch(name))


@cache
def registration_for(name: str) -> Registration | None:
    return next((each for each in REGISTRATIONS if re.fullmatch(each.pattern, name)), None)


@cache
def base_for(name: str) -> Base | None:
    return next((each for each in BASES if re.fullmatch(each.pattern, name)), None)
