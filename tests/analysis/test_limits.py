"""Code that is large, deep or odd: in the linted file, and in one that it imports."""

import os
import sys

import pytest

from flake8_keras_leaks.analysis import pipeline
from flake8_keras_leaks.analysis.engine import Linter
from flake8_keras_leaks.analysis.interpreter.evaluation import calls
from flake8_keras_leaks.analysis.interpreter.values import Class, Module, Value
from flake8_keras_leaks.analysis.prefilter.edges import EdgeFinder
from tests.plugin.support import LEAK, flake8, reported

IS_LINUX = sys.platform == "linux"  # No other system enforces a limit on memory.
BUILD = "import keras\ndef build():\n    return keras.Sequential([keras.layers.Dense(1)])\n"
ORDINARY = {
    "elif": "if k == 0: pass\n" + "".join(f"elif k == {i}: v = {i}\n" for i in range(1, 400)),
    "strings": "v = (" + ' "a"\n' * 600 + ")\n",
    "many_strings": "v = (" + ' "a"\n' * 20_000 + ")\n",
    "sum": "v = " + " + ".join(["k"] * 400) + "\n",
    "or": "v = " + " or ".join(["k"] * 600) + "\n",
    "calls": "v = k" + ".f()" * 200 + "\n",
    "brackets": "v = " + "[" * 90 + "]" * 90 + "\n",
    "parentheses": "v = " + "(" * 90 + "k" + ")" * 90 + "\n",
    "table": "v = [" + "(1, 'a'), " * 5_000 + "]\n",
    "constants": "v = [" + "1, " * 150_000 + "]\n",
    "rebinding": "v = f(v)\n" * 10_000,
    "long_text": "v = '" + "a" * 2_000_000 + "'\n",
    "rejected_by_libcst": "(v): int = 1\nclass A(m=1, *b): pass\n\\\nv = 2\n",
    "big_numbers": "v = range(0x" + "f" * 5_000 + ")\nv = 2 ** 10 ** 10\n",
    "doubling": "v = [k]\n" + "v = [*v, *v]\n" * 60 + "v.extend(v)\nv += v\n" * 60,
    "loops": "".join(f"{' ' * i}for i{i} in (a if b else c):\n" for i in range(17))
    + " " * 17
    + "k\n",
}
PAST_A_LIMIT = {
    "or": "v = " + " or ".join(["k"] * 20_000) + "\n",
    "table": "v = [" + "k, " * 150_000 + "]\n",
    "size": "v = f(k, 1)\n" * 110_000,
}


def in_builder(code):
    body = "".join(f"    {line}\n" for line in code.splitlines())
    return BUILD.replace("    return", f"{body}    return")


def lint_all(folder):
    (folder / "setup.cfg").touch()
    # pyflakes overflows on some of these by itself and pycodestyle is slow, so neither runs.
    (folder / "only_klk").mkdir()
    (folder / "only_klk" / "sitecustomize.py").write_text(
        "from flake8.plugins.pyflakes import FlakesChecker as F\n"
        "F.__init__, F.run = lambda self, tree, filename: None, lambda self: ()\n"
        "from flake8.checker import FileChecker as C\n"
        "C.process_tokens = lambda self: None\n"
        + "import resource as r; r.setrlimit(r.RLIMIT_AS, (2 * 2**30,) * 2)\n"
        * IS_LINUX
    )
    environment = {**os.environ, "PYTHONPATH": str(folder / "only_klk")}
    return flake8(folder, "-j2", "--select=KLK", env=environment)


def test_ordinary_generated_code_is_analysed(tmp_path):
    expected = []
    for name, code in ORDINARY.items():
        (tmp_path / f"top_{name}.py").write_text(LEAK + code)
        (tmp_path / f"helper_{name}.py").write_text(in_builder(code))
        (tmp_path / f"user_{name}.py").write_text(
            f"from helper_{name} import *\nwhile k: build()\n"
        )
        expected += [f"top_{name}.py:9:13: KLK101", f"user_{name}.py:2:10: KLK101"]
    assert sorted(reported(lint_all(tmp_path))) == sorted(expected)


def test_past_a_limit_is_named_and_the_run_goes_on(tmp_path):
    for name, code in PAST_A_LIMIT.items():
        (tmp_path / f"top_{name}.py").write_text(LEAK + code)
        (tmp_path / f"user_{name}.py").write_text(f"from top_{name} import *\nwhile k: build()\n")
    (tmp_path / "z.py").write_text(LEAK)
    result = lint_all(tmp_path)
    assert reported(result) == [
        "top_or.py:1:1: KLK001",
        "top_size.py:1:1: KLK001",
        "top_table.py:1:1: KLK001",
        "user_or.py:2:10: KLK101",  # It needs nothing that is past a limit.
        "user_size.py:1:1: KLK001",
        "user_table.py:2:10: KLK101",
        "z.py:9:13: KLK101",
    ]
    assert "limit of 500,000 syntax nodes" in result.stdout
    assert "limit of 2,000 levels" in result.stdout
    assert "limit of 100,000 syntax nodes" in result.stdout


