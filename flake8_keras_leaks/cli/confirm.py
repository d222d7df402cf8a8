"""`keras-leaks confirm`: lints a program, runs it, and reports what really grows."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from flake8_keras_leaks.cli import options
from flake8_keras_leaks.cli.checker import Checker, Options
from flake8_keras_leaks.cli.display import counted, printable, shown_path
from flake8_keras_leaks.cli.document import Document
from flake8_keras_leaks.cli.errors import Failure
from flake8_keras_leaks.cli.files import decode
from flake8_keras_leaks.cli.fixing import fixed_bytes
from flake8_keras_leaks.cli.selection import Selection
from flake8_keras_leaks.confirm import experiment, supervisor
from flake8_keras_leaks.confirm.child import meter
from flake8_keras_leaks.confirm.plan import Plan
from flake8_keras_leaks.confirm.program import CannotRun, Program, survey
from flake8_keras_leaks.confirm.report.json import as_json
from flake8_keras_leaks.confirm.report.progress import Progress
from flake8_keras_leaks.confirm.report.rows import Row
from flake8_keras_leaks.confirm.report.table import print_table
from flake8_keras_leaks.confirm.supervisor import Ending, Limits, Run
from flake8_keras_leaks.confirm.verdicts import judge
from flake8_keras_leaks.findings import Finding
from flake8_keras_leaks.settings import SettingsError
from flake8_keras_leaks.target import NEWEST_MEASURED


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
    """Checked now, because the run may take an hour."""
    if file is None:
        return None
    try:
        from flake8_keras_leaks.confirm.report.plot import FORMATS
    except ImportError as error:
        raise Failure("--plot needs matplotlib: install the extra named plot") from error
    if file.suffix[1:].lower() not in FORMATS:
        raise click.BadParameter(f"the name has to end in one of {', '.join(FORMATS)}")
    if not file.parent.is_dir() or not os.access(file.parent, os.W_OK):
        raise click.BadParameter(f"{file.parent} is not a folder that can be written to")
    return file


@click.command(short_help="Run your program, and measure which findings really grow.")
@click.argument("words", nargs=-1, metavar="SCRIPT [-- ARGS]")
@click.option("-m", "module", metavar="MODULE", help="Run this module, in place of a SCRIPT.")
@click.option(
    "--python", metavar="PATH", help="The interpreter that has TensorFlow.  [default: this one]"
)
@click.option(
    "--passes",
    type=click.IntRange(min=meter.MIN_PASSES),
    default=meter.PASSES,
    show_default=True,
    metavar="N",
    help=f"The passes to measure at each site, after {meter.WARM_UP} to warm up.",
)
@click.option(
    "--timeout",
    type=float,
    callback=_seconds,
    metavar="SECONDS",
    help="Stop the program after this long.",
)
@click.option(
    "--max-memory",
    metavar="SIZE",
    callback=_memory_size,
    help="Stop the program once it uses this much, such as 4G. A plain number is MiB.",
)
@click.option("--compare-fix", is_flag=True, help="Run it again with the fixes applied in memory.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=_plot_file,
    help="Draw the curves in this .png, .svg or .pdf file.",
)
@click.option(
    "--output-format", type=click.Choice(["full", "json"]), default="full", show_default=True
)
@click.option(
    "--select",
    multiple=True,
    metavar="CODES",
    callback=options.codes,
    help="Measure only these codes or prefixes, such as KLK1,KLK902.",
)
def confirm(
    words: tuple[str, ...],
    module: str | None,
    python: str | None,
    passes: int,
    timeout: float | None,
    max_memory: int | None,
    compare_fix: bool,
    plot: Path | None,
    output_format: str,
    select: tuple[str, ...] | None,
) -> None:
    """Run SCRIPT, and measure the memory that each flagged loop and callback keeps on each pass.

    Unlike check, this runs your program, with all its side effects: it writes its files, overwrites
    its checkpoints and sends its requests. It is stopped part of the way through, and --compare-fix
    runs it twice. Your source files are not changed.

    The exit status is 1 if anything grows, else 2 after an error or a crash of the program, else 0.
    """
    if not words and not module:
        raise click.UsageError("name a SCRIPT, or a module with -m")
    script, arguments = (None, words) if module else (words[0], words[1:])
    program = Program(os.path.expanduser(python or sys.executable), script, module, arguments)
    limits = Limits(timeout, max_memory)
    try:
        tensorflow, entry_files = survey(program)
        settings = Options(Selection(select), tensorflow)
        documents, findings = _lint(entry_files, Checker(settings))
        # Before the first run, which may change any file.
        fixed_texts = _fixed_texts(findings, settings) if compare_fix else {}
    except (CannotRun, SettingsError) as error:
        raise Failure(printable(str(error))) from error
    sources = {path: document.code for path, document in documents.items()}
    rows = [_unmeasured_row(finding) for finding in findings]
    runs = []

    plan = experiment.plan_as_it_is(findings, sources, passes)
    if plan.sites:
        _say(f"Running {script or module} to measure {counted(len(plan.sites), 'finding')}.")
        runs.append(_run(program, plan, limits, rows))
        for site, verdict in judge(plan, runs[-1].recording).items():
            rows[site] = replace(rows[site], verdict=verdict)
    else:
        _say(f"Nothing to measure in {counted(len(sources), 'file')}; the program was not run.")
    compare_fix = compare_fix and any(
        run.ending is not Ending.INTERRUPTED and run.recording.hits for run in runs
    )
    if compare_fix:
        plan, touched = experiment.plan_with_fixes(plan, sources, fixed_texts, passes)
        if touched:
            _say("Running it again, with the fixes applied in memory.")
            runs.append(_run(program, plan, limits, rows))
            verdicts = judge(plan, runs[-1].recording)
            for site in touched:
                rows[site] = replace(rows[site], with_fix=verdicts[site])

    _report(rows, runs, output_format, compare_fix, plot)
    if any(row.verdict.verdict == meter.GROWS for row in rows):
        sys.exit(1)
    sys.exit(2 if any(run.ending is Ending.CRASHED for run in runs) else 0)


def _lint(entries: list[Path], checker: Checker) -> tuple[dict[Path, Document], list[Finding]]:
    documents = {path: _read(path) for path in entries}
    imported = [path for entry in entries for path in checker.linter(entry).project_imports(entry)]
    for path in imported:
        try:
            if not any(map(path.samefile, documents)):
                documents[path] = _read(path)
        except (CannotRun, OSError) as error:  # The program may never import it.
            _say(f"Left out: {error}")
    findings = [each for document in documents.values() for each in checker.findings(document)]
    return documents, findings


def _read(path: Path) -> Document:
    try:
        document = Document(path, decode(path.read_bytes(), path).cells)
        if document.broken:
            raise document.broken[0][1]
    except OSError as error:
        raise CannotRun(f"{shown_path(path)}: cannot be read: {error.strerror}") from error
    except SyntaxError as error:
        place = f"{shown_path(path)}:{error.lineno or 1}"
        raise CannotRun(f"{place}: does not parse: {error.msg}") from error
    return document


def _fixed_texts(findings: Sequence[Finding], settings: Options) -> dict[Path, str]:
    """With the newest TensorFlow's fixes too. `check` withholds them where they are known to
    fail, but here the point is to see that for oneself."""
    checkers = Checker(settings), Checker(settings._replace(tensorflow=NEWEST_MEASURED))
    texts = {}
    for path in dict.fromkeys(finding.path for finding in findings):
        try:
            data = path.read_bytes()
            for checker in checkers:
                data = fixed_bytes(data, path, checker, unsafe=True)
        except (OSError, ValueError) as error:
            raise CannotRun(f"{shown_path(path)}: cannot be fixed: {error}") from error
        texts[path] = Document(path, decode(data, path).cells).code.source
    return texts


def _unmeasured_row(finding: Finding) -> Row:
    path = shown_path(finding.path)
    label = printable(f"{path}:{finding.span.line}")
    return Row(finding, path, label, experiment.unmeasured(finding))


def _run(program: Program, plan: Plan, limits: Limits, rows: Sequence[Row]) -> Run:
    if sys.stderr.isatty():
        with Progress(plan, {site: rows[site].label for site in plan.sites}) as progress:
            run = supervisor.run(program, plan, limits, progress.output, progress.update)
    else:
        run = supervisor.run(program, plan, limits)
    _say(run.summary)
    return run


def _report(
    rows: Sequence[Row], runs: Sequence[Run], output_format: str, compared: bool, plot: Path | None
) -> None:
    coarse = next((run.recording.coarse_gauge for run in runs), None)
    if output_format == "json":
        click.echo(as_json(rows, exact=coarse is None))
    elif rows:
        print_table(rows, compared)
    if coarse:
        note = f"These figures are {coarse}, which is coarser than glibc's exact count."
        click.echo(note, err=output_format == "json")
    if plot:
        from flake8_keras_leaks.confirm.report.plot import draw

        try:
            draw(rows, plot)
        except OSError as error:
            raise Failure(f"{plot}: cannot be written: {error.strerror}") from error


def _say(text: str) -> None:
    click.secho(printable(text), err=True, bold=True)
