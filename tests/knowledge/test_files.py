"""Every package's file is valid, has a test project and is listed in the docs."""

import json
import re

import pytest

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.knowledge import bundle
from flake8_keras_leaks.knowledge.schema import REPEATS_A_FUNCTION, Meaning, row_from
from tests.rules.snippets import SNIPPETS, lint
from tests.runtime import package_proof
from tools import list_knowledge

FILES = {name: knowledge.package(name) for name in sorted(knowledge.package_names())}
FILES[knowledge.STANDARD_LIBRARY] = knowledge.package("builtins")
TABLES = ("calls", "bases", "reruns", "methods", "attributes", "functions", "mentions")
TESTED = {
    name
    for snippet in SNIPPETS
    for text in snippet.files.values()
    for name in re.findall(r"(?m)^\s*(?:from|import) (\w+)", text)
} | {snippet.name.partition(": ")[2] for snippet in SNIPPETS}
ABOUT_PYTHON = (
    Meaning.IDENTITY | Meaning.SAME_ITEMS | Meaning.PROGRESS_BAR | Meaning.RANGE | Meaning.ARRAY
)
HAS_A_TITLE = (REPEATS_A_FUNCTION | Meaning.SEARCH) & ~Meaning.THREAD
NO_METHODS = Meaning.THREAD | Meaning.ONCE
# These have no release to name, and other tests than the projects.
OUR_OWN = ("python", "flake8_keras_leaks")

each_file = pytest.mark.parametrize("name", FILES)


def rows_of(package):
    return [row for table in TABLES for row in getattr(package, table)]


@each_file
def test_rows_are_complete_and_about_their_own_package(name):
    package = FILES[name]
    assert package.harmless or package.callbacks or package.aliases or rows_of(package)
    for row in (*package.calls, *package.bases):
        owners = [*row.owners.plain, *row.owners.wildcards]
        assert owners
        assert all(knowledge.package(owner) is package for owner in owners)
    for row in (*package.calls, *package.bases, *package.functions):
        assert bool(row.title) == bool(row.meaning & HAS_A_TITLE)
    for row in package.bases:
        assert row.methods.plain or row.methods.wildcards or row.meaning & NO_METHODS
    for row in package.methods:
        assert not row.same_as or knowledge.call(row.same_as) or knowledge.call(f"{row.same_as}()")
    for alias, usual in package.aliases:
        assert knowledge.package(alias) is package
        assert knowledge.package(usual)


@each_file
def test_no_row_is_hidden_by_an_earlier_one(name):
    for row in FILES[name].calls:
        examples = [f"{owner}.{each}" for owner in row.owners.plain for each in row.names.plain]
        assert [each for each in examples if knowledge.call(each) is not row] == []


@each_file
def test_a_file_with_rows_has_a_project_and_names_its_release(name):
    package = FILES[name]
    if name not in OUR_OWN and (rows_of(package) or package.aliases):
        assert name in TESTED
        rows = [row for row in (*package.calls, *package.bases) if not row.meaning & ABOUT_PYTHON]
        assert package.checked or not rows or name == "numpy"


@pytest.mark.parametrize("name", [name for name in FILES if name != knowledge.STANDARD_LIBRARY])
def test_a_harmless_package_keeps_no_model_whatever_its_names_say(name, tmp_path):
    text = (
        f"import keras, {name}\nfor path in paths:\n"
        f"    {name}.unlisted.register(keras.models.load_model(path))\n"
    )
    codes = [finding.code for finding in lint(tmp_path, {"main.py": text})]
    assert codes == ["KLK103"] * FILES[name].harmless


@pytest.mark.parametrize(
    "row", [{"meaning": "builds", "names": []}, {"meaning": "build", "names": [], "name": "x"}]
)
def test_a_misspelt_row_is_refused(row):
    with pytest.raises((KeyError, TypeError), match=r"BUILDS|'name'"):
        row_from(row)


@pytest.mark.parametrize("form", package_proof.FORMS)
@pytest.mark.parametrize("package", package_proof.PROGRAMS)
def test_only_the_leaky_programs_of_the_runtime_proof_have_a_finding(package, form, tmp_path):
    """The proof is seldom run, so this keeps it in step with the linter."""
    findings = lint(tmp_path, {"main.py": package_proof.program(package, form)})
    assert len(findings) == (form == "leaky")


def test_the_docs_list_what_the_files_say():
    page = list_knowledge.PAGE.read_text(encoding="utf-8")
    assert page == list_knowledge.updated(page), "run python -m tools.list_knowledge"


def test_the_bundle_has_each_file_and_does_not_outlive_an_edit(monkeypatch):
    saved = {each.read_bytes() for each in knowledge.FOLDER.iterdir()}
    expected = {data: bundle.parsed(data) for data in saved}
    bundled = json.loads(bundle.text_for(knowledge.FOLDER))
    monkeypatch.setattr(bundle, "_bundled", lambda: bundled)
    monkeypatch.setattr(bundle, "_parse", lambda data: "parsed anew")
    assert {data: bundle.parsed(data) for data in saved} == expected
    assert {bundle.parsed(data.replace(b"=", b" ", 1)) for data in saved} == {"parsed anew"}
