"""With probes in it, a program does and prints what it does without them."""

import ast
import shutil
import subprocess
import sys

import pytest

from flake8_keras_leaks.measure.running.program import CHILD
from tests.measure.support import assert_grows, measure

PROGRAMS = {
    "what a script knows of itself": """
        import pickle, sys
        class Own: pass
        for _ in range(1):
            print(__name__, __file__, __doc__, __spec__, __package__, sys.argv)  # KLK101 site
        print(sys.path, type(pickle.loads(pickle.dumps(Own()))))
        print([name for name in globals() if not name.startswith("__")])
    """,
    "a traceback": """
        def handler(n):
            return [
                str(1 // (2 - n))  # KLK101 inner
                for _ in range(2)
            ]
        for n in range(9):
            print(handler(n))  # KLK101 outer
    """,
    "break, else and return": """
        def find(wanted):
            for n in range(3):
                print(n)  # KLK101 site
                if n == wanted:
                    break
                if n == -wanted:
                    return "returned"
            else:
                return "else"
        print(find(1), find(-2), find(9))
    """,
    "scopes": """
        total = 0
        def handler(n):
            "Doc."
            global total
            total += int(n)  # KLK105 function
            return sorted(locals())
        class Table:
            for name in "ab":
                last = str(name)  # KLK101 class
        print(handler(2), handler.__doc__, total, Table.last)
    """,
    "a lazy generator": """
        squares = (
            print(n)  # KLK101 site
            for n in range(3)
        )
        print("before", next(squares), "after")
    """,
    "a generator function": """
        def stream():
            for n in range(3):
                print((yield n))  # KLK101 site
        items = stream()
        print(next(items), items.send("sent"), items.close())
    """,
    "modules named as the standard ones that the probes use": """
        import statistics
        for _ in range(1):
            print(statistics.OWN)  # KLK101 site
    """,
    "the program's own collections": """
        import gc, weakref
        class Model:
            def __init__(self):
                self.itself = self
        early = Model()
        import sys, types
        sys.modules.update({f"heavy{n}": types.ModuleType("heavy") for n in range(900)})
        import os
        late = Model()
        models = weakref.WeakSet([early, late])
        for n in range(30):
            str(n)  # KLK101 site
            if n == 20:
                print(any(each is late for each in gc.get_objects()))
                del early, late
                gc.collect()
                print(len(models))
    """,
    "workers": """
        import multiprocessing
        def trial(n):
            return abs(n)  # KLK102 site
        if __name__ == "__main__":
            for method in ("fork", "spawn"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.map(trial, range(4)))
    """,
}


@pytest.mark.parametrize("source", PROGRAMS.values(), ids=PROGRAMS)
@pytest.mark.parametrize(
    "launcher", [None, shutil.which("env")], ids=["by us", "by another program"]
)
def test_output_and_status_are_those_of_a_plain_run(tmp_path, source, launcher):
    command = [sys.executable, "-u", str(tmp_path / "main.py"), "--flag", "two words"]
    program = {"arguments": tuple(command if launcher else command[3:]), "command": launcher}
    measured = measure(tmp_path, source, {"statistics.py": "OWN = 1"}, **program)
    plain = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert (measured.output, measured.run.status) == (plain.stdout, plain.returncode)


def test_libraries_are_hidden_from_the_collector_while_the_program_has_no_objects(tmp_path):
    source = """
        import gc, sys, types
        NAMES = ["a", "b"]
        sys.modules.update({f"heavy{n}": types.ModuleType("heavy") for n in range(900)})
        from typing import List
        print(gc.get_freeze_count())
    """
    assert int(measure(tmp_path, source).output) > 10_000


def test_no_probe_gets_into_cached_bytecode(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    training = """
        from helpers import *
        for _ in range(99):
            leak(200)  # KLK101 site
    """
    for _ in range(2):  # The second time, the plain run has left its bytecode.
        assert_grows(measure(tmp_path, "import training", {"training.py": training})["site"], 200)
        check = "import builtins; builtins.keras_leaks_due = None; import training"
        subprocess.run([sys.executable, "-c", check], cwd=tmp_path, check=True)


@pytest.mark.parametrize("file", sorted(CHILD.rglob("*.py")), ids=lambda file: file.name)
def test_the_child_needs_only_the_standard_library_of_python_3_8(file):
    extras = {"IPython", "traitlets"} if file.name == "notebook.py" else set()
    nodes = list(ast.walk(ast.parse(file.read_bytes(), feature_version=(3, 8))))
    names = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    names += [node.module for node in nodes if isinstance(node, ast.ImportFrom) and not node.level]
    assert {name.partition(".")[0] for name in names} <= sys.stdlib_module_names | extras
