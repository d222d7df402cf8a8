"""`release()` disturbs nothing. test_on_tensorflow.py shows that it cures."""

import ast
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from flake8_keras_leaks import runtime
from tests.runtime.random_programs import programs
from tools.proof.cure import IMPORT
from tools.proof.lab import Job

CHECKS = re.findall(r"def check_(\w+)", Path(__file__).with_name("release_checks.py").read_text())


@pytest.mark.cure
@pytest.mark.parametrize("name", CHECKS)
def test_release(name, lab):
    source = f"from tests.runtime import release_checks\nrelease_checks.check_{name}()"
    lab.submit(Job(source, repeated=None)).result()


@pytest.mark.cure
@pytest.mark.parametrize("program", programs(seed=0, count=3), ids=range(3))
def test_a_random_program_prints_the_same_with_it_as_without(program, lab, tmp_path):
    runs = []
    for name, line in (("with", IMPORT), ("without", "release = lambda: None\n")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "main.py").write_text(line + program)
        runs.append(lab.output_of(tmp_path / name / "main.py"))
    released, plain = (run.result() for run in runs)
    assert plain and released == plain, program


def test_importing_it_loads_neither_the_linter_nor_tensorflow():
    script = (
        "import sys; before = set(sys.modules)\n"
        "from flake8_keras_leaks.runtime import isolated, release; release()\n"
        "print(*sorted({'.'.join(name.split('.')[:2]) for name in set(sys.modules) - before"
        " if name.partition('.')[0] not in sys.stdlib_module_names and name[0] != '_'}))"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert loaded == ["flake8_keras_leaks", "flake8_keras_leaks.runtime"]


def test_a_copy_needs_only_the_standard_library_and_the_grammar_of_python_3_8(tmp_path):
    copy = Path(shutil.copytree(Path(runtime.__file__).parent, tmp_path / "cure"))
    for file in copy.glob("*.py"):
        ast.parse(file.read_bytes(), feature_version=(3, 8))
    shutil.copy(copy / "keras_release.py", tmp_path)
    script = "import cure, keras_release; cure.release(); keras_release.release()"
    subprocess.run([sys.executable, "-S", "-E", "-c", script], cwd=tmp_path, check=True)
