"""Runs a program for `confirm` or `watch`, once or twice, and reports on it."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import click

from flake8_keras_leaks.cli.errors import Failure
from flake8_keras_leaks.cli.measuring_options import MeasuringOptions, running_options, write_plot
from flake8_keras_leaks.measure import tabulating
from flake8_keras_leaks.measure.judging.join import Join, LeakSite
from flake8_keras_leaks.measure.judging.samples import Samples
from flake8_keras_leaks.measure.report.conclusion import Status, conclusion
from flake8_keras_leaks.measure.report.json import as_json
from flake8_keras_leaks.measure.report.progress import LiveVerdicts, Progress
from flake8_keras_leaks.measure.report.rows import ReportRow
from flake8_keras_leaks.measure.report.text import print_report
from flake8_keras_leaks.measure.running import supervisor
from flake8_keras_leaks.measure.running.piped import STDIN, ReplayedInput
from flake8_keras_leaks.measure.running.plan import plan_for
from flake8_keras_leaks.measure.running.program import CannotRun, invocation, query_python
from flake8_keras_leaks.measure.running.sources import ProgramLines, with_cells
from flake8_keras_leaks.measure.running.stopping import WatchedRun
from flake8_keras_leaks.measure.running.supervisor import Ending, Limits
from flake8_keras_leaks.workspace.display import counted, printable, printable_json

if TYPE_CHECKING:
    from flake8_keras_leaks.documents.document import Document
    from flake8_keras_leaks.measure.linting import LintedProgram

HELP = """
SCRIPT is a Python file or a notebook, and COMMAND is one such as `uvicorn app:app`. Unlike check,
this runs your program, with all its side effects: it writes its files, overwrites its checkpoints
and sends its requests. It runs to its end unless an option or Ctrl-C stops it, and --compare-fix
runs it twice. Your source files are not changed.

