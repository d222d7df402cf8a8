import os
import subprocess
import sys

LEAK = """\
import keras


def build():
    return keras.Sequential([keras.layers.Dense(1)])


for fold in range(9):
    model = build()
"""


def flake8(folder, *arguments, stdin=None, python=(), **options):
    return subprocess.run(
        [sys.executable, *python, "-m", "flake8", *arguments],
        cwd=folder,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
        **options,
    )


def reported(result):
    """Such as "a.py:9:13: KLK101", for our codes."""
    assert "Traceback" not in result.stderr, result.stderr
    lines = result.stdout.replace(os.sep, "/").splitlines()
    return [line[: line.index(" KLK") + 7].removeprefix("./") for line in lines if " KLK" in line]
