"""A project in a temporary folder, and the command run in it."""

import inspect
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from flake8_keras_leaks.cli import main

# KLK101 at 5:13, with an unsafe fix.
LEAK = """\
import keras


for width in range(100):
    model = keras.Sequential([keras.layers.Dense(width)])
    print(model)
"""
CLEARED = LEAK.replace("    model =", "    keras.backend.clear_session()\n    model =")

# KLK108 at 4:5, on TensorFlow 2.14 to 2.21 only.
CLEARS = """\
import keras
for width in range(8, 400):
    keras.backend.clear_session()
    keras.Sequential([keras.layers.Dense(width)]).fit(x, y)
"""

# KLK201 at 4:13, with a safe fix.
RETRACE = """\
import tensorflow as tf

for step in range(100):
    twice = tf.function(lambda x: x * 2)
    print(twice(tf.ones(3)))
"""
HOISTED = """\
import tensorflow as tf

twice = tf.function(lambda x: x * 2)
for step in range(100):
    print(twice(tf.ones(3)))
"""

# KLK001 at 2:1.
PYTHON_2 = "import keras\nprint 'two'\n"

# KLK901, which is off by default.
PREDICTS = """\
import keras
import numpy as np

model = keras.models.load_model("model.keras")
for row in open("rows.csv"):
    print(model.predict(np.array([row])))
"""

# KLK101 at train.py:4:13, by way of models.py.
TWO_FILES = {
    "train.py": """\
from models import run_fold

for fold in range(10):
    score = run_fold(fold)
    print(score)
""",
    "models.py": """\
from tensorflow import keras


def build_model():
    return keras.Sequential([keras.layers.Dense(1)])


def run_fold(fold):
    return build_model().count_params()
""",
}


def runner(**options):
    """Before version 8.2, click has to be asked to keep standard error apart."""
    if "mix_stderr" in inspect.signature(CliRunner).parameters:
        options["mix_stderr"] = False
    return CliRunner(**options)


class Project:
    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def git(self, *arguments):
        author = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
        done = subprocess.run(["git", *author, *arguments], check=True, stdout=subprocess.PIPE)
        return os.fsdecode(done.stdout)

    def configure(self, settings):
        self.write({"pyproject.toml": f"[tool.keras-leaks]\n{settings}\n"})

    def run(self, *arguments, stdin=None):
        return runner().invoke(main, arguments, input=stdin, catch_exceptions=False)

    def check(self, *arguments, stdin=None):
        return self.run("check", *arguments, stdin=stdin)

    def json(self, *arguments, stdin=None):
        return json.loads(self.check("--output-format=json", *arguments, stdin=stdin).stdout)

    def found(self, *arguments, stdin=None):
        """Each finding as "path:line:column: code"."""
        return places(self.check("--output-format=concise", *arguments, stdin=stdin).stdout)

    def paths(self, *arguments):
        return [finding["path"] for finding in self.json(*arguments)]

    def codes(self, *arguments):
        return [finding["code"] for finding in self.json(*arguments)]

    def python(self, *arguments, **options):
        """Runs a process of its own."""
        command = [sys.executable, *arguments]
        return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


@pytest.fixture
def project(tmp_path, monkeypatch):
    root = Path(tmp_path, "project").resolve()
    (root / ".git").mkdir(parents=True)
    monkeypatch.chdir(root)
    for name in ("FORCE_COLOR", "NO_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    return Project(root)


def installed(version, name="tensorflow", folder=".venv/lib/python3.11/site-packages"):
    return {f"{folder}/{name}-{version}.dist-info/METADATA": f"Name: {name}\nVersion: {version}\n"}


def shell_with(version, folder):
    """The variables of a shell that has activated an environment with this TensorFlow."""
    Project(folder).write({".venv/pyvenv.cfg": "", **installed(version)})
    scripts = folder / ".venv" / ("Scripts" if os.name == "nt" else "bin")
    return {
        "VIRTUAL_ENV": str(scripts.parent),
        "PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}",
    }


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        return unused.getsockname()[1]


def places(output):
    heads = (line.partition(": KLK") for line in output.splitlines())
    return [
        f"{place.replace(os.sep, '/').removeprefix('./')}: KLK{rest[:3]}"
        for place, _, rest in heads
        if rest
    ]


def notebook(*cells, **layout):
    """As Jupyter writes it. A cell is the source of a code cell, or a whole cell."""

    def code_cell(source):
        lines = source.removesuffix("\n").splitlines(keepends=True)
        rest = {"execution_count": None, "metadata": {}, "outputs": []}
        return {"cell_type": "code", **rest, "source": lines}

    document = {
        "cells": [code_cell(cell) if isinstance(cell, str) else cell for cell in cells],
        "metadata": {"kernelspec": {"language": "python", "name": "python3"}},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
    return json.dumps(document, **{"indent": 1, "ensure_ascii": False, **layout}) + "\n"
