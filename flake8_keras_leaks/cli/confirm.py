"""`keras-leaks confirm`: lints a program, runs it, and reports which findings really grow."""

from __future__ import annotations

from typing import Any

import click

from flake8_keras_leaks.cli.measuring import measure
from flake8_keras_leaks.cli.measuring_options import MeasuringOptions, running_options


@click.command(short_help="Run your program, and measure which findings really grow.")
@running_options
def confirm(**options: Any) -> None:
    """Run SCRIPT, and measure the memory that each flagged loop and callback keeps on each pass.

    SCRIPT is a Python file or a notebook, and COMMAND is one such as `uvicorn app:app`. Unlike
    check, this runs your program, with all its side effects: it writes its files, overwrites its
    checkpoints and sends its requests. It runs to its end unless an option or Ctrl-C stops it, and
    --compare-fix runs it twice. Your source files are not changed.

    The exit status is 1 if anything grows, 2 after an error or a crash of the program, 0 if what
    was measured is flat, and 3 if that was not shown.
    """
    measure(MeasuringOptions(**options), by_finding=True)
