"""A summary or a widened call gives the same findings as a walk, or says that it may not."""

from random import Random

import pytest

from flake8_keras_leaks.analysis.interpreter import state
from flake8_keras_leaks.analysis.interpreter.evaluation import summaries, widening
from flake8_keras_leaks.analysis.interpreter.fields import link
from flake8_keras_leaks.analysis.interpreter.values import Value
from flake8_keras_leaks.findings import NOT_ANALYSED
from tests.analysis.programs import HELPERS, START, random_program, tangled_program
from tests.rules.snippets import SNIPPETS, lint


@pytest.fixture
def widened(monkeypatch):
    """The results of the calls that were widened. Shortcuts are taken from the first call on."""
    results, widen = [], widening.widened

    def spy(*arguments):
        results.extend(filter(None, [result := widen(*arguments)]))
        return result

    monkeypatch.setattr(widening, "widened", spy)
    monkeypatch.setattr(state, "EXACT_CALLS", 0)
    return results


@pytest.fixture
def lint_both_ways(tmp_path, monkeypatch, widened):
    def run(files, **options):
        with_shortcuts = lint(tmp_path, files, **options)
        with monkeypatch.context() as patch:
            patch.setattr(summaries.PendingCall, "replayed", lambda call: None)
            patch.setattr(widening, "widened", lambda call, earlier: None)
            return with_shortcuts, lint(tmp_path, files, **options)

    return run


def leaks(findings):
    return [each for each in findings if each.code != NOT_ANALYSED]


@pytest.mark.parametrize("snippet", SNIPPETS, ids=lambda snippet: snippet.name)
def test_in_each_test_project(lint_both_ways, snippet):
    replayed, walked = lint_both_ways(snippet.files)
    assert leaks(replayed) == walked


@pytest.mark.parametrize("seed", range(300))
def test_in_programs_that_call_the_same_helpers_again_and_again(lint_both_ways, seed):
    files = random_program(Random(seed))
    replayed, walked = lint_both_ways(files)
    assert leaks(replayed) == walked, files["main.py"]


@pytest.mark.parametrize("seed", range(100))
def test_widening_adds_no_finding_and_hides_none_in_silence(lint_both_ways, widened, seed):
    files = tangled_program(Random(seed))
    quick, walked = lint_both_ways(files, prefilter=False)
    assert widened
    if leaks(quick) == quick:
        assert [each.code for each in quick] == [each.code for each in walked], files["main.py"]
    assert len(leaks(quick)) <= len(walked)


# Only the last call drops the model that it makes.
LATE_LEAK = {
    "main.py": f"{START}for i in range(50):\n"
    + "    kept.append(explore(Box()))\n" * 6
    + "    explore(Box())\n",
    "helpers.py": HELPERS,
}


def test_a_short_walk_takes_no_shortcut(tmp_path):
    assert [each.code for each in lint(tmp_path, LATE_LEAK)] == ["KLK101"]


def test_a_shortcut_that_may_hide_a_leak_is_reported(tmp_path, widened):
    (finding,) = lint(tmp_path, LATE_LEAK)
    assert finding.code == NOT_ANALYSED
    assert "some were skipped, and those may leak" in finding.message


def test_a_field_cannot_be_left_undeclared():
    with pytest.raises(TypeError, match=r"declare Wrapper\.inner"):
        type("Wrapper", (Value,), {"inner": None})


def test_a_new_link_is_compared_and_replayed_with_no_more_code():
    layout = type("Wrapper", (Value,), {"inner": link()}).layout
    assert layout.compared_links["inner"] is True
    assert "inner" in layout.links
