"""What libraries' names mean. The gate, the prefilter and the interpreter all ask here.

The facts are in packages/, one file for each package. A file is read when it is first needed.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Collection, Iterable, Sequence
from fnmatch import filter as matching
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path

from flake8_keras_leaks.knowledge import bundle
from flake8_keras_leaks.knowledge.schema import (
    MAKES_A_MODEL,
    NOTHING,
    Meaning,
    NamePatterns,
    Package,
    Row,
    package_from,
    row_from,
)

FOLDER = Path(__file__).with_name("packages")
STANDARD_LIBRARY = "python"  # One file has all of its modules.


class Knowledge:
    """The packages' rows, and before them the rows that a project's settings add."""

    def __init__(
        self,
        builders: Sequence[str] = (),
        releasers: Sequence[str] = (),
        repeated: Sequence[str] = (),
    ) -> None:
        settings = {"build": builders, "release": releasers, "handler": repeated}
        self.own_rows = [_own_row(each, name) for each in settings for name in settings[each]]
        self.call = cache(self._call)

    def configured(self, dotted: str) -> Row | None:
        """Return the row that the settings have for a name, which may be the project's own."""
        plain = dotted.replace("()", "")
        return next((row for row in self.own_rows if row.matches(plain)), None)

    def _call(self, dotted: str) -> Row | None:
        row = self.configured(dotted)
        # What a configured decorator factory gives is a decorator too. A builder's model is not.
        if row and (row.meaning is Meaning.HANDLER or not dotted.endswith("()")):
            return row
        return call(dotted)


def _own_row(meaning: str, dotted: str) -> Row:
    module, _, name = dotted.rpartition(".")
    # A package may offer a function that one of its modules defines.
    owners = [module, f"*.{module}", f"{module}.*", f"*.{module}.*"] if module else ["*"]
    return row_from({"meaning": meaning, "in": owners, "names": [name], "title": "call"})


def package(dotted: str) -> Package | None:
    """Return the package that a dotted name is from, if it is known."""
    name = dotted.partition(".")[0]
    if name in sys.stdlib_module_names:
        return _read(STANDARD_LIBRARY)
    return _read(name) if name in package_names() else None


def makes_models(module: str) -> bool:
    """Whether a file that imports this library module can leak."""
    name = module.partition(".")[0]
    if name not in package_names():
        return False
    usual = canonical(name).partition(".")[0]  # The package may be another name for one.
    return _read(name).makes_models or _read(usual).makes_models


@cache
def package_names() -> frozenset[str]:
    return frozenset(name.removesuffix(".toml") for name in os.listdir(FOLDER)) - {STANDARD_LIBRARY}


@cache
def canonical(dotted: str) -> str:
    """Return the usual spelling of a name, such as "keras.Model" for "tensorflow.keras.Model"."""
    known = package(dotted)
    for alias, usual in known.aliases if known else ():
        if f"{dotted}.".startswith(f"{alias}."):
            return canonical(usual + dotted.removeprefix(alias))
    return dotted


@cache
def call(dotted: str) -> Row | None:
    """Return the row that says what calling a library's name does."""
    return _first_row(dotted, "calls")


@cache
def base(dotted: str) -> Row | None:
    """Return the row with the methods that a framework calls in subclasses of a class."""
    return _first_row(dotted, "bases")


def thread_base(bases: Iterable[str]) -> Row | None:
    """Return the row of the base, if there is one, whose `start` calls `run` in a new thread."""
    rows = map(base, bases)
    return next((row for row in rows if row and row.meaning is Meaning.THREAD), None)


def meaning(dotted: str) -> Meaning:
    row = call(dotted)
    return row.meaning if row else NOTHING


@cache
def method_rows(name: str) -> list[Row]:
    return [row for row in _rows_by_name("methods") if name in row.names]


@cache
def method_means(name: str, meanings: Meaning) -> bool:
    """Whether a method may do any of these, on an object that the project does not define."""
    return any(row.meaning & meanings and not row.with_keywords for row in method_rows(name))


def is_only_in_keras(method: str, keywords: Collection[str]) -> bool:
    """Whether a call of a method with these keywords shows its object to be a Keras model."""
    rows = (row for row in method_rows(method) if row.meaning is Meaning.ONLY_KERAS)
    return any(not row.with_keywords or {*keywords} & {*row.with_keywords} for row in rows)


