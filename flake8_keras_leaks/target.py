"""The TensorFlow version that a project runs on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .settings import SettingsError, Version, read_pyproject

NEWEST_MEASURED: Version = (2, 22)
FIRST_WITH_KERAS_3: Version = (2, 16)
FIRST_TO_FREE_TRAINING: Version = (2, 22)  # On which clear_session() frees what fit has traced.
RELEASES = [(1, minor) for minor in range(16)] + [(2, m) for m in range(NEWEST_MEASURED[1] + 1)]
DISTRIBUTION = re.compile(r"tensorflow([-_.](cpu|gpu|macos|intel|aarch64|rocm))?", re.IGNORECASE)


def declared_version(root: Path) -> Version:
    """The newest release that the project's requirements allow, which is what pip installs."""
    for lines in (_pyproject_requirements(root), _file_requirements(root / "requirements.txt", [])):
        versions = [version for line in lines if (version := _newest_allowed(line))]
        if versions:
            return max(versions)
    return NEWEST_MEASURED


def _newest_allowed(line: str) -> Version | None:
    if not DISTRIBUTION.match(line):
        return None
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        return None
    if not DISTRIBUTION.fullmatch(requirement.name) or not requirement.specifier:
        return None
    named = [clause.version.removesuffix(".*") for clause in requirement.specifier]
    releases = [f"{major}.{minor}.{patch}" for major, minor in RELEASES for patch in (0, 99)]
    allowed = [
        (int(match[1]), int(match[2]))
        for version in (*named, *releases)
        if (match := re.match(r"(\d+)\.(\d+)", version))
        and requirement.specifier.contains(version, prereleases=True)
    ]
    return max(allowed, default=None)


def _file_requirements(file: Path, including: list[Path]) -> Iterator[str]:
    try:
        data = file.read_bytes()
    except OSError:
        return
    # Names and versions are ASCII. Dropping the other bytes reads any encoding that pip
    # accepts, such as the UTF-16 that `pip freeze >` writes in PowerShell.
    text = data.decode("ascii", errors="ignore").replace("\0", "")
    for line in re.sub(r"\\\r?\n", " ", text).splitlines():
        line = re.split(r"(?:^|\s)#|\s--hash", line)[0].strip()
        if included := re.fullmatch(r"(?:-[rc]|--requirement|--constraint)[\s=]*(.+)", line):
            other = (file.parent / included[1]).resolve()
            if other not in including:
                yield from _file_requirements(other, [*including, other])
        else:
            yield line


def _pyproject_requirements(root: Path) -> Iterator[str]:
    try:
        document = read_pyproject(root, "tensorflow")
    except SettingsError:  # Such as a template's. It has no settings of ours, or that was raised.
        return
    yield from _strings(_table(document, "project").get("dependencies"))
    yield from _strings(_table(document, "project", "optional-dependencies"))
    yield from _strings(_table(document, "dependency-groups"))
    for name, wanted in _table(document, "tool", "poetry", "dependencies").items():
        for option in wanted if isinstance(wanted, list) else [wanted]:
            constraint = option.get("version") if isinstance(option, dict) else option
            if isinstance(constraint, str):
                yield name + _from_poetry(constraint.strip())


def _from_poetry(constraint: str) -> str:
    if match := re.fullmatch(r"\^\s*(\d+)\S*", constraint):
        return f"=={match[1]}.*"
    if match := re.fullmatch(r"~\s*(\d+(\.\d+)?)\S*", constraint):
        return f"=={match[1]}.*"
    return f"=={constraint}" if constraint[:1].isdigit() else constraint


def _table(document: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value.strip()
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
