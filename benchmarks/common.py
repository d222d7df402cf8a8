"""What the benchmarks of `confirm` and `watch` share."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from typing import Any

import click


def python_option(needs: str) -> Callable[[Any], Any]:
    def absolute(context: click.Context, parameter: click.Parameter, python: str) -> str:
        """The programs run in another folder. A bare name is still looked up on the PATH."""
        return os.path.abspath(python) if os.path.exists(python) else python

    return click.option(
        "--python", default=sys.executable, callback=absolute, help=f"It needs {needs}."
    )
