"""`keras-leaks watch`: runs a program, and names the lines that keep memory, flagged or not."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import click

from flake8_keras_leaks.cli import measuring
from flake8_keras_leaks.cli.errors import Failure
from flake8_keras_leaks.cli.measuring import say
from flake8_keras_leaks.documents.document import Document
from flake8_keras_leaks.findings import Span
from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.child.instrument_all import RegionKey, regions_in
from flake8_keras_leaks.measure.child.loading import is_installed
from flake8_keras_leaks.measure.child.sampler import DENSE_PASSES
from flake8_keras_leaks.measure.program import CannotRun, Invocation, query_python
from flake8_keras_leaks.measure.report.watched import (
    ShownLine,
    WatchedRow,
    as_json,
    plotted,
    print_report,
)
from flake8_keras_leaks.measure.sources import line_label, read_document, with_cells
from flake8_keras_leaks.measure.supervisor import Limits
from flake8_keras_leaks.measure.watch.attribution import Result
from flake8_keras_leaks.measure.watch.results import results_of
from flake8_keras_leaks.measure.watch.stopping import WatchedRun
from flake8_keras_leaks.project.settings import ProjectRoots
from flake8_keras_leaks.workspace.display import printable, printable_json, shown_path

LOCATION = re.compile(r"(?P<file>.+?)(?::(?:cell ?)?(?P<cell>\d+))?:(?P<line>\d+)")


@click.command(short_help="Run your program, and name the lines that keep memory.")
@measuring.running_options
@click.option(
    "--at",
    "locations",
    multiple=True,
    metavar="FILE:LINE",
    help="Report only the loop or function around this line. In a notebook: FILE:CELL:LINE.",
)
def watch(
    words: tuple[str, ...],
    module: str | None,
    python: str | None,
    passes: int | None,
    timeout: float | None,
    max_memory: int | None,
    plot: Path | None,
    output_format: str,
    locations: tuple[str, ...],
) -> None:
    """Run SCRIPT, measure every loop and handler that repeats, and say why those that grow do.

    SCRIPT is a Python file or a notebook. Unlike check, this runs your program, with all its side
    effects: it writes its files, overwrites its checkpoints and sends its requests. It may be
    stopped part of the way through, and after Ctrl-C the passes so far are reported.

    The exit status is 1 if anything grows, else 2 after an error or a crash of the program, else 0.
    """
    program, lines = measuring.invocation(words, module, python), ProgramLines()
    try:
        _, entry_files, counts_small_objects = query_python(program)
        if program.script and program.script.endswith(".ipynb"):
            program = with_cells(program, lines.document(entry_files[0]))
        chosen = [_region_at(location, lines) for location in locations]
    except CannotRun as error:
        raise Failure(printable(str(error))) from error

    keys = [str(region) for region in chosen]
    log = WatchedRun(passes, keys)
    plan = {
        "command": "watch",
        "folders": _project_folders(
            program, [*entry_files, *(Path(each.origin) for each in chosen)]
        ),
        "passes": log.passes_wanted if passes else DENSE_PASSES,
        "named": keys,
        "counts_small_objects": counts_small_objects,
    }
    say(f"Running {program.script or module} to measure what repeats in it.")
    limits = Limits(timeout, max_memory)
    outcome = measuring.run(program, plan, log, limits, lambda: _progress(log, lines))
    if log.faults:
        click.echo(log.faults[0], err=True)
        raise Failure("the measurement failed, which is a bug in keras-leaks")

    results = [each for each in results_of(log) if not chosen or _concerns(each, chosen)]
    rows = [WatchedRow(result, lines.locate) for result in results]
    if output_format == "json":
        click.echo(printable_json(as_json(rows, exact=log.coarse_gauge is None)))
    else:
        print_report(rows, printable)
    measuring.note_gauge(log.coarse_gauge, output_format)
    if plot:
        measuring.write_plot(plot, plotted(rows))
    measuring.finish(any(row.verdict.keeps_memory for row in rows), [outcome])


class ProgramLines:
    """Finds the child's lines in the user's files. A notebook's are those of its cells joined."""

    def __init__(self) -> None:
        self.document = cache(read_document)
        self.locate = cache(self._locate)

    def _locate(self, filename: str, line: int) -> ShownLine:
        path, cell, code = Path(os.path.realpath(filename)), None, ""
        try:
            location = self.document(path).locate(Span(line, 0, line, 0))
            cell, line = location.cell.number, location.span.line
            code = location.cell.line(line).strip()
        except CannotRun:  # The program's Python may be newer than ours, or the file gone.
            pass
        return ShownLine(shown_path(path), cell, line, line_label(path, cell, line), code)


def _project_folders(program: Invocation, files: Sequence[Path]) -> list[str]:
    """Return the folders whose files get probes: those of the files, and their projects' roots.

    With `-m flask` the module is a library's, and the project is where the command is run.
    """
    roots = ProjectRoots()
    folders = [str(file.parent) for file in files if program.script or not is_installed(str(file))]
    folders += [os.getcwd()] if program.module else []
    found = [*folders, *(roots[folder] for folder in folders if not is_installed(folder))]
    return [os.path.realpath(folder) for folder in dict.fromkeys(found)]


def _region_at(location: str, lines: ProgramLines) -> RegionKey:
    if not (match := LOCATION.fullmatch(location)):
        raise click.BadParameter(f"expected FILE:LINE, not {location!r}", param_hint="--at")
    path = Path(os.path.realpath(match["file"]))
    document = lines.document(path)
    line = _joined_line(document, match["cell"] and int(match["cell"]), int(match["line"]))
    around = [
        region
        for _, region in regions_in(document.code.tree, str(path))
        if region.line <= line <= region.end_line
    ]
    if not around:
        raise CannotRun(f"--at {location}: no loop or function is there")
    return max(around, key=lambda region: (region.line, region.column))


def _joined_line(document: Document, number: object, line: int) -> int:
    if document.path.suffix != ".ipynb":
        return line
    for cell, start in zip(document.cells, document.code.cell_starts, strict=False):
        if cell.number == number:
            return start + line - 1 if line <= len(cell.lines) else 0
    raise CannotRun("--at needs FILE:CELL:LINE for a notebook, with the number of a code cell")


def _concerns(result: Result, chosen: Sequence[RegionKey]) -> bool:
    """Whether a result is for a chosen region, or for a leak inside one.

    A leak further in is shown too, or the chosen loop would seem to be sound.
    """
    frames = result.stack if result.verdict == meter.GROWS else ()
    return result.series.region in chosen or any(
        os.path.realpath(path) == region.origin and region.line <= line <= region.end_line
        for path, line in frames
        for region in chosen
    )


def _progress(log: WatchedRun, lines: ProgramLines) -> list[str]:
    return [
        f"{lines.locate(series.path, series.region.line).label} {series.passes:,}"
        + (f"/{log.passes_wanted}" if series.passes < log.passes_wanted else " passes")
        for series in log.latest_first()[:4]
    ]
