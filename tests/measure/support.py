"""Measures programs whose findings are marked in comments, so that no rule has to fire.

`# KLK101 name` flags the first call on its line. It repeats in the nearest loop, comprehension,
`map`, lambda or function around that call, or in the script.
"""

import ast
import json
import os
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.measure.child.instrument import (
    COMPREHENSIONS,
    FUNCTIONS,
    LOOPS,
    in_order,
    key_of,
)
from flake8_keras_leaks.measure.judging.join import Join, LeakSite, Lines
from flake8_keras_leaks.measure.linting import FixedProgram
from flake8_keras_leaks.measure.running import supervisor
from flake8_keras_leaks.measure.running.plan import plan_for
from flake8_keras_leaks.measure.running.program import Invocation, PythonInfo
from flake8_keras_leaks.measure.running.stopping import WatchedRun

KIB, MIB = 1024, 1024 * 1024
SAFETY = (120, 2048 * MIB)  # A program that is not stopped must not take the machine with it.
KERAS_LEAKS = [sys.executable, "-m", "flake8_keras_leaks"]
COMMAND = [*KERAS_LEAKS, "confirm"]
MARK = re.compile(r"# (KLK\d+) (\w+)")
HELPERS = """
kept = []

def leak(kib):
    kept.append(b"x" * (kib * 1024))

def borrow(kib):
    return bytearray(b"x" * (kib * 1024))
"""


class Measured(NamedTuple):
    sites: dict
    run: supervisor.Outcome
    samples: WatchedRun
    join: Join
    output: str

    def __getitem__(self, name):
        return self.join.measurement(self.sites[name])

    def shared_with(self, name):
        leaks = {each: self.join.leaks(site) for each, site in self.sites.items()}
        mine = leaks.pop(name)
        return [other for other in leaks if any(leak in mine for leak in leaks[other])]


def marked_sites(code):
    path = os.path.realpath(code.path)
    for line, text in enumerate(code.lines, 1):
        if mark := MARK.search(text):
            on_line = [n for n in in_order(code.tree) if getattr(n, "lineno", None) == line]
            call = next(n for n in on_line if isinstance(n, ast.Call) and not _is_map(n))
            statement = code.statement_of(call)
            lines = Lines(path, statement.lineno, statement.end_lineno)
            yield mark[2], LeakSite(key_of(_region(call, code), path), lines)


def _is_map(node):
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == "map"


def _region(node, code):
    repeaters = (*LOOPS, *COMPREHENSIONS, *FUNCTIONS, ast.Lambda)
    around = (each for each in code.ancestors(node) if isinstance(each, repeaters) or _is_map(each))
    return next(around, code.tree)


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")


def measure(folder, source, files=None, *, passes=None, fixed=None, limits=SAFETY, **program):
    """Run `source` as main.py, beside `files` and helpers.py, and return what was measured.

    `fixed` replaces the source in memory.
    """
    files = {"main.py": source, "helpers.py": HELPERS, **(files or {})}
    write(folder, files)
    paths = [folder / name for name in files]
    codes = [Code(path.read_text(encoding="utf-8"), path) for path in paths]
    sites, texts = dict(site for code in codes for site in marked_sites(code)), {}
    if fixed:
        text = dedent(fixed).lstrip("\n")
        program_fixed = FixedProgram({paths[0]: text.encode()}, {})
        sites = {name: program_fixed.moved(site) for name, site in sites.items()}
        texts = {os.path.realpath(paths[0]): text}
    program = Invocation(**{"python": sys.executable, "script": str(paths[0]), **program})
    listed = list(sites.values())
    samples = WatchedRun(passes, listed, None)
    python = PythonInfo(None, paths[:1], counts_small_objects=False)
    plan = plan_for(program, python, listed, samples.passes_wanted, texts)
    with open(folder / "output", "w+b") as output:
        run = supervisor.run(program, plan, samples, supervisor.Limits(*limits), output.fileno())
    assert not samples.faults, samples.faults[0]
    output = (folder / "output").read_text(encoding="utf-8")
    return Measured(sites, run, samples, Join(listed, samples), output)


def confirm(*arguments, command="confirm", **options):
    """Run the command in a new process, because the program writes to the real standard error."""
    words = [*KERAS_LEAKS, command, "--max-memory=4G", *arguments]
    return subprocess.run(words, capture_output=True, encoding="utf-8", **options)


def results(*arguments, **options):
    done = confirm("--output-format=json", *arguments, **options)
    assert done.returncode in (0, 1, 3) and "The program failed" not in done.stderr, done.stderr
    return json.loads(done.stdout)


def notebook(*cells):
    """Return a notebook's JSON. A text that starts with "# " is a Markdown cell."""
    kinds = [{"cell_type": "markdown" if text.startswith("# ") else "code"} for text in cells]
    listed = [{**kind, "source": dedent(text)} for kind, text in zip(kinds, cells, strict=True)]
    return json.dumps({"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def assert_grows(verdict, kib, tolerance=0.02):
    assert verdict.verdict == "grows", verdict
    assert abs(verdict.size / (kib * KIB) - 1) < tolerance, verdict


def assert_flat(verdict):
    assert verdict.verdict == "flat", verdict
