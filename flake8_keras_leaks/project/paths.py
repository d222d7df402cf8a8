"""Paths that are written down, and so have to be the same on every system."""

from __future__ import annotations

import os
from pathlib import Path


def path_from(folder: str | Path, path: str | Path) -> str:
    """Return the way from a folder to a path with "/", or the whole path if there is no way."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # On Windows, they are on different drives.
        return Path(os.path.abspath(path)).as_posix()
