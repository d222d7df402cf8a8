"""What a fixer gives back."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from flake8_keras_leaks.documents.edits import Edit


@dataclass(frozen=True)
class Fix:
    title: str
    edits: tuple[Edit, ...]
    safe: bool = False  # True only if the program's behaviour cannot change.
    adds_import: bool = False
    calls_release: bool = False
    other_file: Path | None = None  # Where the edits go, if not to the finding's own file.
    creates: Path | None = None  # A copy of release() that the edits import, and that is not there.
