"""Works out, in memory, what every fix makes of a project's files."""

from __future__ import annotations

import ast
from pathlib import Path

from flake8_keras_leaks.documents.document import Document
from flake8_keras_leaks.documents.files import decode
from flake8_keras_leaks.documents.text import line_end, with_plain_line_ends
from flake8_keras_leaks.findings import NOT_ANALYSED, UNUSED_NOQA, Finding, Span
from flake8_keras_leaks.fixes.fix import Fix, next_round
from flake8_keras_leaks.project import release_copy
from flake8_keras_leaks.workspace.api import Workspace

NEVER_SILENCED = (NOT_ANALYSED, UNUSED_NOQA)


class Fixer:
    """Holds the changes to all files, since a fix can add a file, or edit another than its own."""

    def __init__(self, workspace: Workspace, unsafe: bool) -> None:
        self._workspace = workspace
        self._unsafe = unsafe
        self.old: dict[Path, bytes | None] = {}  # None for a file that is not there.
        self.new: dict[Path, bytes] = {}  # Only the files that change.
        self.needs: dict[Path, set[Path]] = {}  # The new files that each one imports.
        self.adds_release = False  # Whether any change calls release().

    def fix(self, path: Path) -> None:
        """Work out a file's fixes. Raises OSError, SyntaxError or ValueError if it has to stay."""
        while others := self._fix_own_text(path):
            fix = others[0]  # The others may no longer fit the text, so they are worked out anew.
            assert fix.other_file
            file = decode(self._read(fix.other_file), fix.other_file)
            edited = Document(fix.other_file, file.cells, expand=False).edited(fix.edits)
            self.new[fix.other_file] = file.encode(edited.cells)

    def silence(self, path: Path) -> None:
        """Add a `# noqa` for each finding. Raises as `fix` does."""
        data = self._read(path)
        file = decode(data, path)
        document = original = Document(path, file.cells)
        tried: set[tuple[str, Span]] = set()
        while True:
            # Two codes for one comment take a round each.
            changes = {}
            for finding in self._workspace.findings(document):
                place, text = document.noqa_edit(finding)
                line, key = (place.cell.number, place.span.line), (finding.code, finding.span)
                if finding.code not in NEVER_SILENCED and line not in changes and key not in tried:
                    changes[line] = place, text
                    tried.add(key)
            if not changes:
                break
            document = document.with_changes(changes.values())
        if ast.dump(document.code.tree) != ast.dump(original.code.tree):
            raise ValueError("a comment would change the code, which is a bug in keras-leaks")
        if document is not original:
            self.new[path] = file.encode(document.cells)

    def update_copy(self, path: Path) -> None:
        """Bring a copy of release() up to date, unless it has been edited."""
        text = self._read(path).decode("utf-8-sig")
        if release_copy.is_outdated(with_plain_line_ends(text)):
            self.new[path] = release_copy.text().replace("\n", line_end(text)).encode()

    def _read(self, path: Path) -> bytes:
        data = self.new.get(path, self.old.get(path))
        if data is None:
            data = self.old[path] = path.read_bytes()
        return data

    def _fix_own_text(self, path: Path) -> list[Fix]:
        """Return the fixes that are left, which are for other files."""
        data = self._read(path)
        file, workspace = decode(data, path), self._workspace.with_texts(self._texts(path))
        document, creates = Document(path, file.cells), set()
        while True:
            wanted = self._wanted(document, workspace)
            if not (fixes := next_round(each for each in wanted if not each[1].other_file)):
                break
            edited = document.edited([edit for fix in fixes for edit in fix.edits])
            if len(edited.broken) > len(document.broken):
                raise ValueError("the result would not parse, which is a bug in keras-leaks")
            document = edited
            self.adds_release |= any(fix.calls_release for fix in fixes)
            creates |= {fix.creates for fix in fixes if fix.creates}
        result = file.encode(document.cells)
        for each in creates:
            self.needs.setdefault(path, set()).add(each)
            self.old[each], self.new[each] = None, release_copy.text().encode()
        if result != data:
            self.new[path] = result
        return [fix for _, fix in wanted]

    def _texts(self, but_for: Path) -> dict[Path, str]:
        scripts = (each for each in self.new if each.suffix == ".py" and each != but_for)
        return {e: with_plain_line_ends(decode(self.new[e], e).cells[0].text) for e in scripts}

    def _wanted(self, document: Document, workspace: Workspace) -> list[tuple[Finding, Fix]]:
        findings = workspace.findings(document)
        pairs = zip(findings, workspace.fixes(findings, document), strict=True)
        return [(finding, fix) for finding, fix in pairs if fix and (fix.safe or self._unsafe)]
