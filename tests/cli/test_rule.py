import pytest

from flake8_keras_leaks.rules import all_rules


def test_lists_every_rule_and_says_which_are_off(project):
    lines = {line.split()[0]: line for line in project.run("rule").stdout.splitlines()}
    assert list(lines) == [rule.code for rule in all_rules().values()]
    assert "model-in-loop" in lines["KLK101"]
    assert "off by default" in lines["KLK901"]
    assert "off by default" not in lines["KLK101"]


@pytest.mark.parametrize("name", ["KLK101", "klk101", "model-in-loop"])
def test_shows_a_page(project, name):
    page = project.run("rule", name).stdout
    assert "KLK101" in page
    assert "## The problem" in page


def test_an_unknown_rule_is_a_usage_error(project):
    result = project.run("rule", "KLK777")
    assert result.exit_code == 2
    assert "KLK777" in result.stderr
