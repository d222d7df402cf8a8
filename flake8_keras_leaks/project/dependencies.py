"""Reads the requirements that a project declares. There is one reader for each kind of file.

A reader gives lines as pip would take them. These files belong to other tools, so what cannot be
read is passed over and is no error.
"""

from __future__ import annotations

import ast
import configparser
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from flake8_keras_leaks.project.settings import parse_toml

if TYPE_CHECKING:
    from packaging.requirements import Requirement

TENSORFLOW = re.compile(r"(intel-)?tensorflow(-(cpu|gpu|macos|intel|aarch64|cpu-aws|rocm))?")
OTHERS = ("keras", "tf-keras", "jax", "torch")
MAY_MATTER = re.compile(r"(intel.)?tensorflow|(tf.)?keras|jax|torch", re.IGNORECASE)
INSTALL = re.compile(r"\b(pip[\d.]*|conda|mamba)\b['\", ]+(?:-\S+ )*install\b([^\n;&|#]*)")
NOTEBOOK_COMMAND = re.compile(r"\s*([!%]|get_ipython\(\)|pip[\d.]* |conda )")


class Declaration(NamedTuple):
    """What one file asks for. Each build of TensorFlow has the name "tensorflow" here."""

    path: Path
    requirements: list[Requirement]


def in_folder(folder: Path) -> list[Declaration]:
    """The folder's declarations, with the most trusted first."""
    names = sorted(_listed(folder), key=lambda name: (len(name), name))
    if "requirements" in names:
        names += [f"requirements/{name}" for name in sorted(_listed(folder / "requirements"))]
    found: dict[Path, Declaration] = {}
    for patterns, reader in READERS:
        files = [folder / n for p in patterns.split() for n in names if fnmatch(n.lower(), p)]
        for file in files:
            with suppress(OSError, ValueError, SyntaxError, RecursionError, configparser.Error):
                if file not in found and file.is_file():
                    lines = list(reader(text_of(file)))
                    found[file] = _declaration(file, lines)
                    files += [Path(os.path.realpath(file.parent / n)) for n in _included(lines)]
    return list(found.values())


def in_notebook(path: Path, text: str) -> Declaration:
    """What a notebook, or a script that was exported from one, installs for itself."""
    lines = _joined(text).split("\n") if "install" in text else []
    commands = "\n".join(filter(NOTEBOOK_COMMAND.match, lines))
    chosen = re.findall(r"(?m)^%tensorflow_version +1", text)  # Colab's way to TensorFlow 1.
    return _declaration(path, [*_installed_by(commands), *("tensorflow<2" for _ in chosen)])


def _declaration(path: Path, lines: Iterable[str]) -> Declaration:
    requirements = []
    for line in filter(MAY_MATTER.match, lines):
        # They are slow to import, and half of all projects declare no version.
        from packaging.requirements import InvalidRequirement, Requirement
        from packaging.utils import canonicalize_name

        with suppress(InvalidRequirement):
            requirement = Requirement(line)
            name = canonicalize_name(requirement.name)
            requirement.name = "tensorflow" if TENSORFLOW.fullmatch(name) else name
            if requirement.name in ("tensorflow", *OTHERS):
                requirements.append(requirement)
    return Declaration(path, requirements)


