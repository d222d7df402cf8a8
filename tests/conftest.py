"""Options must stand here, or pytest knows them only when it is given the folder that uses them."""

import os
import shutil
import sys

import pytest

from flake8_keras_leaks.knowledge.targets import Backend
from tests.support import project  # noqa: F401

OTHER_BACKENDS = (Backend.JAX, Backend.TORCH)


HAS = {"posix": os.name == "posix", "linux": sys.platform == "linux"}
HAS["git"] = bool(shutil.which("git"))


def pytest_runtest_setup(item):
    for need, is_met in HAS.items():
        if item.get_closest_marker(need) and not is_met:
            pytest.skip(f"it needs {need}")


@pytest.fixture(autouse=True)
def no_shell(monkeypatch):
    """What the developer has activated must not decide which TensorFlow a test is checked for."""
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PRE_COMMIT", "KERAS_BACKEND"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.delenv("KERAS_LEAKS_CACHE_DIR", raising=False)


def pytest_addoption(parser):
    parser.addoption(
        "--tensorflow-python",
        default=sys.executable,
        metavar="PATH",
        help="the interpreter that runs the samples; it needs tensorflow, optuna, flask and loky",
    )
    parser.addoption(
        "--program-python",
        default=sys.executable,
        metavar="PATH",
        help="an interpreter for measured programs, such as Python 3.8; it needs nothing installed",
    )
    for backend in OTHER_BACKENDS:
        parser.addoption(
            f"--{backend.value}-python",
            metavar="PATH",
            help=f"an interpreter with keras and {backend.value}, without which those tests skip",
        )
