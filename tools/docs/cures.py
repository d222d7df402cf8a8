"""The table of costs and cures, in Markdown."""

from __future__ import annotations

from flake8_keras_leaks.knowledge.costs import COSTS, Cost, Cure
from flake8_keras_leaks.knowledge.targets import Backend

from .tables import markdown_rows

CALLS = {Cure.CLEAR_CACHES: "jax.clear_caches"}


def table() -> str:
    rows = [[cost.pattern.value, _where(cost), _cures(cost)] for cost in COSTS]
    return markdown_rows([["On each pass", "Keeps memory on", "Freed by"], ["---"] * 3, *rows])


def _where(cost: Cost) -> str:
    if cost.backend is not Backend.TENSORFLOW:
        return {Backend.JAX: "JAX", Backend.TORCH: "PyTorch"}[cost.backend]
    first = "{}.{}".format(*cost.first) if cost.first > (2, 0) else None
    last = cost.last and "{}.{}".format(*cost.last)
    name = f"Keras {cost.keras} on TensorFlow" if cost.keras else "TensorFlow"
    if first and last:
        return f"{name} {first} to {last}"
    return name + (f" from {first}" if first else f" up to {last}" if last else "")


def _cures(cost: Cost) -> str:
    calls = [f"`{CALLS.get(cure, cure.value)}()`" for cure in cost.cures]
    return " or ".join(calls) or "A process for each pass: `@isolated`"