def _listed(folder: Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def text_of(file: Path) -> str:
    # Names and versions are ASCII. Dropping the other bytes reads any encoding that pip
    # accepts, such as the UTF-16 that `pip freeze >` writes in PowerShell.
    text = file.read_bytes().decode("ascii", errors="ignore").replace("\0", "")
    return text.replace("\r\n", "\n")


def _joined(text: str) -> str:
    return re.sub(r"\\\r?\n", " ", text)


def _included(lines: Iterable[str]) -> Iterator[str]:
    for line in lines:
        if included := re.fullmatch(r"(?:-[rc]|--requirement|--constraint)[\s=]*(.+)", line):
            yield included[1]


def requirements_file(text: str) -> Iterator[str]:
    for line in _joined(text).splitlines():
        yield re.split(r"(?:^|\s)#|\s--hash", line)[0].strip()


def _toml_lock(text: str) -> Iterator[str]:
    """A lock can have a megabyte, which takes a TOML parser far too long."""
    for name, version in re.findall(r'(?m)^name = "(.+)"\nversion = "(.+)"', text):
        yield f"{name}=={version}"


def _pipfile_lock(text: str) -> Iterator[str]:
    document = json.loads(text)
    for group in ("default", "develop"):
        yield from from_table(table(document, group))


def _pipfile(text: str) -> Iterator[str]:
    document = parse_toml(text)
    for group in ("packages", "dev-packages"):
        yield from from_table(table(document, group))


def _pyproject(text: str) -> Iterator[str]:
    if not MAY_MATTER.search(text):
        return
    document = parse_toml(text)
    yield from strings(table(document, "project").get("dependencies"))
    yield from strings(table(document, "project", "optional-dependencies"))
    yield from strings(table(document, "dependency-groups"))
    yield from strings(table(document, "tool", "uv").get("constraint-dependencies"))
    poetry = table(document, "tool", "poetry")
    for group in (poetry, *table(poetry, "group").values()):
        yield from from_table(table(group, "dependencies"))
    yield from from_table(table(poetry, "dev-dependencies"))


def from_table(packages: dict[str, Any]) -> Iterator[str]:
    """Poetry's and Pipenv's `name = "constraint"` or `name = {version = "constraint"}`."""
    for name, wanted in packages.items():
        for option in wanted if isinstance(wanted, list) else [wanted]:
            constraint = option.get("version", "") if isinstance(option, dict) else option
            for alternative in re.split(r"\|+", str(constraint)):
                clauses = re.findall(r"([<>=!~^]*)\s*(\d[\w.*+]*)", alternative)
                yield name + ",".join(_poetry_clause(*clause) for clause in clauses)


def _poetry_clause(operator: str, version: str) -> str:
    if operator in ("^", "~"):
        fixed = version.split(".")[: 1 if operator == "^" else 2]
        return f">={version.removesuffix('.*')},=={'.'.join(fixed)}.*"
    return f"=={version}" if operator in ("", "=") else operator + version


def _setup_py(text: str) -> Iterator[str]:
    """Any string counts, since the list is often made before the call of `setup`."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from map(str.strip, node.value.splitlines())


def _setup_cfg(text: str) -> Iterator[str]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    values = [parser.get("options", "install_requires", fallback="")]
    if parser.has_section("options.extras_require"):
        values += parser["options.extras_require"].values()
    return requirements_file("\n".join(values))


def conda_environment(text: str) -> Iterator[str]:
    items = re.findall(r"(?m)^\s*-\s+([^#\n]+)", text)
    return (_from_conda(item.strip().strip("\"'")) for item in items)


def _from_conda(item: str) -> str:
    """Conda's `channel::name=2.10=build` allows every 2.10."""
    item = item.rpartition("::")[2].replace("pytorch", "torch")
    match = re.fullmatch(r"([\w.-]+)(?:\s*==?\s*|\s+)(\d+(?:\.\d+)*)(?:\.?\*)?(?:[= ]\S+)?", item)
    return f"{match[1]}=={match[2]}.*" if match else item


def _dockerfile(text: str) -> Iterator[str]:
    text = re.sub(r"(?m)^\s*#.*", "", _joined(text))
    defaults = dict(re.findall(r"(?mi)^\s*(?:ARG|ENV)\s+(\w+)=[\"']?([^\s\"']+)", text))
    text = re.sub(r"\$\{?(\w+)\}?", lambda match: defaults.get(match[1], ""), text)
    installs = list(_installed_by(text))
    yield from installs
    if not any(re.match(r"tensorflow(-[cg]pu)?==", each) for each in installs):
        for tag in re.findall(r"(?mi)^\s*FROM\s.*\btensorflow/tensorflow(:\d+\.\d+)?", text):
            yield f"tensorflow=={tag[1:]}.*" if tag else "tensorflow"


def _installed_by(commands: str) -> Iterator[str]:
    for installer, arguments in INSTALL.findall(commands):
        for word in re.sub(r"\s*([<>=!~]=|[<>])\s*(?=\d)", r"\1", arguments).split():
            word = word.strip("\"'\\),")
            yield word if installer.startswith("pip") else _from_conda(word)


def table(document: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value.strip()
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from strings(item)


# Patterns for names in lower case. Where two files contradict each other, the earlier one counts.
READERS: list[tuple[str, Callable[[str], Iterable[str]]]] = [
    ("uv.lock poetry.lock pdm.lock pylock.toml", _toml_lock),
    ("pipfile.lock", _pipfile_lock),
    ("requirements.txt constraints.txt", requirements_file),
    ("pyproject.toml", _pyproject),
    ("pipfile", _pipfile),
    ("setup.cfg", _setup_cfg),
    ("setup.py", _setup_py),
    ("env*.yml env*.yaml conda*.yml conda*.yaml *env.yml *environment.yml", conda_environment),
    ("*requirements*.txt *constraints*.txt *requirements*.in", requirements_file),
    ("dockerfile dockerfile.* *.dockerfile containerfile", _dockerfile),
]
