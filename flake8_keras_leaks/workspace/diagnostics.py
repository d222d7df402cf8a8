"""A finding as the user is shown it: in the user's own text, with its fix."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from flake8_keras_leaks.documents.cells import Cell, Location
from flake8_keras_leaks.fixes.fix import Fix
from flake8_keras_leaks.workspace.baseline import Entry

REGION_LABELS = {
    "loop": "this loop repeats it",
    "function": "this function runs again and again",
    "script": "this script is run again as a whole",
}


class Related(NamedTuple):
    name: str  # What is called there, or the kind of a region.
    label: str  # The same in words.
    location: Location


@dataclass(frozen=True)
class Diagnostic:
    code: str
    message: str
    location: Location
    region: Related | None = None
    chain: tuple[Related, ...] = ()
    fix: Fix | None = None  # Its edits count lines within the location's cell.
    other_cell: Cell | None = None  # Or within this, the text of the fix's other file.
    help: str = ""
    entry: Entry | None = None  # What accepts it in a baseline. A failure of ours has none.

    @property
    def related(self) -> tuple[Related, ...]:
        return (self.region, *self.chain) if self.region else self.chain
