"""`keras-leaks confirm`: lints a program, runs it, and reports what really grows."""

from __future__ import annotations

import ast
import os
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import click

from flake8_keras_leaks.cli import measuring, options
from flake8_keras_leaks.cli.errors import Failure
from flake8_keras_leaks.cli.measuring import say
from flake8_keras_leaks.documents.document import Document
from flake8_keras_leaks.findings import Finding
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.knowledge.targets import Backend
from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.confirm import experiment
from flake8_keras_leaks.measure.confirm.judging import judge
from flake8_keras_leaks.measure.confirm.plan import Plan
from flake8_keras_leaks.measure.confirm.recording import Recording
from flake8_keras_leaks.measure.piped import STDIN, ReplayedInput
from flake8_keras_leaks.measure.program import CannotRun, Invocation, query_python
from flake8_keras_leaks.measure.report.json import as_json
from flake8_keras_leaks.measure.report.rows import FindingRow
from flake8_keras_leaks.measure.report.table import print_table
from flake8_keras_leaks.measure.sources import line_label, read_document, with_cells
from flake8_keras_leaks.measure.supervisor import Ending, Limits, Outcome
from flake8_keras_leaks.project.settings import SettingsError
from flake8_keras_leaks.workspace.api import Options, Workspace
from flake8_keras_leaks.workspace.display import counted, printable, printable_json, shown_path
from flake8_keras_leaks.workspace.fixing import Fixer
from flake8_keras_leaks.workspace.selection import Selection


@click.command(short_help="Run your program, and measure which findings really grow.")
@measuring.running_options
@click.option("--compare-fix", is_flag=True, help="Run it again with the fixes applied in memory.")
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
    passes: int | None,
    timeout: float | None,
    max_memory: int | None,
    compare_fix: bool,
    plot: Path | None,
    output_format: str,
    select: tuple[str, ...] | None,
) -> None:
    """Run SCRIPT, and measure the memory that each flagged loop and callback keeps on each pass.

    SCRIPT is a Python file or a notebook. Unlike check, this runs your program, with all its side
    effects: it writes its files, overwrites its checkpoints and sends its requests. It is stopped
    part of the way through, and --compare-fix runs it twice. Your source files are not changed.

    The exit status is 1 if anything grows, else 2 after an error or a crash of the program, else 0.
    """
    program, passes = measuring.invocation(words, module, python), passes or meter.PASSES
    try:
        tensorflow, entry_files, _ = query_python(program)
        workspace = Workspace(Options(Selection(select), tensorflow, backend=_backend(entry_files)))
        documents, findings = _lint(entry_files, workspace)
        # Before the first run, which may change any file.
        fixed = _fixed_documents(findings, workspace) if compare_fix else {}
        fixes = _fixes(findings, documents, workspace) if compare_fix else []
    except (CannotRun, SettingsError) as error:
        raise Failure(printable(str(error))) from error
    script = entry_files[0]
    sources = {path: document.code for path, document in documents.items()}
    rows = [_unmeasured_row(finding, documents[finding.path]) for finding in findings]
    replay = ReplayedInput() if compare_fix and not os.isatty(STDIN) else None
    runner = Runner(Limits(timeout, max_memory), [row.label for row in rows], replay)

    plan = experiment.plan_as_it_is(findings, sources, passes)
    if plan.sites:
        say(f"Running {program.script or module} to measure {counted(len(plan.sites), 'finding')}.")
        recording = runner.run(with_cells(program, documents[script]), plan)
        for site, verdict in judge(plan, recording).items():
            rows[site] = replace(rows[site], verdict=verdict)
        was_reached = any(map(recording.hits, plan.sites))
        compare_fix &= was_reached and runner.outcomes[0].ending is not Ending.INTERRUPTED
    else:
        compare_fix = False
        say(
            f"No finding to measure in {counted(len(sources), 'file')}, so the program was not "
            "run. That proves nothing about its memory: `keras-leaks watch` measures every loop."
        )
    if compare_fix:
        texts = {path: document.code.source for path, document in fixed.items()}
        plan, touched = experiment.plan_with_fixes(plan, sources, texts, passes)
        if touched:
            say("Running it again, with the fixes applied in memory.")
            recording = runner.run(with_cells(program, fixed.get(script, documents[script])), plan)
            verdicts = judge(plan, recording)
            for site in touched:
                fix = fixes[site]
                title = fix.title if fix else "That of another finding in the same loop"
                rows[site] = replace(rows[site], with_fix=verdicts[site], fix=printable(title))

    if output_format == "json":
        click.echo(printable_json(as_json(rows, exact=runner.coarse_gauge is None)))
    elif rows:
        print_table(rows, compare_fix)
    measuring.note_gauge(runner.coarse_gauge, output_format)
    if plot:
        measuring.write_plot(plot, rows)
    measuring.finish(any(row.verdict.verdict == meter.GROWS for row in rows), runner.outcomes)


