"""The fixed program runs where this package is not installed."""

import subprocess
import sys

import pytest

from flake8_keras_leaks.project import release_copy
from tests.support import notebook

FIX = "--fix", "--unsafe-fixes", "--tensorflow=2.19"
# Only the imports have to run, so the import of Keras is never reached.
SEARCH = """\
if globals().get("has_keras"):
    import keras
def search(folds):
    for fold in folds:
        keras.Sequential([keras.layers.Dense(1)]).fit(*fold)
"""
LEAK = "import os\n" + SEARCH
GUARD = "if __name__ == '__main__':\n    pass\n"


def copies(project):
    return sorted(
        each.relative_to(project.root).as_posix() for each in project.root.rglob("keras_rel*.py")
    )


LAYOUTS = {
    "two scripts": ({"a.py": LEAK, "b.py": LEAK}, "keras_release.py", ["a.py", "b.py"]),
    "a script in a folder": ({"run/a.py": LEAK + GUARD}, "run/keras_release.py", ["run/a.py"]),
    "a package, and a script that uses it": (
        {
            "main.py": "import pkg.sub.a\n" + SEARCH,
            "pkg/__init__.py": "",
            "pkg/b.py": "from . import sub\n" + SEARCH,
            "pkg/sub/__init__.py": "",
            "pkg/sub/a.py": LEAK,
        },
        "pkg/keras_release.py",
        ["main.py", "-m pkg.b", "-m pkg.sub.a"],
    ),
    "a module that may be run in either way": (
        {"pkg/__init__.py": "", "pkg/a.py": LEAK + GUARD},
        "pkg/keras_release.py",
        ["pkg/a.py", "-m pkg.a"],
    ),
    "scripts beside a stray __init__.py": (
        {"src/__init__.py": "", "src/a.py": "import b\n" + SEARCH, "src/b.py": LEAK},
        "src/keras_release.py",
        ["src/a.py"],
    ),
    "an app below a stray __init__.py": (
        {
            "site/__init__.py": "",
            "site/manage.py": "__import__('shop.views')\n" + GUARD,
            "site/shop/__init__.py": "",
            "site/shop/forms.py": "",
            "site/shop/views.py": "from . import forms\n" + SEARCH,
        },
        "site/shop/keras_release.py",
        ["site/manage.py"],
    ),
    "a script that finds its package late": (
        {
            "pkg/__init__.py": "",
            "pkg/a.py": f"import sys\n{SEARCH}{GUARD}    sys.path.append('.')\n    import pkg\n",
        },
        "pkg/keras_release.py",
        ["pkg/a.py", "-m pkg.a"],
    ),
    "a folder that is imported as a package": (
        {"main.py": "from app import a\n", "app/a.py": LEAK},
        "app/keras_release.py",
        ["main.py"],
    ),
}


@pytest.mark.parametrize(("files", "copy", "commands"), LAYOUTS.values(), ids=LAYOUTS)
def test_one_copy_goes_where_the_fixed_files_can_import_it(project, files, copy, commands):
    project.write(files)
    result = project.check(*FIX)
    assert (result.exit_code, copies(project)) == (0, [copy])
    assert f"Wrote {copy}, which has release(); commit it." in result.stderr
    for command in commands:
        subprocess.run([sys.executable, "-S", "-E", *command.split()], check=True)
    assert project.check("--diff", *FIX[1:]).stdout == ""


def test_the_copy_is_the_packages_own_source(project):
    project.write({"nb/a.ipynb": notebook(LEAK)})
    project.check(*FIX)
    assert project.read("nb/keras_release.py").endswith(release_copy.SOURCE.read_text())
    assert "from keras_release import release" in project.read("nb/a.ipynb")


@pytest.mark.parametrize(
    ("name", "text", "is_needed"),
    [
        ("requirements.txt", "flake8-keras-leaks @ file:///clone", False),
        ("requirements.txt", "# flake8-keras-leaks\ntensorflow", True),
        ("requirements-dev.txt", "flake8-keras-leaks", True),
        ("pyproject.toml", "[project]\ndependencies = ['flake8_keras_leaks']", False),
        ("pyproject.toml", "[project.optional-dependencies]\nlint = ['flake8-keras-leaks']", True),
        ("pyproject.toml", "[dependency-groups]\ndev = ['flake8-keras-leaks']", True),
        ("pyproject.toml", "[tool.poetry.dependencies]\nflake8-keras-leaks = '*'", False),
        ("setup.py", "setup(install_requires=['flake8-keras-leaks'])", False),
        ("setup.py", "setup(tests_require=['flake8-keras-leaks'])", True),
    ],
)
def test_a_project_that_runs_with_the_package_gets_no_copy(project, name, text, is_needed):
    project.write({"a.py": LEAK, name: text})
    project.check(*FIX)
    assert bool(copies(project)) == is_needed
    assert ("from flake8_keras_leaks.runtime import" in project.read("a.py")) != is_needed


@pytest.mark.git
def test_the_patch_and_the_json_have_the_file(project):
    project.write({"a.py": LEAK, "b.py": LEAK})
    created = project.json(FIX[2])[0]["fix"]["creates"]
    assert created == {"path": "keras_release.py", "text": release_copy.text()}
    patch = project.check("--diff", *FIX[1:]).stdout_bytes
    assert not copies(project)
    subprocess.run(["git", "apply", "-p0"], input=patch, check=True)
    assert (project.read("keras_release.py"), project.codes(FIX[2])) == (release_copy.text(), [])


def test_a_file_of_that_name_is_never_overwritten(project):
    project.write({"a.py": LEAK, "keras_release.py": "mine = 1\n"})
    assert project.check(*FIX).exit_code == 0
    assert project.read("keras_release.py") == "mine = 1\n"
    assert "from keras_release_2 import release" in project.read("a.py")


def test_a_file_is_not_fixed_if_its_copy_cannot_be_written(project, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("flake8_keras_leaks.cli.check_command.write_new", fail)
    project.write({"a.py": LEAK})
    assert (project.check(*FIX).exit_code, project.read("a.py")) == (2, LEAK)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("edit", ["", "# A note of ours.\n"])
def test_a_later_fix_updates_an_unedited_copy(project, monkeypatch, edit, newline):
    project.write({"a.py": LEAK})
    project.check(*FIX)
    old = (project.read("keras_release.py") + edit).replace("\n", newline)
    project.write({"keras_release.py": old})
    source = project.root.parent / "newer.py"
    source.write_text(release_copy.SOURCE.read_text() + "NEWER = True\n")
    monkeypatch.setattr(release_copy, "SOURCE", source)
    monkeypatch.setattr(release_copy, "text", release_copy.text.__wrapped__)
    newer = release_copy.text()
    assert ("is out of date" in project.check().stderr) == (not edit)
    assert project.check("a.py", "--fix").exit_code == 0  # A hook names only the changed file.
    assert project.read("keras_release.py") == (old if edit else newer.replace("\n", newline))
