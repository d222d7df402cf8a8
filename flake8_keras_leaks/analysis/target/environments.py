"""The Python environments that a program may run in, and the TensorFlow that each has."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.knowledge.targets import Version

LAYOUTS = ("lib/python*/*-packages", "Lib/site-packages")
INTERPRETERS = ("bin/python", "bin/python3", "python.exe", "Scripts/python.exe")
SIGNS = ("pyvenv.cfg", "conda-meta", *INTERPRETERS)


def active() -> list[Path]:
    """Return those that the shell has activated, the linter's own, and that of the shell's Python.

    The shell's come first, because they are all that the command and a hook have in common.
    """
    on_path = _first_on_path()
    # pre-commit replaces VIRTUAL_ENV with its own, but the shell's is still further along PATH.
    behind_a_hook = on_path if os.environ.get("PRE_COMMIT") else None
    venv, conda = os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX")
    return [Path(each) for each in (venv, behind_a_hook, conda, sys.prefix, on_path) if each]


def _first_on_path() -> Path | None:
    """Return the first environment on PATH that is not the linter's own."""
    for folder in map(Path, filter(None, os.get_exec_path())):
        prefix = folder.parent if folder.name in ("bin", "Scripts") else folder
        if prefix != Path(sys.prefix) and any(os.path.lexists(prefix / each) for each in SIGNS):
            return prefix
    return None


def python_in(environment: Path) -> str | None:
    if environment == Path(sys.prefix):
        return sys.executable
    return next(filter(os.path.isfile, (str(environment / each) for each in INTERPRETERS)), None)


def tensorflow_in(environment: Path) -> Version | None:
    version = _version_in(environment, knowledge.distributions("builds"))
    return release_of(version or "")


def has_keras(environment: Path) -> bool:
    return _version_in(environment, ["keras", *knowledge.distributions("builds")]) is not None


def _version_in(environment: Path, names: Iterable[str]) -> str | None:
    """Return the version of the first of these distributions that is installed there."""
    if environment == Path(sys.prefix):
        folders = sys.path
    elif os.path.isdir(environment):
        folders = [str(each) for layout in LAYOUTS for each in environment.glob(layout)]
    else:
        return None
    found = (each for name in names for each in metadata.distributions(name=name, path=folders))
    return next((each.version or "" for each in found), None)


def release_of(version: str) -> Version | None:
    match = re.match(r"(\d+)\.(\d+)", version)
    return (int(match[1]), int(match[2])) if match else None
