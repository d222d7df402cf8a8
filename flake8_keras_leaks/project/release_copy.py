"""The copy of `release()` that a fix writes into a project, and how to know one again."""

from __future__ import annotations

import hashlib
import re
from functools import cache
from pathlib import Path

PACKAGE = "flake8_keras_leaks.runtime"
NAME = "keras_release"
SOURCE = Path(__file__).parents[1] / "runtime" / f"{NAME}.py"
# The project's own formatter or linter would otherwise edit the copy, or fail on it.
HEADER = """\
# Written by keras-leaks. Commit this file: `keras-leaks check --fix` keeps it up to date,
# unless you edit it. Checksum: {}
# flake8: noqa
# fmt: off
# isort: skip_file
"""
CHECKSUM = re.compile(r"(?m)(?<=Checksum: )[0-9a-f]{16}$")
# How keras_release.py and the runtime package begin, whoever has copied them.
DOCSTRINGS = re.compile(
    r"""(#.*\n|\n)*\"{3}(`release\(\)` frees what TensorFlow keeps of dropped Keras models"""
    r"""|Cures for TensorFlow's leaks, to call from your own program)"""
)


@cache
def text() -> str:
    unsigned = HEADER.format("") + SOURCE.read_text(encoding="utf-8")
    return unsigned.replace("Checksum: ", f"Checksum: {_checksum(unsigned)}", 1)


def is_runtime(text: str) -> bool:
    """Whether a module is a copy of ours, edited or not."""
    return bool(DOCSTRINGS.match(text))


def is_outdated(copy: str) -> bool:
    """Whether a text with "\\n" line ends is what another version has written, and unedited."""
    found = CHECKSUM.search(copy)
    return bool(found and found[0] == _checksum(CHECKSUM.sub("", copy, 1)) and copy != text())


def _checksum(unsigned: str) -> str:
    return hashlib.sha256(unsigned.encode()).hexdigest()[:16]