@pytest.mark.parametrize(("owner", "step"), [(pipeline, "_timelines"), (EdgeFinder, "_edges")])
def test_a_failure_of_the_analysis_is_a_finding(tmp_path, monkeypatch, owner, step):
    def fail(*_):
        raise KeyError("odd")

    monkeypatch.setattr(owner, step, fail)
    (finding,) = Linter().check(LEAK, tmp_path / "a.py")
    assert finding.code == "KLK001"
    assert "KeyError: 'odd'" in finding.message


@pytest.mark.parametrize("calls_each", [1, 3])
def test_long_chains_and_tangles_of_calls(tmp_path, calls_each):
    depth = 900 // calls_each**2
    source = BUILD.replace("build", "f0")
    for level in range(depth):
        source += f"def f{level + 1}():\n    return {', '.join([f'f{level}()'] * calls_each)}\n"
    findings = Linter().check(f"{source}while k: f{depth}()\n", tmp_path / "a.py")
    assert [finding.code for finding in findings] == ["KLK101"]


@pytest.mark.parametrize(
    ("body", "argument"),
    [("log.append(build())", "k"), ("log.append(k)", "k - 1"), ("pass", "[k, 1]")],
)
def test_recursion_whose_state_keeps_changing_stays_within_the_limits(tmp_path, body, argument):
    source = f"{BUILD}log = []\n"
    for number in range(20):
        source += f"def f{number}(k):\n    {body}\n    build()\n"
        for step in range(1, 4):
            source += f"    if deeper():\n        f{(number + step) % 20}({argument})\n"
    findings = Linter().check(f"{source}for i in range(99): f0(i)\n", tmp_path / "a.py")
    assert [finding.code for finding in findings] == ["KLK101"]


@pytest.mark.parametrize("use", ["compile('adam')", "fit(x, y)"])
@pytest.mark.parametrize("cure", ["", "keras.backend.clear_session()"])
def test_functions_that_hand_on_models_stay_within_the_limits(tmp_path, monkeypatch, use, cure):
    monkeypatch.setattr(calls, "MOST_CALLS", 5_000)
    source = f"{BUILD}def f0(model): pass\ndef f1(model): pass\n"
    for number in range(2, 40):
        source += f"def f{number}(model):\n    model.{use}\n"
        source += f"    f{number - 1}(build())\n    f{number - 2}(build())\n"
    source += f"while k:\n    {cure}\n    f39(build())\n"
    findings = Linter((2, 22)).check(source, tmp_path / "a.py")
    assert [finding.code for finding in findings] == ([] if cure else ["KLK101"])


def test_stacked_diamonds_list_their_base_once():
    module = Module(0, "a.py")
    top = Class(0, "A", [base := Value(0)], module)
    for _ in range(5):
        top = Class(0, "A", [Class(0, name, [top], module) for name in "LR"], module)
    assert top.library_bases == [base]


def test_data_code_whose_state_keeps_changing_stays_within_the_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(calls, "MOST_CALLS", 2_000)
    library = "class Table:\n    def __init__(self):\n        self.rows = list()\n"
    library += "def f0(table):\n    table.rows.append(1)\n"
    for level in range(9):
        library += f"def f{level + 1}(table):\n    table.rows.append(1)\n"
        library += f"    f{level}(Table())\n" * 3
    (tmp_path / "tables.py").write_text(library)
    source = f"from tables import *\n{BUILD}while k: f9(Table()), build()\n"
    findings = Linter().check(source, tmp_path / "a.py")
    assert [finding.code for finding in findings] == ["KLK101"]


@pytest.mark.posix
def test_neighbours_that_cannot_be_read_are_unknown(tmp_path):
    (tmp_path / "setup.cfg").touch()
    (tmp_path / "cycle.py").symlink_to("cycle.py")
    (tmp_path / "again").symlink_to(".")
    (tmp_path / "folder.py").mkdir()
    (tmp_path / "binary.py").write_bytes(b"\xff\x00import keras")
    (tmp_path / "coding.py").write_bytes(b"# coding: nope\n" + BUILD.encode())
    (tmp_path / "python2.py").write_text(BUILD + "print 'built'\n")
    (tmp_path / "unfinished.py").write_text(BUILD + "def other():\n    return (\n")
    (tmp_path / "good.py").write_text(BUILD)
    modules = ["cycle", "folder", "binary", "coding", "python2", "unfinished", "again.again.good"]
    found = {
        module: Linter().check(
            f"import keras\nfrom {module} import build\nwhile k: build()\n", tmp_path / "a.py"
        )
        for module in modules
    }
    assert [module for module in modules if found[module]] == ["again.again.good"]
