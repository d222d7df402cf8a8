"""The commands of the four walks do and print what their pages say."""

import re

import pytest

from tests.manual.walk import Walk, is_shown
from tests.support import free_port

pytestmark = pytest.mark.linux


def test_a_script_and_a_notebook_on_tensorflow(tmp_path):
    walk = Walk("script.md", tmp_path)
    source = walk.read("cross_validate.py")
    walk.run(status=1)
    accuracies = re.findall(r"fold \d: accuracy .*", walk.run(status=1))
    assert len(accuracies) == 20 and accuracies[:10] == accuracies[10:]
    assert walk.read("cross_validate.py") == source
    walk.run()
    before, after = walk.diff()
    assert before in source and after in walk.read("cross_validate.py")
    walk.run(status=1)
    walk.run()
    assert "release()" in walk.read("widths.ipynb")
    assert walk.steps == []


def test_a_server_on_tensorflow(tmp_path):
    walk = Walk("server.md", tmp_path, "examples/server", [("8000", str(free_port()))])
    walk.run()
    walk.run(status=1)
    server, client = walk.take("console"), walk.take("console")
    with walk.running(server, status=1):
        walk.run(step=client)
    walk.run()
    assert walk.diff()[1] in walk.read("app.py")
    with walk.running(walk.take("console")):
        walk.run(step=client)
    assert walk.steps == []


@pytest.mark.git
def test_a_team_on_tensorflow(tmp_path):
    walk = Walk("team.md", tmp_path)
    walk.environment["PRE_COMMIT_HOME"] = str(tmp_path / "pre-commit")
    walk.run(step="git init --quiet && git config user.name a && git config user.email a@b.invalid")
    for status in (0, 0, 0, 0, 0, 0, 1, 1, 1):
        walk.run(status)
    assert walk.steps == []


def test_a_flat_program_on_tensorflow(tmp_path):
    walk = Walk("flat.md", tmp_path)
    walk.run(status=1)
    (walk.folder / "embed.py").write_text(walk.read("embed.py").replace(*walk.diff()))
    walk.run()
    (walk.folder / "test_embed.py").write_text(walk.take("python"))
    walk.run()
    assert walk.steps == []


@pytest.mark.parametrize(
    ("output", "is_same"),
    [
        ("Running.\na.py:3  grows  1.5 MiB  ▁▂█\nMore.", True),
        ("Running.\na.py:3  flat  1.5 MiB  ▁▂█\nMore.", False),
        ("Running.\na.py:4  grows  1.5 MiB  ▁▂█\nMore.", False),
    ],
)
def test_only_measured_figures_may_differ_from_the_page(output, is_same):
    assert is_shown("...\na.py:3 grows 70 KiB ▁█\n...", output) == is_same