@cache
def attribute(name: str) -> Meaning:
    return _union(row for row in _rows_by_name("attributes") if name in row.names)


def mentioned(spellings: Collection[str], related: Collection[str]) -> Meaning:
    """Return what dotted names, spelled as a program spells them, say about that program.

    Only those that are `related` may be Keras's or TensorFlow's.
    """
    return _union(
        row
        for known in _packages_with("mentions")
        for row in known.mentions
        for names in [related if known.is_keras else spellings]
        if not row.names.plain.isdisjoint(names)
        or any(matching(names, pattern) for pattern in row.names.wildcards)
    )


def is_unrelated(module: str) -> bool:
    """Whether a module is from a known package that has nothing of Keras's."""
    return package(module) is not None and not makes_models(module)


def convention(
    name: str, parameters: Sequence[str], words: Collection[str], packages: Collection[str]
) -> Row | None:
    """Return the row that knows a function for a framework's callback, by its look alone."""
    for row in _rows_by_name("functions"):
        if (
            name.lower() in row.names
            and len(parameters) >= len(row.parameters)
            and all(map(fnmatchcase, parameters, row.parameters))
            and (not row.imports or row.imports in packages)
            and (not row.uses or matching(words, row.uses))
        ):
            return row
    return None


def rerun_row(packages: Iterable[str]) -> Row | None:
    """Return the row of the first of these packages that reruns the scripts that import it."""
    return next(
        (row for name in packages if (known := package(name)) for row in known.reruns), None
    )


def distributions(role: str) -> list[str]:
    """Return the names in one list of tensorflow.toml's table `distributions`."""
    return dict(_read("tensorflow").distributions)[role]


def is_harmless(dotted: str) -> bool:
    return (known := package(dotted)) is not None and known.harmless


def is_keras(dotted: str) -> bool:
    return (known := package(dotted)) is not None and known.is_keras


@cache
def has_members(dotted: str) -> bool:
    """Whether a name may be a module that has, or leads to, a name with a row."""
    dotted = canonical(dotted)
    known = package(dotted)
    return known is not None and any(
        f"{owner}.".startswith(f"{dotted}.")
        or (row.meaning & MAKES_A_MODEL and dotted in row.owners and not call(dotted))
        for row in known.calls
        for owner in (*row.owners.plain, *row.owners.wildcards)
    )


@cache
def on_a_result(package_name: str, name: str) -> Meaning:
    """Return all that a method may mean on something that one of a package's functions gave."""
    rows = known.calls if (known := package(package_name)) else ()
    return _union(row for row in rows if row.owners.has_calls and name in row.names)


def is_star_exported(module: str, name: str) -> bool:
    """Whether `from module import *` is known to bind a name. A catch-all row does not tell."""
    dotted = canonical(f"{module}.{name}")
    known = package(dotted)
    if known and any(dotted in row.owners.plain for row in known.calls):
        return True
    row = call(dotted)
    if row is None:
        return False
    specific = [each for each in row.names.wildcards if each[0].isalpha()]
    return name in row.names.plain or name in NamePatterns(specific)


def _first_row(dotted: str, table: str) -> Row | None:
    dotted = canonical(dotted)
    rows: Sequence[Row] = getattr(package(dotted), table, ())
    return next((row for row in rows if row.matches(dotted)), None)


def _union(rows: Iterable[Row]) -> Meaning:
    found = NOTHING
    for row in rows:
        found |= row.meaning
    return found


@cache
def _rows_by_name(table: str) -> list[Row]:
    return [row for known in _packages_with(table) for row in getattr(known, table)]


@cache
def _packages_with(table: str) -> list[Package]:
    """Return the few packages that have one of the tables which apply whatever a file imports."""
    names = sorted([*package_names(), STANDARD_LIBRARY])
    return [_read(name) for name in names if f"[[{table}]]".encode() in _saved(name)]


@cache
def _saved(name: str) -> bytes:
    with open(os.path.join(FOLDER, f"{name}.toml"), "rb", buffering=0) as file:
        return file.readall()


@cache
def _read(name: str) -> Package:
    return package_from(bundle.parsed(_saved(name)))
