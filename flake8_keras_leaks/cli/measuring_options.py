"""The options of `confirm` and `watch`, with the checks of their values and the plot's file."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import click

from flake8_keras_leaks.cli import options
from flake8_keras_leaks.cli.errors import Failure
from flake8_keras_leaks.measure.child.meter import WARM_UP
from flake8_keras_leaks.measure.judging.trend import MIN_PASSES
from flake8_keras_leaks.measure.report.rows import ReportRow
from flake8_keras_leaks.measure.report.sizes import parse_size
from flake8_keras_leaks.workspace.writing import refuse_other_kinds, write_safely

Command = TypeVar("Command", bound=Callable[..., None])


class MeasuringOptions(NamedTuple):
    words: tuple[str, ...]
    module: str | None
    python: str | None
    passes: int | None
    timeout: float | None
    max_memory: int | None
    max_growth: int | None
    locations: tuple[str, ...]
    compare_fix: bool
    select: tuple[str, ...] | None
    plot: Path | None
    output_format: str


def _seconds(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not value > 0:  # click.FloatRange lets nan through.
        raise click.BadParameter(f"expected a number above 0, not {value:g}")
    return value


def _size(unit: str, _: click.Context, __: click.Parameter, value: str | None) -> int | None:
    try:
        return None if value is None else parse_size(value, unit)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def _plot_file(_: click.Context, __: click.Parameter, file: Path | None) -> Path | None:
    """Check the plot's file before the program runs, which may take an hour."""
    if file is None:
        return None
    try:
        from flake8_keras_leaks.measure.report.plot import FORMATS
    except ImportError as error:
        raise Failure("--plot needs matplotlib: install the extra named plot") from error
    if file.suffix[1:].lower() not in FORMATS:
        raise click.BadParameter(f"the name has to end in one of {', '.join(FORMATS)}")
    if not file.parent.is_dir() or not os.access(file.parent, os.W_OK):
        raise click.BadParameter(f"{file.parent} is not a folder that can be written to")
    _check_replaceable(file)
    return file


def _check_replaceable(plot: Path) -> None:
    from flake8_keras_leaks.measure.report.plot import is_plot

    refuse_other_kinds(plot, "a plot", partial(is_plot, plot.suffix[1:].lower()))


def write_plot(plot: Path, rows: Sequence[ReportRow]) -> None:
    from flake8_keras_leaks.measure.report.plot import draw

    _check_replaceable(plot)  # The program may have written there since the first check.
    try:
        write_safely(plot, draw(rows, plot.suffix[1:].lower()))
    except OSError as error:
        raise Failure(f"{plot}: cannot be written: {error.strerror}") from error


def running_options(command: Command) -> Command:
    decorators = [
        click.argument("words", nargs=-1, metavar="SCRIPT [-- ARGS] | -- COMMAND"),
        click.option(
            "-m", "module", metavar="MODULE", help="Run this module, in place of a SCRIPT."
        ),
        click.option(
            "--python",
            metavar="PATH",
            help="The interpreter of your program.  [default: the project's]",
        ),
        click.option(
            "--passes",
            type=click.IntRange(min=MIN_PASSES),
            metavar="N",
            help=f"Stop the program once each loop has had N passes, after {WARM_UP} to warm up.",
        ),
        click.option(
            "--timeout",
            type=float,
            callback=_seconds,
            metavar="SECONDS",
            help="Stop the program after this long.",
        ),
        click.option(
            "--max-memory",
            metavar="SIZE",
            callback=partial(_size, "M"),
            help="Stop the program once it uses this much, such as 4G. A plain number is MiB.",
        ),
        click.option(
            "--max-growth",
            metavar="SIZE",
            callback=partial(_size, "B"),
            help="The most that a pass may keep, such as 4K. A plain number is bytes.  "
            "[default: 24K, and less in a long run]",
        ),
        click.option(
            "--at",
            "locations",
            multiple=True,
            metavar="FILE:LINE",
            help="Report only the loop or function around this line, or FILE:CELL:LINE.",
        ),
        click.option(
            "--compare-fix", is_flag=True, help="Run it again with the fixes applied in memory."
        ),
        click.option(
            "--select",
            multiple=True,
            metavar="CODES",
            callback=options.codes,
            help="Measure and fix only these codes or prefixes, such as KLK1,KLK902.",
        ),
        click.option(
            "--plot",
            type=click.Path(dir_okay=False, writable=True, path_type=Path),
            callback=_plot_file,
            help="Draw the curves in this .png, .svg or .pdf file.",
        ),
        click.option(
            "--output-format",
            type=click.Choice(["full", "json"]),
            default="full",
            show_default=True,
        ),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command
