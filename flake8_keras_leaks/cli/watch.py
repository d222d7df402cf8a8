"""`keras-leaks watch`: runs a program, and names the lines that keep memory, flagged or not."""

from __future__ import annotations

from typing import Any

import click

from flake8_keras_leaks.cli.measuring import measure
from flake8_keras_leaks.cli.measuring_options import MeasuringOptions, running_options


@click.command(short_help="Run your program, and name the lines that keep memory.")
@running_options
def watch(**options: Any) -> None:
    """Run SCRIPT, measure every loop and handler that repeats, and say why those that grow do.

    SCRIPT is a Python file or a notebook, and COMMAND is one such as `uvicorn app:app`. Unlike
    check, this runs your program, with all its side effects: it writes its files, overwrites its
    checkpoints and sends its requests. It runs to its end unless an option or Ctrl-C stops it, and
    --compare-fix runs it twice. Your source files are not changed.

    The exit status is 1 if anything grows, 2 after an error or a crash of the program, 0 if what
    was measured is flat, and 3 if that was not shown.
    """
    measure(MeasuringOptions(**options), by_finding=False)
