"""Lints a program that is to be measured, and finds each finding before and after the fixes."""

from __future__ import annotations

import ast
import difflib
import os
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from flake8_keras_leaks.documents.document import Document
from flake8_keras_leaks.findings import Finding
from flake8_keras_leaks.knowledge.targets import Backend
from flake8_keras_leaks.measure.child.counters import Stack
from flake8_keras_leaks.measure.child.instrument import key_of
from flake8_keras_leaks.measure.judging.join import LeakSite, Lines
from flake8_keras_leaks.measure.running.program import CannotRun, PythonInfo
from flake8_keras_leaks.measure.running.sources import read_document
from flake8_keras_leaks.rules import all_rules
from flake8_keras_leaks.workspace.api import Options, Workspace
from flake8_keras_leaks.workspace.display import shown_path
from flake8_keras_leaks.workspace.fixing import Fixer
from flake8_keras_leaks.workspace.selection import Selection


class LintedProgram:
    """Holds the findings in a program's entry files and in the project files that they import.

    The target is the TensorFlow that will run. With sites `within`, only the findings in those
    count. `warn` is told of each file that is left out.
    """

    def __init__(
        self,
        python: PythonInfo,
        select: tuple[str, ...] | None,
        within: Sequence[LeakSite],
        warn: Callable[[str], None],
    ) -> None:
        entries = {path: read_document(path) for path in python.entry_files}
        options = Options(Selection(select), python.tensorflow, backend=_backend(entries))
        self._workspace = workspace = Workspace(options)
        self.documents = dict(entries)
        for entry, document in entries.items():
            for path in workspace.linter(entry).project_imports(entry, document.code.source):
                try:
                    if not any(map(path.samefile, self.documents)):
                        self.documents[path] = read_document(path)
                except (CannotRun, OSError) as error:  # The program may never import it.
                    warn(f"Left out: {error}")
        self.sites: dict[
            Finding, LeakSite | None
        ] = {}  # None for a finding in which nothing repeats.
        for finding in (each for it in self.documents.values() for each in workspace.findings(it)):
            site = self._site(finding)
            lines: Stack = ((str(finding.path), finding.span.line),)
            lines += ((site.region.origin, site.region.line),) if site else ()
            if not within or any(Lines.of(each.region).are_on(lines) for each in within):
                self.sites[finding] = site

    def _site(self, finding: Finding) -> LeakSite | None:
        code, region = self.documents[finding.path].code, finding.region
        flagged = code.node_at(finding.span)
        if not (flagged and region and region.path in self.documents):
            return None
        statement, around = code.statement_of(flagged), self.documents[region.path].code
        node = around.tree if region.kind == "script" else around.node_at(region.span)
        lines = Lines(os.path.realpath(code.path), statement.lineno, statement.end_lineno or 0)
        harm = all_rules()[finding.code].harm
        return LeakSite(key_of(node, os.path.realpath(region.path)), lines, harm) if node else None

    def fixed(self) -> FixedProgram:
        """Return the program as `check --fix --unsafe-fixes` would leave it."""
        fixer = Fixer(self._workspace, unsafe=True)
        titles: dict[LeakSite, str] = {}
        for path, group in groupby(self.sites, key=lambda finding: finding.path):
            own = list(group)
            fixes = zip(own, self._workspace.fixes(own, self.documents[path]), strict=True)
            titles |= {site: fix.title for each, fix in fixes if fix and (site := self.sites[each])}
            try:
                fixer.fix(path)
            except (OSError, ValueError) as error:
                raise CannotRun(f"{shown_path(path)}: cannot be fixed: {error}") from error
        return FixedProgram(
            {path: fixer.new[path] for path in fixer.new if fixer.old[path]}, titles
        )


class FixedProgram:
    """Holds the files that fixes have changed in memory, by their real paths."""

    def __init__(self, changed: Mapping[Path, bytes], titles: Mapping[LeakSite, str]) -> None:
        self.titles = titles  # Of the fix for each site that has one.
        self.documents = {os.path.realpath(p): read_document(p, changed[p]) for p in changed}
        self._lines = {
            path: _new_lines(read_document(new.path).code.source, new.code.source)
            for path, new in self.documents.items()
        }

    def moved(self, site: LeakSite) -> LeakSite:
        """Return a site as it is in the fixed text. A statement may have left its region."""
        region, statement = site.region, site.statement
        if lines := self._lines.get(region.origin):
            line = 1 if region.kind == "script" else lines.get(region.line, 0)
            last = max(lines.get(each, 0) for each in range(region.line, region.end_line + 1))
            region = region._replace(line=line, end_line=last)
        if statement and (lines := self._lines.get(statement.path)):
            first, last = (lines.get(each, 0) for each in statement[1:])
            statement = statement._replace(first=first, last=max(first, last)) if first else None
        return site._replace(region=region, statement=statement)


def _new_lines(old: str, new: str) -> dict[int, int]:
    """Return the new number of each line that is still in its place, changed or not."""
    before, after, found = old.split("\n"), new.split("\n"), {}
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    for change, start, end, new_start, new_end in matcher.get_opcodes():
        block = after[new_start:new_end]
        for index in range(start, end):
            if change == "equal":
                found[index + 1] = new_start + index - start + 1
            elif alike := difflib.get_close_matches(before[index], block, 1):
                found[index + 1] = new_start + block.index(alike[0]) + 1
    return found


def _backend(entries: dict[Path, Document]) -> Backend | None:
    """Return the back end that KERAS_BACKEND names, or None if the program may choose its own."""
    chosen = os.environ.get("KERAS_BACKEND")
    nodes = (node for each in entries.values() for node in ast.walk(each.code.tree))
    if not chosen or any(getattr(each, "value", None) == "KERAS_BACKEND" for each in nodes):
        return None
    return next((each for each in Backend if each.value == chosen), None)
