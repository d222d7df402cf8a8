"""The gate finds imports in the text, so it meets whatever people write in comments and strings."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from flake8_keras_leaks.analysis.engine import Linter
from tests.plugin.support import LEAK

STARTS = ["Step 1: import ", "a; from ", "then: from . import ", "import_module('"]
PIECES = [
    *STARTS,
    " import ",
    *[".", "..", ",", "(", ")", "*", "/", ":", "'", "wav", "keras", "é", "1"],
    " ",
]
prose = st.builds(
    "{}{}".format, st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES)).map("".join)
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(text=prose)
@example(text="Step 1: import .wav files")
@example(text="Step 2: import (or make")
@example(text="It is in C:\\")
def test_no_comment_or_string_changes_a_finding(tmp_path_factory, text):
    file = tmp_path_factory.getbasetemp() / "prose" / "a.py"
    (file.parent / ".git").mkdir(parents=True, exist_ok=True)
    above = f'"""\n{text}\n"""\n# {text}\n'
    assert Linter().check(f"{above}import os\n", file) == []
    assert [each.code for each in Linter().check(above + LEAK, file)] == ["KLK101"]
