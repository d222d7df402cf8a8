"""One run of `keras-leaks check`: findings go to stdout, and all else to stderr."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from flake8_keras_leaks.cli import formats
from flake8_keras_leaks.cli.baseline import write_baseline
from flake8_keras_leaks.cli.checker import Checker, Options, Report
from flake8_keras_leaks.cli.diagnostics import Diagnostic
from flake8_keras_leaks.cli.display import counted, printable, shown_path
from flake8_keras_leaks.cli.files import write_atomically
from flake8_keras_leaks.cli.fixing import diff, fixed_bytes
from flake8_keras_leaks.cli.workers import check_files

DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


class Run:
    """Check first. Then `show`, `show_diff` or `write_baseline` gives the exit status."""

    def __init__(self, options: Options, jobs: int | None, unsafe_fixes: bool) -> None:
        self._options = options
        self._jobs = jobs
        self._unsafe_fixes = unsafe_fixes
        self._reports: list[Report] = []
        self._errors: dict[Path, str] = {}
        self._stdin: bytes | None = None
        self._out = sys.stdout
        self._fixed = 0

    def check_files(self, paths: Sequence[Path], errors: Iterable[tuple[Path, str]] = ()) -> None:
        reports = check_files(paths, self._options, self._jobs)
        self._errors.update(errors)
        self._errors.update((each.path, each.error) for each in reports if each.error)
        self._reports = [each for each in reports if not each.error]

    def check_stdin(self, path: Path, skip: bool) -> None:
        self._stdin = sys.stdin.buffer.read()
        self._reports = [] if skip else [Checker(self._options).check_bytes(self._stdin, path)]

    def fix(self) -> None:
        before = len(self._diagnostics())
        if self._stdin is None:
            # A fix can change what is found in other files, so all of them are checked again.
            while self._write_fixes():
                self.check_files([report.path for report in self._reports])
        else:
            for path, _, new in self._changes():
                self._stdin = new
                self._reports = [Checker(self._options).check_bytes(new, path)]
            sys.stdout.buffer.write(self._stdin)
            self._out = sys.stderr  # Standard output is the file.
        self._fixed = max(before - len(self._diagnostics()), 0)

    def show(self, output_format: str) -> int:
        formats.write(output_format, self._diagnostics(), self._out)
        return self._finish(self._summary() if output_format in formats.FOR_PEOPLE else [])

    def show_diff(self) -> int:
        for path, old, new in self._changes():
            for line in diff(old, new, path):
                if sys.stdout.isatty():
                    text = printable(line.decode(errors="replace").rstrip("\r\n"))
                    click.secho(text, fg=DIFF_COLOURS.get(text[:1]))
                else:
                    click.echo(line, nl=False)
        return self._finish(self._summary())

    def write_baseline(self, file: Path) -> int:
        if self._errors:
            return self._finish([f"{file} was not written, because it would be incomplete."])
        entries = [(report.path, entry) for report in self._reports for entry in report.entries]
        write_baseline(file, entries)
        click.echo(f"Recorded {counted(len(entries), 'finding')} in {file}.", err=True)
        return 0

    def _diagnostics(self) -> list[Diagnostic]:
        return [each for report in self._reports for each in report.diagnostics]

    def _changes(self) -> Iterator[tuple[Path, bytes, bytes]]:
        for report in self._reports:
            path = report.path
            fixes = [each.fix for each in report.diagnostics if each.fix]
            if path in self._errors or not any(fix.safe or self._unsafe_fixes for fix in fixes):
                continue
            try:
                old = path.read_bytes() if self._stdin is None else self._stdin
                new = fixed_bytes(old, path, Checker(self._options), self._unsafe_fixes)
            except (OSError, SyntaxError, ValueError) as error:
                self._errors[path] = f"cannot be fixed: {error}"
            else:
                if new != old:
                    yield path, old, new

    def _write_fixes(self) -> bool:
        written = False
        for path, _, new in self._changes():
            try:
                write_atomically(path, new)
                written = True
            except OSError as error:
                self._errors[path] = f"cannot be written: {error.strerror}"
        return written

    def _summary(self) -> list[str]:
        diagnostics = self._diagnostics()
        checked = counted(len(self._reports), "file")
        found = counted(len(diagnostics), "finding") if diagnostics else "no findings"
        if self._options.baseline:
            found += " beyond the baseline"
        fixed = f"{self._fixed:,} fixed, " if self._fixed else ""
        lines = [f"Checked {checked}: {fixed}{found}{' left' if fixed else ''}."]
        safety = [each.fix.safe for each in diagnostics if each.fix]
        if safe := safety.count(True):
            lines.append(f"{safe:,} can be fixed with --fix.")
        if unsafe := safety.count(False):
            lines.append(f"{unsafe:,} can be fixed with --fix --unsafe-fixes; review the result.")
        return lines

    def _finish(self, lines: Iterable[str]) -> int:
        for path, cause in self._errors.items():
            click.echo(printable(f"Error: {shown_path(path)}: {cause}"), err=True)
        for line in lines:
            click.echo(line, err=True)
        return 2 if self._errors else 1 if self._diagnostics() else 0
