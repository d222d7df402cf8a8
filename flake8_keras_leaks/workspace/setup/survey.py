"""Finds the one version and the one back end that a whole project can be said to run on."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flake8_keras_leaks.knowledge.targets import Backend, Target
from flake8_keras_leaks.workspace.display import shown_path


class Answer(NamedTuple):
    value: str | None
    why_not: str = ""


def version_of(targets: Mapping[Path, Target]) -> Answer:
    on_tensorflow = {p: t for p, t in targets.items() if t.backend is Backend.TENSORFLOW}
    if not on_tensorflow:
        return Answer(None)
    answer = _shared(on_tensorflow, lambda each: each.version and "{}.{}".format(*each.version))
    if answer.value or answer.why_not:
        return answer
    return Answer(None, "none is declared or installed")


def backend_of(targets: Mapping[Path, Target]) -> Answer:
    here = _of_this_machine()
    return _shared(
        targets, lambda each: here if here and each.is_backend_open else each.backend.value
    )


def _shared(targets: Mapping[Path, Target], value_of: Callable[[Target], str | None]) -> Answer:
    """Return the value that all files share, since a setting must overrule none of them."""
    examples: dict[str | None, Path] = {}
    for path, target in targets.items():
        examples.setdefault(value_of(target), path)
    if len(examples) == 1:
        return Answer(next(iter(examples)))
    each = (f"{value or 'unknown'} for {shown_path(path)}" for value, path in examples.items())
    return Answer(None, f"the files differ ({', '.join(each)})")


def _of_this_machine() -> str | None:
    """Return what Keras takes where the code sets nothing. A check does not, as CI cannot."""
    name = os.environ.get("KERAS_BACKEND")
    with suppress(OSError, ValueError, AttributeError, RuntimeError):
        home = Path(os.environ.get("KERAS_HOME") or Path.home() / ".keras")
        name = name or json.loads((home / "keras.json").read_bytes()).get("backend")
    return next((each.value for each in Backend if each.value == name), None)
