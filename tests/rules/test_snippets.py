import ast

import pytest

from flake8_keras_leaks.analysis import pipeline
from flake8_keras_leaks.analysis.engine import Linter
from flake8_keras_leaks.rules import all_rules
from tests.rules.snippets import MARK, SNIPPETS, Snippet, lint, marks, write

each_snippet = pytest.mark.parametrize("snippet", SNIPPETS, ids=lambda snippet: snippet.name)


def findings_of(snippet, folder, **options):
    opt_in = ["KLK9"] if snippet.name.startswith("opt_in") else []
    return marks(folder, lint(folder, snippet.files, opt_in=opt_in, **options))


@each_snippet
def test_findings_are_the_marked_ones(snippet, tmp_path):
    assert findings_of(snippet, tmp_path) == snippet.expected


@each_snippet
def test_the_prefilter_changes_no_finding(snippet, tmp_path):
    assert findings_of(snippet, tmp_path, prefilter=False) == snippet.expected


def with_one_leak(snippet):
    """One suspect gets a whole file walked, which would hide that the prefilter misses another."""
    lines = snippet.files.get("main.py", "").splitlines()
    spans = [range(each.lineno - 1, each.end_lineno) for each in ast.parse("\n".join(lines)).body]
    leaks = [span for span in spans if any(MARK.search(lines[index]) for index in span)]
    for leak in leaks:
        others = {index for span in leaks if span != leak for index in span}
        main = "\n".join("" if index in others else line for index, line in enumerate(lines))
        yield Snippet(f"{snippet.name}, line {leak.start + 1}", snippet.files | {"main.py": main})


@pytest.mark.parametrize(
    "snippet",
    [one for each in SNIPPETS if each.name.startswith("prefilter") for one in with_one_leak(each)],
    ids=lambda snippet: snippet.name,
)
def test_the_prefilter_sees_each_leak_on_its_own(snippet, tmp_path):
    assert findings_of(snippet, tmp_path) == snippet.expected


def test_every_rule_has_a_snippet():
    marked = {code for snippet in SNIPPETS for _, _, code in snippet.expected}
    assert marked == {code for code, rule in all_rules().items() if rule.check}


@pytest.mark.parametrize(
    "test",
    [
        "@pytest.mark.parametrize('size', [1, 2])\ndef test_it(size):\n    convert(build())",
        "@pytest.fixture\ndef model(request):\n    return convert(build())",
        "def test_it():\n    convert(keras.Sequential([keras.layers.Dense(1)]))",
    ],
)
def test_a_plain_test_of_a_library_is_not_walked(tmp_path, monkeypatch, test):
    library = "import keras\ndef build():\n    return keras.Sequential()\n"
    library += "class Dense:\n    def __init__(self):\n        self.model = build()\n"
    library += "KINDS = {'dense': Dense}\ndef _make(name):\n    return KINDS[name]()\n"
    library += "def convert(model):\n    return [_make(each.name) for each in model.parts]\n"
    write(tmp_path, {"library.py": library})
    monkeypatch.setattr(pipeline, "_timelines", None)  # A walk would end in KLK001.
    source = f"import keras, pytest\nfrom library import build, convert\n{test}\n"
    assert Linter().check(source, tmp_path / "test_it.py") == []
