"""One run of `keras-leaks check`: findings go to stdout, and all else to stderr."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import click

from flake8_keras_leaks.cli import formats
from flake8_keras_leaks.cli.formats.patches import show_patch
from flake8_keras_leaks.cli.formats.targets import described, warnings
from flake8_keras_leaks.cli.progress import list_with_progress
from flake8_keras_leaks.documents.files import document_of
from flake8_keras_leaks.findings import NOT_ANALYSED
from flake8_keras_leaks.workspace.api import FileResult, Options, Workspace
from flake8_keras_leaks.workspace.baseline_writing import write_baseline
from flake8_keras_leaks.workspace.diagnostics import Diagnostic
from flake8_keras_leaks.workspace.discovery import FileFinder
from flake8_keras_leaks.workspace.display import counted, printable, shown_path
from flake8_keras_leaks.workspace.fixing import Fixer
from flake8_keras_leaks.workspace.workers import check_files
from flake8_keras_leaks.workspace.writing import write_new, write_safely

NOT_ACCEPTED = "No baseline accepts a failure of the linter: report it, and exclude the file"
XLA_NOTE = "On a GPU, Keras 3 uses XLA, which release() cannot free: see `keras-leaks rule KLK108`."


class CheckCommand:
    """Holds the results of checking files, and then fixes, shows or records them.

    `show`, `show_diff` and `write_baseline` each end the run, and return its exit status.
    """

    def __init__(
        self,
        options: Options,
        jobs: int | None = None,
        unsafe_fixes: bool = False,
        add_noqa: bool = False,
    ) -> None:
        self._options = options
        self._jobs = jobs
        self._unsafe_fixes = unsafe_fixes
        self._add_noqa = add_noqa  # In place of the fixes.
        self._named: Sequence[Path] = ()
        self.results: list[FileResult] = []
        self._errors: dict[Path, str] = {}
        self._stdin: bytes | None = None
        self._out = sys.stdout
        self._fixed = 0
        self._adds_release = False
        self._notes: list[str] = []  # About the copies of release().
        self._warnings: list[str] = []
        self._stale_elsewhere = 0  # Findings in the baseline whose files are gone or now skipped.

    def check_paths(self, paths: Sequence[Path], force_exclude: bool = False) -> None:
        self._named, finder = paths, FileFinder(self._options.exclude)
        files = finder.find(paths, force_exclude)
        self._errors.update(finder.errors)
        self._warnings += dict.fromkeys(finder.warnings)
        folders = [] if finder.errors else [path for path in paths if path.is_dir()]
        inside = [folder / "__init__.py" for folder in folders]  # Settings are found by a file.
        baselines = filter(None, map(Workspace(self._options).baseline, (*inside, *files)))
        self._stale_elsewhere = sum(each.count_unchecked(folders, files) for each in set(baselines))
        self._check_files(files)

    def check_stdin(self, path: Path, force_exclude: bool) -> None:
        skip = force_exclude and FileFinder(self._options.exclude).is_excluded(path)
        self._named = [path]
        self._stdin = sys.stdin.buffer.read()
        self._keep([] if skip else [Workspace(self._options).check_file(path, self._stdin)])
        if skip:
            self._warnings.append(
                f"no file was checked, because `exclude` covers {shown_path(path)}"
            )

    def fix(self) -> None:
        before = len(self._diagnostics())
        if self._stdin is None:
            # A fix can change what is found in other files, so all of them are checked again.
            while self._write_all(self._fixer()):
                self._check_files([result.path for result in self.results])
        else:
            self._write_all(self._fixer())
            workspace = Workspace(self._options)
            self.results = [workspace.check_bytes(self._stdin, each.path) for each in self.results]
            sys.stdout.buffer.write(self._stdin)
            self._out = sys.stderr  # Standard output is the file.
        self._fixed = max(before - len(self._diagnostics()), 0)

    def show(self, output_format: str, statistics: bool = False, quiet: bool = False) -> int:
        diagnostics = self._diagnostics()
        if statistics:
            from flake8_keras_leaks.cli.formats.statistics import write

            write(diagnostics, self._out, as_json=output_format == "json")
        else:
            formats.write(output_format, diagnostics, self._out)
        has_news = diagnostics or self._fixed or self._outdated()
        is_wanted = output_format in formats.FOR_PEOPLE and (has_news or not quiet)
        return self._finish(self._summary() if is_wanted else self._notes)

    def show_diff(self) -> int:
        fixer = self._fixer()
        for path, new in sorted(fixer.new.items()):
            old = fixer.old[path]
            if old is None:
                self._notes.append(
                    f"The patch adds {shown_path(path)}, which has release(); commit it."
                )
            show_patch(old, new, path)
        return self._finish(self._summary())

    def write_baseline(self, file: Path) -> int:
        if self._errors:
            return self._finish(
                [f"The baseline {file} was not written, because it would be incomplete."]
            )
        workspace, results = Workspace(self._options), {each.path: each for each in self.results}

        def is_judged(path: Path, code: str) -> bool:
            if path not in results:  # Under a folder that was named, it is gone or now skipped.
                return any(path.is_relative_to(each) for each in self._named if each.is_dir())
            is_analysed = results[path].is_complete or code == NOT_ANALYSED
            return is_analysed and workspace.rules(path).is_selected(code)

        found = [(each.location.path, each.entry) for each in self._diagnostics() if each.entry]
        kept = write_baseline(file, found, self._named, is_judged)
        for each in self._diagnostics():
            if each.entry is None:
                self._errors[each.location.path] = f"{each.message}. {NOT_ACCEPTED}"
        others = f", and kept {kept:,} that this run did not look for" if kept else ""
        self._finish([f"Recorded {counted(len(found), 'finding')} in {file}{others}."])
        return 2 if self._errors else 0

    def _check_files(self, paths: Sequence[Path]) -> None:
        with closing(check_files(paths, self._options, self._jobs)) as checked:
            self._keep(list_with_progress(checked, len(paths)))

    def _keep(self, results: Sequence[FileResult]) -> None:
        self._errors.update((each.path, each.error) for each in results if each.error)
        self.results = [each for each in results if not each.error]

    def _diagnostics(self) -> list[Diagnostic]:
        return [each for result in self.results for each in result.diagnostics]

    def _outdated(self) -> list[Path]:
        return sorted({each for result in self.results for each in result.outdated})

    def _fixer(self) -> Fixer:
        """Return a fixer that has worked out every change."""
        # What is written into users' files never comes from the cache.
        fixer = Fixer(Workspace(self._options._replace(use_cache=False)), self._unsafe_fixes)
        copies = self._outdated() if self._stdin is None and not self._add_noqa else []
        steps = [(each, fixer.update_copy) for each in copies]
        # A package gets its copy first, so that the scripts above it can import that one.
        for result in sorted(self.results, key=lambda each: -len(each.path.parts)):
            fixes = [each.fix for each in result.diagnostics if each.fix]
            if self._add_noqa:
                steps += [(result.path, fixer.silence)] if result.diagnostics else []
            elif any(fix.safe or self._unsafe_fixes for fix in fixes):
                steps.append((result.path, fixer.fix))
            if self._stdin is not None:
                fixer.old[result.path] = self._stdin
        for path, step in steps:
            try:
                if path not in self._errors:
                    step(path)
            except (OSError, SyntaxError, ValueError) as error:
                self._errors[path] = f"cannot be fixed: {error}"
        self._adds_release |= fixer.adds_release
        return fixer

    def _write_all(self, fixer: Fixer) -> bool:
        """Write the changes, a new copy of release() first. Return whether any file was written."""
        written = False
        for path in sorted(fixer.new, key=lambda each: fixer.old[each] is not None):
            if missing := self._errors.keys() & fixer.needs.get(path, ()):
                self._errors[path] = f"was not fixed, because it needs {shown_path(missing.pop())}"
            elif self._stdin is not None and path == self.results[0].path:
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
        checked = counted(len(self.results), "file")
        found = counted(len(diagnostics), "finding") if diagnostics else "no findings"
        if any(each.baseline for each in self.results):
            found += " beyond the baseline"
        fixed = (
            f"{self._fixed:,} {'silenced' if self._add_noqa else 'fixed'}, " if self._fixed else ""
        )
        lines = [f"Checked {checked}: {fixed}{found}{' left' if fixed else ''}."]
        safety = [each.fix.safe for each in diagnostics if each.fix]
        if safe := safety.count(True):
            lines.append(f"{safe:,} can be fixed with --fix.")
        if unsafe := safety.count(False):
            lines.append(f"{unsafe:,} can be fixed with --fix --unsafe-fixes; review the result.")
        lines += [f"{shown_path(e)} is out of date; --fix updates it." for e in self._outdated()]
        return [*lines, *self._notes, *[XLA_NOTE] * self._adds_release, *self._targets()]

    def _targets(self) -> list[str]:
        targets = [each.target for each in self.results if each.target]
        first = next((each.path for each in self.results if each.uses_keras), None)
        if first and not targets:
            document = document_of(self._stdin or first.read_bytes(), first)
            targets = list(filter(None, [Workspace(self._options).target(document)]))
        return described(targets)

    def _stale(self) -> Iterator[str]:
        if count := self._stale_elsewhere + sum(result.stale for result in self.results):
            subject = "entry no longer matches" if count == 1 else "entries no longer match"
            yield f"{count:,} baseline {subject} anything; --write-baseline drops what is gone."

    def _finish(self, lines: Iterable[str]) -> int:
        for path, cause in self._errors.items():
            click.echo(printable(f"Error: {shown_path(path)}: {cause}"), err=True)
        unread = (f"{shown_path(e.path)} {e.warning}" for e in self.results if e.warning)
        own = (f"Warning: {each}." for each in (*self._warnings, *unread))
        differences = [each for result in self.results for each in result.differences]
        machines = warnings(filter(None, (each.target for each in self.results)), differences)
        for line in (*own, *lines, *self._stale(), *machines):
            click.echo(printable(line), err=True)
        return 2 if self._errors else 1 if self._diagnostics() else 0
