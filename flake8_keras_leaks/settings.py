"""The project that a file belongs to, and its `[tool.keras-leaks]` table."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

ROOT_MARKERS = ("pyproject.toml", "setup.cfg", "setup.py", "requirements.txt", ".git")
DOTTED_NAMES = ("builders", "releasers", "repeated")
CODE_LISTS = ("select", "extend-select", "ignore")
KEYS = (*DOTTED_NAMES, *CODE_LISTS, "exclude", "tensorflow")

Version = tuple[int, int]


class SettingsError(Exception):
    """A setting that cannot be used. The message names the file and the key."""


class Settings(NamedTuple):
    builders: tuple[str, ...] = ()
    releasers: tuple[str, ...] = ()
    repeated: tuple[str, ...] = ()
    tensorflow: Version | None = None
    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class ProjectRoots(dict[str, str]):
    """For each absolute folder, the nearest one from there upwards that has a project marker."""

    def __missing__(self, folder: str) -> str:
        if any(os.path.exists(os.path.join(folder, marker)) for marker in ROOT_MARKERS):
            self[folder] = folder
        else:
            parent = os.path.dirname(folder)
            self[folder] = os.getcwd() if parent == folder else self[parent]
        return self[folder]


def parse_version(text: str) -> Version:
    match = re.fullmatch(r"(\d+)\.(\d+)(\.\w+)?", text.strip())
    if not match:
        raise ValueError(f'expected a TensorFlow version such as "2.15", not {text!r}')
    return int(match[1]), int(match[2])


def read_pyproject(root: Path, mentioning: str) -> dict[str, Any]:
    """The project's pyproject.toml, or nothing if its text does not match `mentioning`."""
    file = root / "pyproject.toml"
    try:
        data = file.read_bytes()
        if not re.search(mentioning.encode(), data, re.IGNORECASE):
            return {}  # Spares most runs the import of a TOML parser.
        if sys.version_info >= (3, 11):
            import tomllib
        else:
            import tomli as tomllib
        document: dict[str, Any] = tomllib.loads(data.decode("utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise SettingsError(f"{file}: cannot be read: {error}") from error
    return document


def load_settings(root: Path) -> Settings:
    tools = read_pyproject(root, "keras-leaks").get("tool", {})
    table = tools.get("keras-leaks", {}) if isinstance(tools, dict) else tools
    where = f"{root / 'pyproject.toml'}: [tool.keras-leaks]"
    if not isinstance(table, dict):
        raise SettingsError(f"{where} must be a table")
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in KEYS:
            known = ", ".join(KEYS)
            raise SettingsError(f"{where} has an unknown key {key!r}; the keys are {known}")
        try:
            values[key.replace("-", "_")] = _checked(key, value)
        except ValueError as error:
            raise SettingsError(f"{where} {key}: {error}") from error
    return Settings(**values)


def _checked(key: str, value: object) -> Version | tuple[str, ...]:
    if key == "tensorflow":
        if not isinstance(value, str):  # As a number, 2.20 would be read as 2.2.
            raise ValueError(f'expected a version in quotes, such as "2.15", not {value!r}')
        return parse_version(value)
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(f"expected a list of strings, not {value!r}")
    for item in value:
        if key in DOTTED_NAMES and not all(part.isidentifier() for part in item.split(".")):
            raise ValueError(f'expected a dotted name such as "models.build", not {item!r}')
        if key in CODE_LISTS and not re.fullmatch(r"KLK\d{0,3}", item):
            raise ValueError(f'expected a code or a prefix such as "KLK1", not {item!r}')
    return tuple(value)