The exit status is 1 if anything grows, 2 after an error or a crash of the program, 0 if what was
measured is flat, and 3 if that was not shown.
"""


def measuring_command(name: str, short_help: str, summary: str, by_finding: bool) -> click.Command:
    @click.command(name, short_help=short_help, help=f"{summary}\n{HELP}")
    @running_options
    def command(**given: Any) -> None:
        options = MeasuringOptions(**given)
        if not options.words and not options.module:
            raise click.UsageError("name a SCRIPT, a module with -m, or a command after --")
        if options.select and not (by_finding or options.compare_fix):
            raise click.UsageError("--select chooses the fixes of --compare-fix")
        try:
            sys.exit(Experiment(options, by_finding).carry_out())
        except CannotRun as error:
            raise Failure(printable(str(error))) from error

    return command


class Experiment:
    """Measures a program as it is, and on request again with the fixes applied in memory."""

    def __init__(self, options: MeasuringOptions, by_finding: bool) -> None:
        self._options = options
        self._by_finding = by_finding
        self._program = invocation(options.words, options.module, options.python)
        self._python = query_python(self._program)
        self._lines = ProgramLines()
        self._chosen = [LeakSite(self._lines.region_at(each)) for each in options.locations]
        self._linted = self._lint() if by_finding or options.compare_fix else None
        self._endings: list[Ending] = []
        self._replay = ReplayedInput() if options.compare_fix and not os.isatty(STDIN) else None

    def carry_out(self) -> Status:
        linted, sites = self._linted, self._chosen
        # The fixes come before the first run, which may change any file.
        fixed = linted.fixed() if linted and self._options.compare_fix else None
        if linted and self._by_finding and not (sites := list(filter(None, linted.sites.values()))):
            say(
                f"No finding to measure in {counted(len(linted.documents), 'file')}, so the "
                "program was not run. That proves nothing about its memory: `keras-leaks watch` "
                "measures every loop."
            )
            return self._report(list(self._rows(Samples())), Samples(), [])
        subject = counted(len(sites), "finding") if self._by_finding else "what repeats in it"
        say(f"Running {self._program.name} to measure {subject}.")
        run = self._run(sites, {})
        rows = self._rows(run)

        if fixed and self._endings[0] is not Ending.INTERRUPTED:
            for row, site in rows.items():
                row.fix = tabulating.fix_for(row, site, fixed.titles) if site else None
            if any(row.fix for row in rows):
                say("Running it again, with the fixes applied in memory.")
                again = self._run([fixed.moved(site) for site in sites], fixed.documents)
                moved = {row: site and fixed.moved(site) for row, site in rows.items()}
                tabulating.add_fixed_run(moved, again)
        is_narrowed = self._chosen or self._options.select
        others = Join(sites, run).elsewhere() if self._by_finding and not is_narrowed else []
        return self._report(
            list(rows), run, [ReportRow.of(each, self._lines.locate) for each in others]
        )

    def _lint(self) -> LintedProgram:
        from flake8_keras_leaks.measure.linting import LintedProgram

        return LintedProgram(self._python, self._options.select, self._chosen, say)

    def _rows(self, run: Samples) -> tabulating.SitedRows:
        if self._linted and self._by_finding:
            return tabulating.rows_of_findings(run, self._linted, self._lines.locate)
        return tabulating.rows_of_regions(run, self._chosen, self._lines.locate)

    def _run(self, sites: Sequence[LeakSite], fixed: Mapping[str, Document]) -> WatchedRun:
        options, program = self._options, self._program
        if program.is_notebook:
            script = self._python.entry_files[0]
            program = with_cells(program, fixed.get(str(script)) or self._lines.document(script))
        run = WatchedRun(options.passes, sites, options.max_growth)
        texts = {path: document.code.source for path, document in fixed.items()}
        plan = plan_for(program, self._python, sites, run.passes_wanted, texts)
        live = LiveVerdicts(lambda: [] if fixed else list(self._rows(run)))
        with (
            Progress() if sys.stderr.isatty() else nullcontext() as bar,
            self._replay.from_the_start() if self._replay else nullcontext() as stdin,
        ):

            def show(seconds: float, resident: int) -> None:
                if bar:
                    bar.update(seconds, resident, self._passes_so_far(run), live.news(seconds))
                for line in () if bar else live.news(seconds):
                    say(line)

            output = bar.output if bar else supervisor.STDERR
            limits = Limits(options.timeout, options.max_memory)
            outcome = supervisor.run(program, plan, run, limits, output, show, stdin)
        say(outcome.summary)
        self._endings.append(outcome.ending)
        if run.faults:
            click.echo(run.faults[0], err=True)
            raise Failure("the measurement failed, which is a bug in keras-leaks")
        return run

    def _passes_so_far(self, run: WatchedRun) -> list[str]:
        return [
            f"{self._lines.locate(series.path, series.region.line).label} {series.passes:,}"
            + (f"/{run.passes_wanted}" if series.passes < (run.passes_wanted or 0) else " passes")
            for series in run.latest_first()[:4]
        ]

    def _report(
        self, rows: Sequence[ReportRow], run: Samples, unflagged: Sequence[ReportRow]
    ) -> Status:
        is_json = self._options.output_format == "json"
        if is_json:
            click.echo(printable_json(as_json(rows, exact=run.coarse_gauge is None)))
        else:
            print_report(rows, self._options.compare_fix)
        status, sentence = conclusion([row.measurement for row in rows])
        if status is Status.FLAT and Ending.MEMORY in self._endings:
            status, sentence = (
                Status.UNPROVED,
                "The program reached --max-memory, so it is not flat.",
            )
        if unflagged:
            status = Status.UNPROVED if status is Status.FLAT else status
            places = ", ".join(row.title for row in unflagged)
            sentence = f"Memory rises at {places}, which has no finding. Use `keras-leaks watch`."
        if run.coarse_gauge:
            sentence += (
                f" These figures are {run.coarse_gauge}, which is coarser than glibc's count."
            )
        if sentence and self._endings:
            click.echo("\n" * (bool(rows) and not is_json) + sentence.strip(), err=is_json)
        if self._options.plot:
            write_plot(self._options.plot, rows)
        has_crashed = status is not Status.GROWS and Ending.CRASHED in self._endings
        return Status.FAILED if has_crashed else status


def say(text: str) -> None:
    click.secho(printable(text), err=True, bold=True)
