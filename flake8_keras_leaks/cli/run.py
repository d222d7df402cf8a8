"""One run of `keras-leaks check`: findings go to stdout, and all else to stderr."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from flake8_keras_leaks.cli import formats
from flake8_keras_leaks.cli.baseline import write_baseline
from flake8_keras_leaks.cli.checker import Checker, FileResult, Options
from flake8_keras_leaks.cli.diagnostics import Diagnostic
from flake8_keras_leaks.cli.discovery import Finder
from flake8_keras_leaks.cli.display import counted, printable, shown_path
from flake8_keras_leaks.cli.fixing import Fixer
from flake8_keras_leaks.cli.patches import diff, new_file
from flake8_keras_leaks.cli.targets import described
from flake8_keras_leaks.cli.workers import check_files
from flake8_keras_leaks.cli.writing import write_new, write_safely

DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}
XLA_NOTE = "On a GPU, Keras 3 uses XLA, which release() cannot free: see `keras-leaks rule KLK108`."


class CheckRun:
    """Holds the results of checking files, and then fixes, shows or records them.

    `show`, `show_diff` and `write_baseline` each end the run, and return its exit status.
    """

    def __init__(self, options: Options, jobs: int | None, unsafe_fixes: bool) -> None:
        self._options = options
        self._jobs = jobs
        self._unsafe_fixes = unsafe_fixes
        self._results: list[FileResult] = []
        self._errors: dict[Path, str] = {}
        self._stdin: bytes | None = None
        self._out = sys.stdout
        self._fixed = 0
        self._adds_release = False
        self._notes: list[str] = []  # About the copies of release().
        self._warnings: list[str] = []
        self._stale_elsewhere = 0  # Findings in the baseline whose files are gone or now skipped.

    def check_paths(self, paths: Sequence[Path], finder: Finder, force_exclude: bool) -> None:
        files = finder.find(paths, force_exclude)
        self._errors.update(finder.errors)
        self._warnings += dict.fromkeys(finder.warnings)
        if self._options.baseline and not finder.errors:
            folders = [path for path in paths if path.is_dir()]
            self._stale_elsewhere = self._options.baseline.count_unchecked(folders, files)
        self._check_files(files)

    def check_stdin(self, path: Path, skip: bool) -> None:
        self._stdin = sys.stdin.buffer.read()
        self._results = [] if skip else [Checker(self._options).check_bytes(self._stdin, path)]
        if skip:
            self._warnings.append(
                f"no file was checked, because `exclude` covers {shown_path(path)}"
            )

    def fix(self) -> None:
        before = len(self._diagnostics())
        if self._stdin is None:
            # A fix can change what is found in other files, so all of them are checked again.
            while self._write_all(self._fixer()):
                self._check_files([result.path for result in self._results])
        else:
            self._write_all(self._fixer())
            checker = Checker(self._options)
            self._results = [checker.check_bytes(self._stdin, each.path) for each in self._results]
            sys.stdout.buffer.write(self._stdin)
            self._out = sys.stderr  # Standard output is the file.
        self._fixed = max(before - len(self._diagnostics()), 0)

    def show(self, output_format: str) -> int:
        formats.write(output_format, self._diagnostics(), self._out)
        return self._finish(self._summary() if output_format in formats.FOR_PEOPLE else self._notes)

    def show_diff(self) -> int:
        fixer = self._fixer()
        for path, new in sorted(fixer.new.items()):
            old = fixer.old[path]
            if old is None:
                self._notes.append(
                    f"The patch adds {shown_path(path)}, which has release(); commit it."
                )
            for line in new_file(new, path) if old is None else diff(old, new, path):
                if sys.stdout.isatty():
                    text = printable(line.decode(errors="replace").rstrip("\r\n"))
                    click.secho(text, fg=DIFF_COLOURS.get(text[:1]))
                else:
                    click.echo(line, nl=False)
        return self._finish(self._summary())

    def write_baseline(self, file: Path) -> int:
        if self._errors:
            return self._finish(
                [f"The baseline {file} was not written, because it would be incomplete."]
            )
        entries = [(result.path, entry) for result in self._results for entry in result.entries]
        write_baseline(file, entries)
        self._finish([f"Recorded {counted(len(entries), 'finding')} in {file}."])
        return 0

    def _check_files(self, paths: Sequence[Path]) -> None:
        results = check_files(paths, self._options, self._jobs)
        self._errors.update((each.path, each.error) for each in results if each.error)
        self._results = [each for each in results if not each.error]

    def _diagnostics(self) -> list[Diagnostic]:
        return [each for result in self._results for each in result.diagnostics]

    def _outdated(self) -> list[Path]:
        return sorted({each for result in self._results for each in result.outdated})

    def _fixer(self) -> Fixer:
        """Return a fixer that has worked out every change."""
        fixer = Fixer(Checker(self._options), self._unsafe_fixes)
        steps = [(each, fixer.update_copy) for each in self._outdated() if self._stdin is None]
        # A package gets its copy first, so that the scripts above it can import that one.
        for result in sorted(self._results, key=lambda each: -len(each.path.parts)):
            fixes = [each.fix for each in result.diagnostics if each.fix]
            if any(fix.safe or self._unsafe_fixes for fix in fixes):
                steps.append((result.path, fixer.fix))
            if self._stdin is not None:
                fixer.old[result.path] = self._stdin
        for path, step in steps:
            try:
                if path not in self._errors:
                    step(path)
            except (OSError, SyntaxError, ValueError) as error:
                self._errors[path] = f"cannot be fixed: {error}"
        for path, new in fixer.new.items():
            if old := fixer.old[path]:  # A new copy only defines release(), and calls nothing.
                self._adds_release |= new.count(b"release(") > old.count(b"release(")
        return fixer

    def _write_all(self, fixer: Fixer) -> bool:
        """A new copy of release() is written before the files that import it."""
        written = False
        for path in sorted(fixer.new, key=lambda each: fixer.old[each] is not None):
            if missing := self._errors.keys() & fixer.needs.get(path, ()):
                self._errors[path] = f"was not fixed, because it needs {shown_path(missing.pop())}"
            elif self._stdin is not None and path == self._results[0].path:
                self._stdin = fixer.new[path]
            elif path not in self._errors:
                written |= self._write(path, fixer.old[path], fixer.new[path])
        return written

    def _write(self, path: Path, old: bytes | None, new: bytes) -> bool:
        try:
            if old is None:
                write_new(path, new)
                self._notes.append(f"Wrote {shown_path(path)}, which has release(); commit it.")
            elif path.read_bytes() in (old, new):  # It may have been fixed under another name.
                write_safely(path, new)
                if path in self._outdated():
                    self._notes.append(f"Brought {shown_path(path)} up to date; commit it.")
            else:
                self._errors[path] = "was not fixed, because it changed in the meantime"
        except OSError as error:
            self._errors[path] = f"cannot be written: {error.strerror}"
        return path not in self._errors

    def _summary(self) -> list[str]:
        diagnostics = self._diagnostics()
        checked = counted(len(self._results), "file")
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
        lines += [f"{shown_path(e)} is out of date; --fix updates it." for e in self._outdated()]
        return [*lines, *self._notes, *[XLA_NOTE] * self._adds_release, *self._targets()]

    def _targets(self) -> list[str]:
        targets = [each.target for each in self._results if each.target]
        first = next((each.path for each in self._results if each.uses_keras), None)
        if first and not targets:
            targets = [Checker(self._options).linter(first).declared_target(first)]
        return described(targets)

    def _stale(self) -> Iterator[str]:
        if count := self._stale_elsewhere + sum(result.stale for result in self._results):
            subject = "entry no longer matches" if count == 1 else "entries no longer match"
            yield f"{count:,} baseline {subject} anything; --write-baseline drops what is gone."

    def _finish(self, lines: Iterable[str]) -> int:
        for path, cause in self._errors.items():
            click.echo(printable(f"Error: {shown_path(path)}: {cause}"), err=True)
        for line in (*(f"Warning: {each}." for each in self._warnings), *lines, *self._stale()):
            click.echo(printable(line), err=True)
        return 2 if self._errors else 1 if self._diagnostics() else 0
