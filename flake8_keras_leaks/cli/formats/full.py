"""Each finding with its source line, its loop, its call chain and its fix."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence
from typing import TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from flake8_keras_leaks.documents.cells import Cell, Location, moved_up
from flake8_keras_leaks.documents.edits import Edit, splice
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.workspace.diagnostics import Diagnostic
from flake8_keras_leaks.workspace.display import printable, shown_place

GUTTER, FINDING, RELATED = "blue", "bold red", "cyan"
DIFF_STYLES = {"-": "red", "+": "green", "|": ""}
NEAR_LINES = 4  # Edits that are further apart cannot share a line of context.
WIDEST_LINE = 200  # Generated code can have a megabyte on one line.


def write(diagnostics: Sequence[Diagnostic], out: TextIO) -> None:
    console = Console(file=out)
    for each in diagnostics:
        heading = Text.assemble(
            (printable(shown_place(each.location)), "bold"),
            ": ",
            (each.code, FINDING),
            f" {printable(each.message)}",
        )
        body = Text("\n").join([*_body(each), Text()])
        if console.is_terminal:
            console.print(heading)
            console.print(body, soft_wrap=True)
        else:  # Far quicker, and rich would turn a broken pipe into status 1.
            print(heading.plain, body.plain, sep="\n", file=out)


def _body(diagnostic: Diagnostic) -> Iterator[Text]:
    here = diagnostic.location
    if not here.cell.text:
        return
    places = (here, *(each.location for each in diagnostic.related))
    width = len(str(max(place.span.line for place in places) + 9))  # A fix adds a few lines.
    yield _row(width)
    related = list(diagnostic.related)
    region = diagnostic.region
    if region and region.location.cell is here.cell:
        distance = here.span.line - region.location.span.line
        if distance > 0:
            related.remove(region)
            yield from _marked(width, region.location, "-", region.label, RELATED)
            if distance == 2:
                yield _row(width, here.span.line - 1, _shown(here.cell.line(here.span.line - 1)))
            elif distance > 2:
                yield Text(f"{'':>{width}} :", GUTTER)
    yield from _marked(width, here, "^", diagnostic.code, FINDING)
    for each in related:
        arrow = (f"{'':>{width}}--> ", GUTTER)
        yield Text.assemble(arrow, printable(shown_place(each.location)))
        yield from _marked(width, each.location, "-", each.label, RELATED)
    if diagnostic.help:
        yield Text.assemble(("help: ", f"bold {RELATED}"), printable(diagnostic.help))
    if fix := diagnostic.fix:
        kind = "fix: " if fix.safe else "unsafe fix: "
        yield Text.assemble((kind, "bold green" if fix.safe else "bold yellow"), fix.title)
        yield from _diff(width, diagnostic.other_cell or here.cell, fix)


def _marked(width: int, location: Location, mark: str, label: str, style: str) -> Iterator[Text]:
    span, line = location.span, location.cell.line(location.span.line)
    end = span.end_column if span.end_line == span.line else len(line.rstrip())
    left = max(span.column - WIDEST_LINE // 2, 0)
    before, through = (cell_len(_shown(line[left:column])) for column in (span.column, end))
    yield _row(width, span.line, _shown(line[left:]))
    marks = " " * before + mark * max(through - before, 1)
    yield _row(width, text=f"{marks} {printable(label)}", style=style)


def _diff(width: int, cell: Cell, fix: Fix) -> Iterator[Text]:
    for number, hunk in enumerate(_hunks(cell, fix)):
        if number:
            yield Text(f"{'':>{width}} :", GUTTER)
        for sign, line_number, line in hunk:
            if sign != "|" or line.strip():
                yield _row(width, line_number or "", _shown(line), DIFF_STYLES[sign], sign)


def _hunks(cell: Cell, fix: Fix) -> Iterator[list[tuple[str, int | None, str]]]:
    """Yield each changed part, as its lines: a sign, the number after the fix, and the text.

    Only the lines around the edits are compared, since a long file can have thousands of fixes.
    """
    added = 0
    for edits in _neighbouring(fix.edits):
        above = max(edits[0].span.line - 2, 0)
        old = cell.lines[above : edits[-1].span.end_line + 1]
        moved = [Edit(moved_up(each.span, above), each.text) for each in edits]
        new = splice("\n".join([*old, ""]), moved).split("\n")[:-1]
        for opcodes in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(1):
            hunk: list[tuple[str, int | None, str]] = []
            for kind, old_start, old_end, new_start, new_end in opcodes:
                if kind != "equal":
                    hunk += [("-", None, line) for line in old[old_start:old_end]]
                numbered = enumerate(new[new_start:new_end], above + added + new_start + 1)
                hunk += [("|" if kind == "equal" else "+", *each) for each in numbered]
            yield hunk
        added += len(new) - len(old)


def _neighbouring(edits: Sequence[Edit]) -> list[list[Edit]]:
    groups: list[list[Edit]] = []
    for edit in sorted(edits):
        if groups and edit.span.line - groups[-1][-1].span.end_line <= NEAR_LINES:
            groups[-1].append(edit)
        else:
            groups.append([edit])
    return groups


def _row(width: int, number: object = "", text: str = "", style: str = "", bar: str = "|") -> Text:
    row = Text.assemble((f"{number:>{width}} ", GUTTER), (bar, GUTTER if bar == "|" else style))
    return row.append(f" {text}".rstrip(), style)


def _shown(text: str) -> str:
    shown = printable(text[:WIDEST_LINE].replace("\f", "")).replace("\t", "    ")
    return shown + "..." * (len(text) > WIDEST_LINE)
