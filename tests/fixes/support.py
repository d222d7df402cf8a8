from pathlib import Path
from textwrap import dedent

from flake8_keras_leaks.analysis.engine import Linter
from flake8_keras_leaks.knowledge.targets import NEWEST_MEASURED
from flake8_keras_leaks.workspace.api import Options, Workspace
from flake8_keras_leaks.workspace.fixing import Fixer


def codes(source, folder, tensorflow=NEWEST_MEASURED):
    Path(folder, "setup.cfg").touch()  # It makes the folder the root of a project.
    return [each.code for each in Linter(tensorflow).check(source, Path(folder, "train.py"))]


def fixed(
    source, folder, *, unsafe=True, tensorflow=NEWEST_MEASURED, backend=None, name="train.py"
):
    """As `keras-leaks check --fix` leaves it."""
    Path(folder, "setup.cfg").touch()
    workspace = Workspace(Options(tensorflow=tensorflow, backend=backend))
    fixer, path = Fixer(workspace, unsafe), Path(folder, name)
    fixer.old[path] = source.encode()
    fixer.fix(path)
    return fixer.new.get(path, source.encode()).decode()


def with_the_package(folder):
    """A fix then imports release() from the package, and writes no copy."""
    Path(folder, "requirements.txt").write_text("flake8-keras-leaks")
    return folder


def assert_fix(patch, folder, *, safe=False, tensorflow=NEWEST_MEASURED):
    """`patch` is a program in which lines that end in `#+` are added, and in `#-` removed."""
    lines = dedent(patch).lstrip("\n").splitlines()

    def side(own, other):
        kept = (line for line in lines if not line.endswith(other))
        return "".join(line.removesuffix(own).rstrip() + "\n" for line in kept)

    before, after = side("#-", "#+"), side("#+", "#-")
    assert codes(before, folder, tensorflow)
    assert fixed(before, folder, tensorflow=tensorflow) == after
    assert fixed(before, folder, unsafe=False, tensorflow=tensorflow) == (after if safe else before)
    assert not codes(after, folder, tensorflow)


def assert_no_fix(source, folder, tensorflow=NEWEST_MEASURED):
    source = dedent(source)
    assert codes(source, folder, tensorflow)
    assert fixed(source, folder, tensorflow=tensorflow) == source
