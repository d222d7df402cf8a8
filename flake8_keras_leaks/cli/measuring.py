"""What `confirm` and `watch` share: the options that run and stop a program, and the run itself."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import click

from flake8_keras_leaks.cli.errors import Failure
from flake8_keras_leaks.measure import supervisor
from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.events import EventLog
from flake8_keras_leaks.measure.program import Invocation
from flake8_keras_leaks.measure.report.curves import Charted
from flake8_keras_leaks.measure.report.progress import Progress
from flake8_keras_leaks.measure.supervisor import Ending, Limits, Outcome
from flake8_keras_leaks.workspace.display import printable
from flake8_keras_leaks.workspace.writing import refuse_other_kinds, write_safely

Command = TypeVar("Command", bound=Callable[..., None])


def _seconds(_: click.Context, __: click.Parameter, value: float | None) -> float | None:
    if value is not None and not value > 0:  # click.FloatRange lets nan through.
        raise click.BadParameter(f"expected a number above 0, not {value:g}")
    return value


def _memory_size(_: click.Context, __: click.Parameter, value: str | None) -> int | None:
    if value is None:
        return None
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?(?:([KMGT])(?:I?B)?)?", value.strip().upper())
    if not match or not float(match[1]):
        raise click.BadParameter(f"expected a size such as 800M or 4G, not {value!r}")
    return round(float(match[1]) * (1 << 10 * " KMGT".index(match[2] or "M")))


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


def running_options(command: Command) -> Command:
    decorators = [
        click.argument("words", nargs=-1, metavar="SCRIPT [-- ARGS]"),
        click.option(
            "-m", "module", metavar="MODULE", help="Run this module, in place of a SCRIPT."
        ),
        click.option(
            "--python", metavar="PATH", help="The interpreter of your program.  [default: this one]"
        ),
        click.option(
            "--passes",
            type=click.IntRange(min=meter.MIN_PASSES),
            metavar="N",
            help=f"The passes to measure in each place, after {meter.WARM_UP} to warm up.  "
            f"[default: {meter.PASSES} or more]",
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
            callback=_memory_size,
            help="Stop the program once it uses this much, such as 4G. A plain number is MiB.",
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


def invocation(words: tuple[str, ...], module: str | None, python: str | None) -> Invocation:
    if not words and not module:
        raise click.UsageError("name a SCRIPT, or a module with -m")
    script, arguments = (None, words) if module else (words[0], words[1:])
    return Invocation(os.path.expanduser(python or sys.executable), script, module, arguments)


def run(
    program: Invocation,
    plan: Mapping[str, Any],
    log: EventLog,
    limits: Limits,
    describe_progress: Callable[[], list[str]],
    stdin: int | None = None,
) -> Outcome:
    if sys.stderr.isatty():
        with Progress(describe_progress) as bar:
            outcome = supervisor.run(program, plan, log, limits, bar.output, bar.update, stdin)
    else:
        outcome = supervisor.run(program, plan, log, limits, stdin=stdin)
    say(outcome.summary)
    return outcome


def note_gauge(coarse_gauge: str | None, output_format: str) -> None:
    if coarse_gauge:
        note = f"These figures are {coarse_gauge}, which is coarser than glibc's exact count."
        click.echo(note, err=output_format == "json")


def write_plot(plot: Path, rows: Sequence[Charted]) -> None:
    from flake8_keras_leaks.measure.report.plot import draw

    _check_replaceable(plot)  # The program may have written there since the first check.
    try:
        write_safely(plot, draw(rows, plot.suffix[1:].lower()))
    except OSError as error:
        raise Failure(f"{plot}: cannot be written: {error.strerror}") from error


def finish(grows: bool, outcomes: Sequence[Outcome]) -> NoReturn:
    sys.exit(1 if grows else 2 if any(each.ending is Ending.CRASHED for each in outcomes) else 0)


def say(text: str) -> None:
    click.secho(printable(text), err=True, bold=True)
