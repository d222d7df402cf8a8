"""Imports that only sys.path, a workspace, a setting or import_module explain."""

import pytest

from tests.rules.snippets import lint, marks

BUILDER = "import keras\ndef build():\n    return keras.Sequential([keras.layers.Dense(1)])\n"
LOOP = "for width in widths:\n    build()\n"


def codes(folder, files):
    (folder / ".git").mkdir()
    return [(path, code) for path, _, code in marks(folder, lint(folder, files))]


@pytest.mark.parametrize(
    "line",
    [
        'sys.path.append("../common")',
        'sys.path.append("common")',
        'sys.path.append("..\\\\common")',
        'sys.path += ["../common"]',
        'sys.path.extend(["elsewhere", "../common"])',
        'sys.path = ["../common"] + sys.path',
        'sys.path.insert(0, os.path.join(os.path.dirname(__file__), "..", "common"))',
        'sys.path.insert(1, os.path.join(sys.path[0], os.pardir, "common"))',
        'sys.path.append(os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + "/common")',
        'sys.path.append(os.path.abspath(os.path.join(os.getcwd(), "../common")))',
        'sys.path.append(str(Path(__file__).resolve().parents[1] / "common"))',
        'ROOT = Path(__file__).parent.parent\nsys.path.append(f"{ROOT}/common")',
        'sys.path.append("/content/drive/MyDrive/project/common")',
        'sys.path.append(os.path.join(os.environ["PROJECT"], "common"))',
        'site.addsitedir("../common")',
    ],
)
def test_a_folder_on_sys_path(line, tmp_path):
    script = f"import os, site, sys\n{line}\nfrom nets import build\n{LOOP}"
    files = {"studies/run.py": script, "common/nets.py": BUILDER}
    assert codes(tmp_path, files) == [("studies/run.py", "KLK101")]


def test_a_folder_that_is_not_on_sys_path(tmp_path):
    script = f'import sys\nsys.path.append("../plain")\nfrom nets import build\n{LOOP}'
    files = {"studies/run.py": script, "common/nets.py": BUILDER, "plain/nets.py": "build = int\n"}
    assert codes(tmp_path, files) == []


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pyproject.toml", '[tool.uv.workspace]\nmembers = ["libs/*"]'),
        ("pyproject.toml", '[tool.keras-leaks]\nsource-roots = ["libs/core/src"]'),
        ("job/pyproject.toml", '[tool.uv.sources]\ncore = { path = "../libs/core" }'),
        ("job/pyproject.toml", '[tool.poetry.dependencies]\ncore = { path = "../libs/core" }'),
        ("job/requirements.txt", "numpy\n-e ../libs/core\n"),
    ],
)
def test_a_project_that_is_declared(file, text, tmp_path):
    files = {"job/run.py": f"from nets import build\n{LOOP}", "libs/core/src/nets.py": BUILDER}
    assert codes(tmp_path, files | {file: text}) == [("job/run.py", "KLK101")]


def test_a_project_that_is_not_declared(tmp_path):
    files = {"job/run.py": f"from nets import build\n{LOOP}", "libs/core/src/nets.py": BUILDER}
    assert codes(tmp_path, files) == []


def test_requirements_in_a_subfolder_do_not_hide_the_root(tmp_path):
    script = f"from nets import build\n{LOOP}"
    files = {"job/run.py": script, "job/requirements.txt": "numpy", "nets.py": BUILDER}
    assert codes(tmp_path, files) == [("job/run.py", "KLK101")]


@pytest.mark.parametrize(
    ("argument", "is_found"),
    [
        ('f"designs.{name}"', True),
        ('"designs." + name', True),
        ('"designs.{}".format(name)', True),
        ('"designs.small"', True),
        ('f".{name}", package="designs"', True),
        ('f"designs.large_{name}"', False),
        ("name", False),
    ],
)
def test_a_module_that_is_chosen_by_name(argument, is_found, tmp_path):
    script = f"import importlib\nbuild = importlib.import_module({argument}).build\n{LOOP}"
    files = {"run.py": script, "designs/__init__.py": "", "designs/small.py": BUILDER}
    assert codes(tmp_path, files) == [("run.py", "KLK101")] * is_found
