"""What `check` says where a result rests on the machine, and which environment it looks at."""

import os
import sys

import pytest

from flake8_keras_leaks.analysis.target import environments
from tests.support import CLEARS, installed, notebook, shell_with

HIDES = [
    "Warning: an unknown TensorFlow version hides 1 finding:",
    "  train.py:4:5 (KLK108 on TensorFlow 2.14 to 2.21)",
    "Record the version with `keras-leaks init`, pin it, or pass --tensorflow.",
]
LOADS = "import keras\nfor path in paths:\n    keras.models.load_model(path, compile=False)\n"


@pytest.fixture
def nothing_installed(monkeypatch):
    monkeypatch.setattr(environments, "active", list)


def warned(project, *arguments):
    return project.check("--quiet", "--output-format=json", *arguments).stderr.splitlines()


@pytest.mark.usefixtures("nothing_installed")
class TestUndeclared:
    def test_it_says_how_many_findings_are_hidden_and_where(self, project):
        project.write({"train.py": CLEARS, "load.py": LOADS})
        assert (warned(project), project.check().exit_code) == (HIDES, 0)
        assert project.check().stderr.splitlines()[-3:] == HIDES
        assert warned(project, "load.py") == warned(project, "--tensorflow=2.22") == []

    def test_only_the_releases_that_are_allowed_count(self, project):
        project.write({"a.ipynb": notebook(CLEARS), "requirements.txt": "tensorflow>=2.18"})
        assert warned(project)[1] == "  a.ipynb:cell 1:4:5 (KLK108 on TensorFlow 2.18 to 2.21)"

    def test_what_would_not_be_reported_is_not_hidden(self, project):
        project.write({"train.py": CLEARS})
        assert warned(project, "--ignore=KLK108") == []
        project.check("--tensorflow=2.19", "--write-baseline=b.json")
        assert warned(project, "--baseline=b.json") == []
        project.write({"train.py": CLEARS.replace("y)", "y)  # noqa: KLK108")})
        assert warned(project) == []

    def test_a_finding_that_rests_on_what_is_installed(self, project):
        project.write({"train.py": CLEARS, **installed("2.19.1")})
        heading, place, _ = warned(project)
        assert heading.startswith("Warning: CI will differ") and "for 1 finding" in heading
        assert place == "  train.py:4:5 (KLK108)"
        project.write({"requirements.txt": "tensorflow==2.19.1"})
        assert (warned(project), project.codes()) == ([], ["KLK108"])

    def test_a_finding_that_only_ci_has(self, project):
        files = {"requirements.txt": "tensorflow<2.20", **installed("2.13.1")}
        project.write({"train.py": CLEARS, **files})
        assert "rules out 1 finding" in warned(project)[0]


def test_the_activated_environment_comes_before_the_linters_own(project, tmp_path, monkeypatch):
    project.write({"train.py": CLEARS})
    for name, value in shell_with("2.19.1", tmp_path).items():
        monkeypatch.setenv(name, value)
    assert project.codes() == ["KLK108"]
    # This is what pre-commit makes of it.
    monkeypatch.setenv("PRE_COMMIT", "1")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "hook"))
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    assert project.codes() == ["KLK108"]
