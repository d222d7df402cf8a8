"""Finds each rule's samples: the scripts that its page shows and that the tests lint and run.

In `rules/samples/<rule name>/`, `leaky_xla.py` is cured by each `fixed_xla_*.py`, and `leaky.py`
by every other `fixed_*.py`. A script's one-line docstring is its title.
"""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[1] / "rules" / "samples"


class Script(NamedTuple):
    name: str  # Such as "model-in-loop/leaky".
    title: str
    code: str


class Example(NamedTuple):
    leaky: Script
    fixes: list[Script]


def sample(name: str) -> Script:
    docstring, code = (FOLDER / f"{name}.py").read_text(encoding="utf-8").split("\n\n", 1)
    return Script(name, docstring.strip('"').removesuffix("."), code)


def examples(rule_name: str) -> list[Example]:
    stems = sorted(path.stem for path in (FOLDER / rule_name).glob("*.py"))
    by_prefix = {
        stem.replace("leaky", "fixed", 1) + "_": Example(sample(f"{rule_name}/{stem}"), [])
        for stem in stems
        if stem.startswith("leaky")
    }
    for stem in stems:
        if not stem.startswith("leaky"):
            prefix = max(filter(stem.startswith, by_prefix), key=len)
            by_prefix[prefix].fixes.append(sample(f"{rule_name}/{stem}"))
    return list(by_prefix.values())
