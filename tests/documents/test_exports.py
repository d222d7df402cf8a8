"""Scripts that nbconvert has made of notebooks, where a magic's code is in a string."""

import os

import pytest
from IPython.core.inputtransformer2 import TransformerManager

from tests.support import CLEARED, LEAK, places

LOOP = LEAK.partition("\n\n\n")[2]
FIXED_LOOP = CLEARED.partition("\n\n\n")[2]
TIMED = f"%%time\n# Größe: 'a' \"b\" \\ \t\x7f\n!ls\n{LOOP}"


def exported(*cells):
    """nbconvert passes each cell through IPython's transformer."""
    return "\n\n".join(map(TransformerManager().transform_cell, ("import keras", *cells)))


def calls(name, text):
    lines = enumerate(text.split("\n"), 1)
    columns = ((number, line.find("keras.Sequential")) for number, line in lines)
    return [f"{name}:{number}:{column + 1}: KLK101" for number, column in columns if column >= 0]


def test_both_front_ends_find_a_leak_at_its_place_in_the_string(project):
    files = {
        "cell.py": exported(TIMED, LOOP),
        "crlf.py": exported(TIMED, LOOP).replace("\n", "\r\n"),
        "formatted.py": f"import keras\nget_ipython().run_cell_magic(\n'time', '',\n{LOOP!r})",
        "line.py": exported(LOOP.replace("model =", "%time model =")),
        "old.py": exported(LOOP)
        .replace("model = ", "get_ipython().magic(u'time m = ")
        .replace("])", "])')"),
        "value.py": exported(LOOP.replace("model =", "model = %time")),
    }
    project.write(files)
    project.write({"quiet.py": exported(f"%%writefile a.py\n{LOOP}", "%%time\nbroken(", "%time")})
    project.write({"silenced.py": exported(TIMED).rstrip() + "  # noqa: KLK101\n"})
    assert project.found() == [place for name in files for place in calls(name, files[name])]
    ours = project.check("--output-format=concise").stdout
    theirs = project.python("-m", "flake8", "--select=KLK", "-j1").stdout
    assert places(theirs) == places(ours)
    assert theirs.replace(f".{os.sep}", "") == ours
    assert "cell.py:8:13: KLK101 a model is built on every pass of the loop at line 7" in ours


def test_a_string_that_was_rewritten_is_pointed_at_as_a_whole(project):
    project.write(
        {"a.py": f"import keras\nget_ipython().run_cell_magic('time', '', '''\n{LOOP}''')"}
    )
    assert project.found() == ["a.py:2:42: KLK101"]


@pytest.mark.parametrize("cell", [TIMED, LOOP.replace("model =", "%time model =")])
def test_a_fix_leaves_the_strings_alone_and_mends_the_rest(project, cell):
    project.write({"a.py": exported(cell, LOOP)})
    assert project.check("--fix", "--unsafe-fixes").exit_code == 1
    assert project.read("a.py") == exported(cell, FIXED_LOOP)


def test_a_release_in_a_string_counts(project):
    clears = FIXED_LOOP.replace("keras.backend", "%time keras.backend")
    project.write({"a.py": exported(clears)})
    assert project.found() == []
