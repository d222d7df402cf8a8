"""Reads the requirements that a project declares. There is one reader for each kind of file.

A reader gives lines as pip would take them, and `NAME=value` for a variable that the file sets.
These files belong to other tools, so what cannot be read is passed over and is no error.
"""

from __future__ import annotations

import ast
import configparser
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.documents.text import ascii_text
from flake8_keras_leaks.project.settings import parse_toml

VARIABLE = re.compile(r"""\b(KERAS_BACKEND|TF_USE_LEGACY_KERAS)\b["']?\s*[=: ]\s*["']?(\w+)""")
# A wheel's or a conda package's file, as lock files and exports give it.
PACKAGE_FILE = re.compile(r"/([A-Za-z][\w-]*?)-(\d+\.\d[\w.]*)-[^/\s]*\.(?:whl|conda|tar\.bz2)\b")
SCRIPT_HEADER = re.compile(r"(?m)^# /// script *\n((?:#.*\n)+?)# /// *$")  # PEP 723.
OPTIONAL = "extra == 'optional'"  # The marker that stands for any extra, group or feature.
UNREADABLE = (OSError, ValueError, SyntaxError, RecursionError, configparser.Error)
INSTALL = re.compile(r"\b(pip[\d.]*|conda|mamba)\b['\", ]+(?:-\S+ )*install\b([^\n;&|#]*)")
NOTEBOOK_COMMAND = re.compile(r"\s*([!%]|get_ipython\(\)|pip[\d.]* |conda )")


def notebook_commands(text: str) -> Iterator[str]:
    lines = _joined(text).split("\n") if "install" in text else []
    yield from _installed_by("\n".join(filter(NOTEBOOK_COMMAND.match, lines)))
    if re.search(r"(?m)^%tensorflow_version +1", text):  # Colab's way to TensorFlow 1.
        yield "tensorflow<2"


def script_header(text: str) -> Iterator[str]:
    if header := SCRIPT_HEADER.search(text):
        with suppress(*UNREADABLE):
            yield from strings(parse_toml(re.sub(r"(?m)^# ?", "", header[1])).get("dependencies"))


def _optional(lines: Iterable[str]) -> Iterator[str]:
    return (f"{line.partition(';')[0]}; {OPTIONAL}" for line in lines)


def _variables_in(text: str) -> Iterator[str]:
    return (f"{name}={value}" for name, value in VARIABLE.findall(text))


def text_of(file: Path) -> str:
    return ascii_text(file.read_bytes())


def _joined(text: str) -> str:
    return re.sub(r"\\\r?\n", " ", text)


def requirements_file(text: str) -> Iterator[str]:
    for line in _joined(text).splitlines():
        line = re.split(r"(?:^|\s)#|\s--hash", line)[0].strip()
        # `conda list --export` writes `name=version=build`, often to requirements.txt.
        yield _from_conda(line) if re.match(r"[\w.-]+=\d", line) else line


def _package_files(text: str) -> Iterator[str]:
    return (match[0] for match in PACKAGE_FILE.finditer(text))


def _toml_lock(text: str) -> Iterator[str]:
    """Yield a lock's pins. It can have a megabyte, which takes a TOML parser far too long."""
    for name, version in re.findall(r'(?m)^name = "(.+)"\nversion = "(.+)"', text):
        yield f"{name}=={version}"


def _pipfile_lock(text: str) -> Iterator[str]:
    document = json.loads(text)
    for group in ("default", "develop"):
        yield from from_table(table(document, group))


def _pipfile(text: str) -> Iterator[str]:
    document = parse_toml(text)
    yield from from_table(table(document, "packages"))
    yield from _optional(from_table(table(document, "dev-packages")))


def _pyproject(text: str) -> Iterator[str]:
    document = parse_toml(text)
    yield from strings(table(document, "project").get("dependencies"))
    yield from _optional(strings(table(document, "project", "optional-dependencies")))
    yield from _optional(strings(table(document, "dependency-groups")))
    yield from strings(table(document, "tool", "uv").get("constraint-dependencies"))
    poetry = table(document, "tool", "poetry")
    yield from from_table(table(poetry, "dependencies"))
    for group in table(poetry, "group").values():
        yield from _optional(from_table(table(group, "dependencies")))
    yield from _optional(from_table(table(poetry, "dev-dependencies")))
    yield from _pixi_tables(table(document, "tool", "pixi"))


def _pixi(text: str) -> Iterator[str]:
    return _pixi_tables(parse_toml(text))


