import pytest

from flake8_keras_leaks.analysis import shortcuts
from flake8_keras_leaks.rules import DEFAULT_RULES, OPT_IN_RULES
from flake8_keras_leaks.screening.prospects import Prospects

from .snippets import SNIPPETS, lint, marks

each_snippet = pytest.mark.parametrize("snippet", SNIPPETS, ids=lambda snippet: snippet.name)


def findings_of(snippet, folder):
    opt_in = ["KLK9"] if snippet.name.startswith("opt_in") else []
    return marks(folder, lint(folder, snippet.files, opt_in=opt_in))


@each_snippet
def test_findings_are_the_marked_ones(snippet, tmp_path):
    assert findings_of(snippet, tmp_path) == snippet.expected


@each_snippet
def test_screening_changes_no_finding(snippet, tmp_path, monkeypatch):
    monkeypatch.setattr(Prospects, "is_empty", False)
    monkeypatch.setattr(Prospects, "is_worthwhile", lambda *_: True)
    monkeypatch.setattr(shortcuts, "can_skip", lambda *_: False)
    assert findings_of(snippet, tmp_path) == snippet.expected


def test_every_rule_has_a_snippet():
    marked = {code for snippet in SNIPPETS for _, _, code in snippet.expected}
    assert marked == {rule.CODE for rule in (*DEFAULT_RULES, *OPT_IN_RULES)}
