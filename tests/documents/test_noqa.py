"""`--add-noqa`, and the report of comments that silence nothing."""

import pytest

from flake8_keras_leaks.analysis.target import environments
from tests.support import CLEARED, CLEARS, LEAK, PREDICTS, RETRACE, notebook, places

UNUSED = "--extend-select=KLK903"
TWO_CODES = RETRACE.replace("x * 2)", "x * 2); tf.py_function(f, [], [])")


def ending(text, comment):
    return text.replace("])\n", f"]){comment}\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (LEAK, ending(LEAK, "  # noqa: KLK101")),
        (ending(LEAK, "  # noqa: E501 why"), ending(LEAK, "  # noqa: E501, KLK101 why")),
        (ending(LEAK, "  # why"), ending(LEAK, "  # why  # noqa: KLK101")),
        (TWO_CODES, ending(TWO_CODES, "  # noqa: KLK201, KLK204")),
    ],
)
@pytest.mark.parametrize(
    "save", [str, notebook, lambda text: "\ufeff" + text.replace("\n", "\r\n")]
)
def test_add_noqa_changes_only_the_comments(project, before, after, save):
    name = "a.ipynb" if save is notebook else "a.py"
    project.write({name: save(before)})
    assert project.check("--add-noqa", "--diff").stdout.count("noqa: ") >= 1
    assert project.read(name) == save(before)
    result = project.check("--add-noqa")
    assert (result.exit_code, project.read(name)) == (0, save(after))
    assert "silenced" in result.stderr and project.found(UNUSED) == []


def test_add_noqa_leaves_what_is_not_reported(project):
    project.write({"a.py": LEAK, "b.py": RETRACE, "c.py": LEAK + "half(typed"})
    assert project.check("--add-noqa", "--select=KLK1").exit_code == 1
    assert (project.read("b.py"), project.read("c.py")) == (RETRACE, LEAK + "half(typed")


COMMENTS = {  # On a line that has KLK101, each with what the fix leaves.
    "  # noqa: KLK101": None,
    "  # noqa": None,
    "  # noqa: E501,KLK1": None,
    "  # noqa: KLK101, KLK901": None,
    "  # noqa: KLK101, KLK201": "  # noqa: KLK101",
    "  # noqa: KLK201,KLK101 why": "  # noqa: KLK101 why",
    "  # noqa: KLK101 KLK110 E501": "  # noqa: KLK101 E501",
}


@pytest.mark.parametrize(("comment", "left"), COMMENTS.items())
def test_a_code_beside_one_that_is_used(project, comment, left):
    project.write({"a.py": ending(LEAK, comment)})
    assert project.codes(UNUSED) == ["KLK903"] * bool(left)
    project.check(UNUSED, "--fix")
    assert project.read("a.py") == ending(LEAK, left or comment)


@pytest.mark.parametrize(
    ("comment", "left"),
    [
        ("  # noqa: KLK101", ""),
        ("  # noqa: KLK101, KLK102", ""),
        ("  # noqa: KLK101 only ten passes", "  # only ten passes"),
        ("  # type: ignore  # noqa: KLK101  # why", "  # type: ignore  # why"),
    ],
)
def test_the_comment_goes_with_its_last_code(project, comment, left):
    project.write({"a.py": ending(CLEARED, comment)})
    assert project.codes() == []
    assert project.check(UNUSED, "--fix").exit_code == 0
    assert project.read("a.py") == ending(CLEARED, left)


def test_flake8_reports_the_same(project, monkeypatch):
    monkeypatch.setattr(environments, "active", list)
    files = {
        "a.py": "v = '# noqa: KLK101'\nw = 1  # noqa: KLK101\n",
        "b.py": ending(LEAK, "  # noqa: KLK101"),
        "c.py": PREDICTS.replace("])))", "])))  # noqa: KLK901"),
    }
    project.write(files)
    flake8 = project.python("-m", "flake8", "--select=KLK,KLK9").stdout
    assert project.found("--extend-select=KLK9") == places(flake8) == ["a.py:2:16: KLK903"]


def test_a_comment_that_some_version_needs_is_used(project, monkeypatch):
    monkeypatch.setattr(environments, "active", list)
    project.write({"a.py": CLEARS.replace("y)", "y)  # noqa: KLK108")})
    assert (project.codes(UNUSED), project.codes(UNUSED, "--tensorflow=2.22")) == ([], ["KLK903"])
