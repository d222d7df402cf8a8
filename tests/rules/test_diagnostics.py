"""Each sample's whole diagnostic. After a wanted change, run pytest with `--snapshot-update`."""

from pathlib import Path

import pytest

from flake8_keras_leaks.analysis.reporting import LONGEST_MESSAGE
from flake8_keras_leaks.analysis.target import environments
from tools.proof.rules import proofs

SAMPLES = {proof.leaky.script.name: proof.leaky.script.code for proof in proofs()}
VERSIONS = ("unknown", "2.15", "2.21", "2.22")


@pytest.fixture
def check(project, monkeypatch):
    def check(version, *arguments):
        target = [] if version == "unknown" else [f"--tensorflow={version}"]
        return project.check("--extend-select=KLK9", *target, *arguments).stdout

    monkeypatch.setattr(environments, "active", list)
    return check


@pytest.mark.parametrize("name", SAMPLES)
def test_sample(name, check, snapshot):
    Path("a.py").write_text(SAMPLES[name], encoding="utf-8")
    by_output = {}
    for version in VERSIONS:
        by_output.setdefault(check(version), []).append(version)
    shown = "".join(f"On {', '.join(where)}:\n{text}" for text, where in by_output.items())
    assert shown.rstrip() == snapshot
    messages = [text.partition("\n")[0].partition(" KLK")[2][4:] for text in by_output]
    assert max(map(len, messages)) <= LONGEST_MESSAGE
