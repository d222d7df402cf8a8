"""`keras-leaks check`: its options."""

from __future__ import annotations

import glob
import os
import sys
from pathlib import Path

import click

from flake8_keras_leaks.cli import options
from flake8_keras_leaks.cli.check_command import CheckCommand
from flake8_keras_leaks.cli.formats import FOR_PEOPLE, FORMATS
from flake8_keras_leaks.knowledge.targets import Backend, Version
from flake8_keras_leaks.workspace.api import Options
from flake8_keras_leaks.workspace.baseline import Baseline
from flake8_keras_leaks.workspace.baseline_writing import check_replaceable
from flake8_keras_leaks.workspace.selection import Selection

FILE = click.Path(dir_okay=False, readable=False, path_type=Path)


@click.command(short_help="Report leaks in Python files and notebooks, and fix them.")
@click.argument("paths", nargs=-1, type=click.Path(readable=False, allow_dash=True))
@click.option("--fix", is_flag=True, help="Apply the fixes that cannot change behaviour.")
@click.option("--unsafe-fixes", is_flag=True, help="With --fix or --diff: the other fixes too.")
@click.option("--diff", is_flag=True, help="Print what --fix would change, and write nothing.")
@click.option("--add-noqa", is_flag=True, help="Silence each finding with a # noqa comment.")
@click.option("--statistics", is_flag=True, help="Print the number of findings for each rule.")
@click.option("-q", "--quiet", is_flag=True, help="Print no summary when there is no finding.")
@click.option("--output-format", type=click.Choice(FORMATS), default="full", show_default=True)
@click.option(
    "--select",
    multiple=True,
    metavar="CODES",
    callback=options.codes,
    help="Report only these codes or prefixes, such as KLK1,KLK301.",
)
@click.option(
    "--extend-select",
    multiple=True,
    metavar="CODES",
    callback=options.codes,
    help="Report these as well.",
)
@click.option(
    "--ignore", multiple=True, metavar="CODES", callback=options.codes, help="Do not report these."
)
@click.option(
    "--tensorflow",
    "--keras-leaks-tensorflow",
    metavar="VERSION",
    callback=options.tensorflow_version,
    help="The TensorFlow that the code runs on, such as 2.15.",
)
@click.option(
    "--backend",
    "--keras-leaks-backend",
    type=options.BACKENDS,
    callback=options.backend,
    help="The back end that Keras runs on.",
)
@click.option(
    "--source-roots",
    "--keras-leaks-source-roots",
    multiple=True,
    metavar="FOLDERS",
    callback=options.source_roots,
    help="Resolve imports against these folders too.",
)
@click.option("--exclude", multiple=True, metavar="PATTERNS", help="Skip these, as in .gitignore.")
@click.option("--force-exclude", is_flag=True, help="Skip excluded files even when they are named.")
@click.option("--baseline", type=FILE, help="Report only what this file does not record.")
@click.option(
    "--no-baseline", is_flag=True, help="Also report what the settings' baseline records."
)
@click.option("--write-baseline", type=FILE, help="Record today's findings in this file.")
@click.option("--stdin-filename", type=FILE, help="The file that standard input stands for.")
@click.option("--no-cache", is_flag=True, help="Neither read nor write the cache of findings.")
@click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="The number of processes.  [default: as many as pay]",
)
def check(
    paths: tuple[str, ...],
    fix: bool,
    unsafe_fixes: bool,
    diff: bool,
    add_noqa: bool,
    statistics: bool,
    quiet: bool,
    output_format: str,
    select: tuple[str, ...] | None,
    extend_select: tuple[str, ...] | None,
    ignore: tuple[str, ...] | None,
    tensorflow: Version | None,
    backend: Backend | None,
    source_roots: tuple[str, ...],
    exclude: tuple[str, ...],
    force_exclude: bool,
    baseline: Path | None,
    no_baseline: bool,
    write_baseline: Path | None,
    stdin_filename: Path | None,
    no_cache: bool,
    jobs: int | None,
) -> None:
    """Report leaks in the Python files and notebooks under PATHS. No code is run.

    PATHS are files and folders (default: this folder), or - for standard input.

    The exit status is 0 if there is nothing to report, 1 if there are findings, and 2 after a usage
    or I/O error.
    """
    from_stdin = "-" in paths or stdin_filename is not None
    if from_stdin and paths not in ((), ("-",)):
        raise click.UsageError("standard input cannot be checked together with other paths")
    if write_baseline and (fix or diff or add_noqa or baseline):
        raise click.UsageError(
            "--write-baseline does not go with --fix, --diff, --add-noqa or --baseline"
        )
    if add_noqa and fix:
        raise click.UsageError("--add-noqa does not go with --fix; fix first, and then silence")
    if baseline and no_baseline:
        raise click.UsageError("--baseline does not go with --no-baseline")
    if diff and output_format not in FOR_PEOPLE:
        raise click.UsageError(f"--diff prints a patch, and not {output_format}")
    if statistics and (diff or write_baseline or output_format not in (*FOR_PEOPLE, "json")):
        raise click.UsageError("--statistics prints a table, or with --output-format=json a list")
    if write_baseline:
        check_replaceable(write_baseline)

    settings = Options(
        Selection(select, extend_select or (), ignore or ()),
        tensorflow,
        baseline or not (no_baseline or write_baseline),
        backend,
        source_roots,
        tuple(pattern.replace(os.sep, "/") for each in exclude for pattern in each.split(",")),
        use_cache=not no_cache,
    )
    run = CheckCommand(settings, jobs, unsafe_fixes, add_noqa)
    if baseline:
        Baseline(baseline)  # A wrong name is an error even if there is no file to check.
    if from_stdin:
        run.check_stdin(Path(os.path.abspath(stdin_filename or "stdin")), force_exclude)
    else:
        run.check_paths(_expanded(paths or (".",)), force_exclude)
    if write_baseline:
        status = run.write_baseline(write_baseline)
    elif diff:
        status = run.show_diff()
    else:
        if fix or add_noqa:
            run.fix()
        status = run.show(output_format, statistics, quiet)
    sys.exit(status)


def _expanded(names: tuple[str, ...]) -> list[Path]:
    """Return absolute paths. No shell of Windows expands `*.py`, so it is done here."""
    paths: list[str] = []
    for name in map(os.path.expanduser, names) if os.name == "nt" else names:
        is_a_pattern = os.name == "nt" and not os.path.lexists(name)
        paths += (glob.glob(name, recursive=True) if is_a_pattern else []) or [name]
    return [Path(os.path.abspath(each)) for each in paths]