class Runner:
    """Runs the program once, or twice in the same way."""

    def __init__(self, limits: Limits, labels: Sequence[str], replay: ReplayedInput | None) -> None:
        self.outcomes: list[Outcome] = []
        self.coarse_gauge: str | None = None
        self._limits = limits
        self._labels = labels
        self._replay = replay

    def run(self, program: Invocation, plan: Plan) -> Recording:
        recording = Recording(plan)

        def progress() -> list[str]:
            counts = {site: (recording.hits(site), plan.passes_wanted(site)) for site in plan.sites}
            # The sites that are being measured come first, in case the line is too long.
            order = sorted(counts, key=lambda site: not 0 < counts[site][0] < counts[site][1])
            return [f"{self._labels[site]} {min(counts[site])}/{counts[site][1]}" for site in order]

        with self._replay.from_the_start() if self._replay else nullcontext() as stdin:
            outcome = measuring.run(
                program, plan.as_json(), recording, self._limits, progress, stdin
            )
        self.outcomes.append(outcome)
        self.coarse_gauge = recording.coarse_gauge
        return recording


def _backend(entries: list[Path]) -> Backend | None:
    """Return the back end that KERAS_BACKEND names, or None if the program may choose its own."""
    chosen = os.environ.get("KERAS_BACKEND")
    nodes = (node for path in entries for node in ast.walk(read_document(path).code.tree))
    if not chosen or any(getattr(each, "value", None) == "KERAS_BACKEND" for each in nodes):
        return None
    return next((each for each in Backend if each.value == chosen), None)


def _lint(entries: list[Path], workspace: Workspace) -> tuple[dict[Path, Document], list[Finding]]:
    documents = {path: read_document(path) for path in entries}
    imported = [path for entry in entries for path in _imports(documents[entry], workspace)]
    for path in imported:
        try:
            if not any(map(path.samefile, documents)):
                documents[path] = read_document(path)
        except (CannotRun, OSError) as error:  # The program may never import it.
            say(f"Left out: {error}")
    findings = [each for document in documents.values() for each in workspace.findings(document)]
    return documents, findings


def _imports(document: Document, workspace: Workspace) -> list[Path]:
    return workspace.linter(document.path).project_imports(document.path, document.code.source)


def _fixes(
    findings: Sequence[Finding], documents: dict[Path, Document], workspace: Workspace
) -> list[Fix | None]:
    by_file = groupby(findings, key=lambda finding: finding.path)
    return [fix for path, own in by_file for fix in workspace.fixes(list(own), documents[path])]


def _fixed_documents(findings: Sequence[Finding], workspace: Workspace) -> dict[Path, Document]:
    """Return the fixed files, as `check --fix --unsafe-fixes` would leave them.

    The fixes are those for the TensorFlow that will run.
    """
    fixer = Fixer(workspace, unsafe=True)
    for path in dict.fromkeys(finding.path for finding in findings):
        try:
            fixer.fix(path)
        except (OSError, ValueError) as error:
            raise CannotRun(f"{shown_path(path)}: cannot be fixed: {error}") from error
    return {path: read_document(path, data) for path, data in fixer.new.items() if fixer.old[path]}


def _unmeasured_row(finding: Finding, document: Document) -> FindingRow:
    location = document.locate(finding.span)
    label = line_label(finding.path, location.cell.number, location.span.line)
    verdict = experiment.unmeasured(finding)
    return FindingRow(
        finding, shown_path(finding.path), location.span, label, verdict, location.cell.number
    )
