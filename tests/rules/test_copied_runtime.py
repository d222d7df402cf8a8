"""The runtime package invites people to copy it, or release() alone, into their project."""

from pathlib import Path

import pytest

from flake8_keras_leaks.runtime import keras_release
from tests.rules.snippets import lint, marks

LOOP = """\
import keras
{}
for fold in range(10):
    {}
    keras.Sequential([keras.layers.Dense(1)]).fit(x, y)
"""


@pytest.mark.parametrize(
    ("line", "call", "codes"),
    [
        ("from helpers.cures import release", "release()", []),
        ("from helpers import cures", "cures.release()", []),
        ("from helpers import cures", "pass", ["KLK101"]),
    ],
)
def test_a_copy_of_release_releases(line, call, codes, tmp_path):
    copy = Path(keras_release.__file__).read_text(encoding="utf-8")
    files = {"main.py": LOOP.format(line, call), "helpers/cures.py": copy}
    assert [code for _, _, code in marks(tmp_path, lint(tmp_path, files))] == codes
