from pathlib import Path
from textwrap import dedent

from flake8_keras_leaks.engine import Linter
from flake8_keras_leaks.fixes import fixed_source


def codes(source, folder, tensorflow=None):
    return [each.code for each in Linter(tensorflow).check(source, Path(folder, "train.py"))]


def fixed(source, folder, *, unsafe=True, tensorflow=None):
    return fixed_source(source, Path(folder, "train.py"), Linter(tensorflow), unsafe=unsafe)


def assert_fix(patch, folder, *, safe=False):
    """`patch` is a program in which lines that end in `#+` are added, and in `#-` removed."""
    lines = dedent(patch).lstrip("\n").splitlines()

    def side(own, other):
        kept = (line for line in lines if not line.endswith(other))
        return "".join(line.removesuffix(own).rstrip() + "\n" for line in kept)

    before, after = side("#-", "#+"), side("#+", "#-")
    assert codes(before, folder)
    assert fixed(before, folder) == after
    assert fixed(before, folder, unsafe=False) == (after if safe else before)
    assert not codes(after, folder)


def assert_no_fix(source, folder, tensorflow=None):
    source = dedent(source)
    assert codes(source, folder, tensorflow)
    assert fixed(source, folder, tensorflow=tensorflow) == source