def _pixi_tables(manifest: dict[str, Any]) -> Iterator[str]:
    for key in ("dependencies", "pypi-dependencies"):
        yield from from_table(table(manifest, key))
    for name, value in table(manifest, "activation", "env").items():
        yield f"{name}={value}"
    for key in ("feature", "target"):  # Each platform's table is an alternative, as a feature is.
        for name in table(manifest, key):
            yield from _optional(_pixi_tables(table(manifest, key, name)))


def from_table(packages: dict[str, Any]) -> Iterator[str]:
    """Yield the requirements in a table of Poetry's, Pipenv's or pixi's."""
    for name, wanted in packages.items():
        for option in wanted if isinstance(wanted, list) else [wanted]:
            constraint = option.get("version", "") if isinstance(option, dict) else option
            for alternative in re.split(r"\|+", str(constraint)):
                clauses = re.findall(r"([<>=!~^]*)\s*(\d[\w.*+]*)", alternative)
                line = name + ",".join(_poetry_clause(*clause) for clause in clauses)
                is_extra = isinstance(option, dict) and option.get("optional")
                yield from _optional([line]) if is_extra else [line]


def _poetry_clause(operator: str, version: str) -> str:
    if operator in ("^", "~"):
        fixed = version.split(".")[: 1 if operator == "^" else 2]
        return f">={version.removesuffix('.*')},=={'.'.join(fixed)}.*"
    return f"=={version}" if operator in ("", "=") else operator + version


def _setup_py(text: str) -> Iterator[str]:
    """Yield every string of a setup.py, since the list is often made before `setup` is called."""
    pending: list[tuple[ast.AST, bool]] = [(ast.parse(text), False)]
    for node, is_extra in pending:
        match node:
            case ast.Constant(str(value)):
                lines = map(str.strip, value.splitlines())
                yield from _optional(lines) if is_extra else lines
            case ast.keyword(str(name)) | ast.Assign(
                [ast.Name(name) | ast.Subscript(ast.Name(name))]
            ):
                is_extra = is_extra or "extra" in name.lower()
        pending += [(child, is_extra) for child in ast.iter_child_nodes(node)]


def _setup_cfg(text: str) -> Iterator[str]:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(text)
    yield from requirements_file(parser.get("options", "install_requires", fallback=""))
    if parser.has_section("options.extras_require"):
        yield from _optional(
            requirements_file("\n".join(parser["options.extras_require"].values()))
        )


def conda_environment(text: str) -> Iterator[str]:
    """Yield the requirements of a conda export, which is known by its list of dependencies."""
    if re.search(r"(?m)^dependencies:", text):
        items = re.findall(r"(?m)^\s*-\s+([^#\n]+)", text)
        yield from (_from_conda(item.strip().strip("\"'")) for item in items)
        yield from _variables_in(re.sub(r"#.*", "", text))


def _from_conda(item: str) -> str:
    """Return a conda requirement in pip's form. `channel::name=2.10=build` allows every 2.10."""
    item = item.rpartition("::")[2]
    match = re.fullmatch(r"([\w.-]+)(?:\s*==?\s*|\s+)(\d+(?:\.\d+)*)(?:\.?\*)?(?:[= ]\S+)?", item)
    return f"{match[1]}=={match[2]}.*" if match else item


def _dockerfile(text: str) -> Iterator[str]:
    text = re.sub(r"(?m)^\s*#.*", "", _joined(text))
    defaults = dict(re.findall(r"(?mi)^\s*(?:ARG|ENV)\s+(\w+)=[\"']?([^\s\"']+)", text))
    text = re.sub(r"\$\{?(\w+)\}?", lambda match: defaults.get(match[1], ""), text)
    yield from _variables_in("\n".join(re.findall(r"(?mi)^\s*ENV\s.*", text)))
    installs = list(_installed_by(text))
    yield from installs
    pins = tuple(f"{build}==" for build in knowledge.distributions("builds"))
    if not any(each.startswith(pins) for each in installs):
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
    ("uv.lock poetry.lock pdm.lock pylock.toml pylock.*.toml", _toml_lock),
    ("pixi.lock *conda-lock.yml conda-*.lock", _package_files),
    ("pipfile.lock", _pipfile_lock),
    ("requirements.txt constraints.txt", requirements_file),
    ("pyproject.toml", _pyproject),
    ("pixi.toml", _pixi),
    ("pipfile", _pipfile),
    ("setup.cfg", _setup_cfg),
    ("setup.py", _setup_py),
    ("env*.yml env*.yaml *.yml *.yaml", conda_environment),
    ("*requirements*.txt *constraints*.txt *requirements*.in", requirements_file),
    ("conda*.txt env*.txt explicit*.txt package*.txt spec*.txt", requirements_file),
    ("dockerfile dockerfile.* *.dockerfile containerfile", _dockerfile),
]
