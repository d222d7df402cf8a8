"""The project that a file belongs to, and its `[tool.keras-leaks]` table."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from flake8_keras_leaks.knowledge.targets import Backend, Version, parse_backend, parse_version

ROOT_MARKERS = ("pyproject.toml", "setup.cfg", "setup.py", "requirements.txt", ".git")
DOTTED_NAMES = ("builders", "releasers", "repeated")
CODE_LISTS = ("select", "extend-select", "ignore")
TARGET_KEYS = ("tensorflow", "backend")
PATH_KEYS = ("baseline", "exclude", "per-file-ignores", "source-roots")
KEYS = (*DOTTED_NAMES, *CODE_LISTS, *TARGET_KEYS, *PATH_KEYS)
TABLE = "keras-leaks"
ANY_SPELLING = r"keras[-_ ]?leaks"


class SettingsError(Exception):
    """A setting that cannot be used. The message names the file and the key."""


class Settings(NamedTuple):
    builders: tuple[str, ...] = ()
    releasers: tuple[str, ...] = ()
    repeated: tuple[str, ...] = ()
    tensorflow: Version | None = None
    backend: Backend | None = None
    source_roots: tuple[str, ...] = ()  # Absolute folders that imports are also resolved against.
    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    per_file_ignores: tuple[tuple[str, tuple[str, ...]], ...] = ()  # Patterns, with their codes.
    baseline: Path | None = None  # Absolute.
    folder: Path = Path()  # That of the pyproject.toml, which the patterns are relative to.

    @property
    def for_analysis(self) -> Settings:
        """These settings, less those that only choose what is checked and shown."""
        return self._replace(
            select=None, extend_select=(), ignore=(), exclude=(), per_file_ignores=(), baseline=None
        )


class ProjectRoots(dict[str, str]):
    """For each absolute folder, the nearest one from there upwards that has a project marker."""

    def __missing__(self, folder: str) -> str:
        if any(os.path.exists(os.path.join(folder, marker)) for marker in ROOT_MARKERS):
            self[folder] = folder
        else:
            parent = os.path.dirname(folder)
            self[folder] = os.getcwd() if parent == folder else self[parent]
        return self[folder]


def parse_source_roots(folders: Iterable[str], base: Path) -> tuple[str, ...]:
    """Return the absolute folders. Each must exist, since a mistyped one would hide findings."""
    roots = tuple(os.path.abspath(base / folder) for folder in folders)
    for root in roots:
        if not os.path.isdir(root):
            raise ValueError(f"{root} is not a folder")
    return roots


def parse_toml(text: str) -> dict[str, Any]:
    if sys.version_info >= (3, 11):  # Imported late, since most runs need no TOML parser.
        import tomllib
    else:
        import tomli as tomllib
    document: dict[str, Any] = tomllib.loads(text)
    return document


def read_pyproject(root: Path, mentioning: str) -> dict[str, Any]:
    """Return a folder's pyproject.toml, or nothing if its text does not match `mentioning`."""
    file = root / "pyproject.toml"
    try:
        text = file.read_bytes().decode("utf-8-sig")
        if "\0" in text:
            raise UnicodeError("it holds null bytes, as UTF-16 does")
        return parse_toml(text) if re.search(mentioning, text, re.IGNORECASE) else {}
    except FileNotFoundError:
        return {}
    except UnicodeError as error:
        raise SettingsError(f"{file}: cannot be read: {error}; save it as UTF-8") from error
    except (OSError, ValueError) as error:
        raise SettingsError(f"{file}: cannot be read: {error}") from error


def load_settings(folder: Path) -> Settings:
    """Return the nearest table, from an absolute folder up to the root of its repository."""
    while (settings := own_settings(folder)) is None and not is_top(folder):
        folder = folder.parent
    return settings or Settings()


def is_top(folder: Path) -> bool:
    """Whether the search for settings ends here, at the root of a repository or of the disk."""
    return folder == folder.parent or os.path.exists(folder / ".git")


def own_settings(folder: Path) -> Settings | None:
    """Return the table in this very folder's pyproject.toml, or None if there is none."""
    file = folder / "pyproject.toml"
    # A folder that cannot be entered is reported by whoever lists it.
    document = read_pyproject(folder, ANY_SPELLING) if os.path.isfile(file) else {}
    if misspelt := _misspelt_table(document):
        raise SettingsError(f"{file}: [{misspelt}] would be ignored; write [tool.{TABLE}]")
    tools = document.get("tool", {})
    table = tools.get(TABLE) if isinstance(tools, dict) else tools
    if table is None:
        return None
    where = f"{file}: [tool.{TABLE}]"
    if not isinstance(table, dict):
        raise SettingsError(f"{where} must be a table")
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in KEYS:
            known = ", ".join(KEYS)
            raise SettingsError(f"{where} has an unknown key {key!r}; the keys are {known}")
        try:
            values[key.replace("-", "_")] = _checked(key, value, folder)
        except ValueError as error:
            raise SettingsError(f"{where} {key}: {error}") from error
    return Settings(**values, folder=folder)


def _misspelt_table(document: dict[str, Any]) -> str | None:
    tables = {"": document, "tool.": document.get("tool"), "tools.": document.get("tools")}
    for prefix, table in tables.items():
        for name in table if isinstance(table, dict) else ():
            is_ours = re.fullmatch(f"(flake8[-_])?{ANY_SPELLING}", name, re.IGNORECASE)
            if is_ours and prefix + name != f"tool.{TABLE}":
                return f"{prefix}{name}"
    return None


def _checked(key: str, value: object, folder: Path) -> object:
    if key == "backend":
        return parse_backend(value)
    if key == "baseline":
        if not isinstance(value, str) or not value:
            raise ValueError(f'expected a file such as "keras-leaks-baseline.json", not {value!r}')
        return Path(os.path.abspath(folder / value))
    if key == "tensorflow":
        if not isinstance(value, str):  # As a number, 2.20 would be read as 2.2.
            raise ValueError(f'expected a version in quotes, such as "2.15", not {value!r}')
        return parse_version(value)
    if key == "per-file-ignores":
        # Without its quotes, TOML reads the pattern train.py as a table in a table.
        if not isinstance(value, dict) or any(isinstance(each, dict) for each in value.values()):
            raise ValueError(f'expected lines such as "tests/*.py" = ["KLK1"], not {value!r}')
        return tuple(
            (pattern, _checked("ignore", codes, folder)) for pattern, codes in value.items()
        )
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ValueError(f"expected a list of strings, not {value!r}")
    for item in value:
        if key in DOTTED_NAMES and not all(part.isidentifier() for part in item.split(".")):
            raise ValueError(f'expected a dotted name such as "models.build", not {item!r}')
        if key in CODE_LISTS and not re.fullmatch(r"KLK\d{0,3}", item):
            raise ValueError(f'expected a code or a prefix such as "KLK1", not {item!r}')
    return parse_source_roots(value, folder) if key == "source-roots" else tuple(value)
