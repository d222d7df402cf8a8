"""Inputs whose cost can blow up, each of which can be made at any size."""

from __future__ import annotations

import json
import math
from collections.abc import Callable
from typing import NamedTuple

BUILD = """\
import keras
def build():
    return keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
"""
LEAK = "for i in range(100):\n    build().summary()\n"


class Shape(NamedTuple):
    title: str
    size: int
    files: Callable[[int], dict[str, str]]
    findings: Callable[[int], int] = lambda size: 1  # The fewest that show it was analysed.


def star_imports(imports: int) -> dict[str, str]:
    """Modules that all import each other. Their imports are the size, as those are the text."""
    numbers = range(math.isqrt(imports) + 1)
    files = {
        f"m{own}.py": "".join(f"from m{other} import *\n" for other in numbers if other != own)
        for own in numbers
    }
    return files | {"m0.py": files["m0.py"] + BUILD, "main.py": f"from m0 import *\n{LEAK}"}


def mutual_recursion(functions: int) -> dict[str, str]:
    """A ring of functions, each of which calls the next four."""
    text = BUILD
    for number in range(functions):
        text += f"def f{number}(k):\n    build().summary()\n"
        for step in range(4):
            text += f"    if k > {step}:\n        f{(number + step + 1) % functions}(k - 1)\n"
    return {"main.py": f"{text}for i in range(100):\n    f0(i)\n"}


def tangle(functions: int) -> dict[str, str]:
    """Each function compiles or trains its model, and hands new ones to the next three."""
    text = BUILD
    for number in range(functions):
        use = "compile('adam', 'mse')" if number % 2 else "fit(x, y)"
        text += f"def f{number}(model):\n    model.{use}\n"
        text += "".join(f"    f{each}(build())\n" for each in range(functions)[number + 1 :][:3])
    return {"main.py": f"{text}for i in range(100):\n    f0(build())\n"}


def stacked_diamonds(diamonds: int) -> dict[str, str]:
    text = "import keras\nclass A0(keras.Model): pass\n"
    for n in range(diamonds):
        text += f"class L{n}(A{n}): pass\nclass R{n}(A{n}): pass\n"
        text += f"class A{n + 1}(L{n}, R{n}): pass\n"
    return {"main.py": f"{text}for i in range(100):\n    A{diamonds}().fit(x, y)\n"}


def many_findings(findings: int) -> dict[str, str]:
    return {"main.py": BUILD + LEAK * findings}


def shell_lines(lines: int) -> dict[str, str]:
    sources = [BUILD, "".join(f"!echo {number}\n" for number in range(lines)), LEAK]
    cell: dict[str, object]
    cell = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    cells = [cell | {"source": source} for source in sources]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    return {"main.ipynb": json.dumps(notebook)}


SHAPES = [
    Shape("11 star-importing files", 110, star_imports),
    Shape("200 recursive functions", 200, mutual_recursion),
    Shape("40 tangled functions", 40, tangle),
    Shape("30 stacked diamonds", 30, stacked_diamonds),
    Shape("2,000 findings", 2000, many_findings, findings=lambda size: size),
    Shape("1,000 ! lines", 1000, shell_lines),
]
