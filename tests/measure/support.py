"""Measures programs whose findings are marked in comments, so that no rule has to fire.

`# KLK101 name` flags the first call on its line. It repeats in the nearest loop, comprehension,
`map`, lambda or function around that call, or in the script.
"""

import ast
import json
import re
import subprocess
import sys
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.findings import Finding, RegionSpan, Span
from flake8_keras_leaks.measure import supervisor
from flake8_keras_leaks.measure.child.instrument import COMPREHENSIONS, FUNCTIONS, LOOPS, in_order
from flake8_keras_leaks.measure.confirm import experiment
from flake8_keras_leaks.measure.confirm.judging import judge
from flake8_keras_leaks.measure.confirm.recording import Recording
from flake8_keras_leaks.measure.program import Invocation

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
    verdicts: dict
    run: supervisor.Outcome
    recording: Recording
    output: str
    names: list

    def __getitem__(self, name):
        return self.verdicts[name]

    def shared_with(self, name):
        return [self.names[site] for site in self.verdicts[name].shared_with]


def marked_findings(code):
    for line, text in enumerate(code.lines, 1):
        if mark := MARK.search(text):
            on_line = [n for n in in_order(code.tree) if getattr(n, "lineno", None) == line]
            calls = [n for n in on_line if isinstance(n, ast.Call) and not _is_map(n)]
            node = on_line[0] if isinstance(on_line[0], LOOPS) else calls[0]
            yield Finding(mark[1], mark[2], code.path, code.span(node), _region(node, code))


def _is_map(node):
    return isinstance(node, ast.Call) and getattr(node.func, "id", None) == "map"


def _region(node, code):
    for each in code.ancestors(node):
        if isinstance(each, (*LOOPS, *COMPREHENSIONS)) or _is_map(each):
            return RegionSpan("loop", code.path, code.span(each))
        if isinstance(each, (*FUNCTIONS, ast.Lambda)):
            return RegionSpan("function", code.path, code.span(each))
    return RegionSpan("script", code.path, Span(1, 0, 1, 0))


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(dedent(text).lstrip("\n"), encoding="utf-8")


def measure(folder, source, files=None, *, passes=8, fixed=None, limits=SAFETY, **program):
    """Run `source` as main.py, beside `files` and helpers.py, and return what was measured.

    `fixed` replaces the source in memory.
    """
    files = {"main.py": source, "helpers.py": HELPERS, **(files or {})}
    write(folder, files)
    paths = [folder / name for name in files]
    sources = {path: Code(path.read_text(encoding="utf-8"), path) for path in paths}
    findings = [finding for code in sources.values() for finding in marked_findings(code)]
    plan = experiment.plan_as_it_is(findings, sources, passes)
    if fixed:
        texts = {paths[0]: dedent(fixed).lstrip("\n")}
        plan, _ = experiment.plan_with_fixes(plan, sources, texts, passes)
    program = Invocation(**{"python": sys.executable, "script": str(paths[0]), **program})
    recording, limits = Recording(plan), supervisor.Limits(*limits)
    with open(folder / "output", "w+b") as output:
        run = supervisor.run(program, plan.as_json(), recording, limits, output.fileno())
    names = [finding.message for finding in findings]
    verdicts = {names[site]: verdict for site, verdict in judge(plan, recording).items()}
    return Measured(
        verdicts, run, recording, (folder / "output").read_text(encoding="utf-8"), names
    )


def confirm(*arguments, command="confirm", **options):
    """Run the command in a new process, because the program writes to the real standard error."""
    words = [*KERAS_LEAKS, command, "--max-memory=4G", *arguments]
    return subprocess.run(words, capture_output=True, encoding="utf-8", **options)


def results(*arguments, **options):
    done = confirm("--output-format=json", *arguments, **options)
    assert done.returncode in (0, 1) and "The program failed" not in done.stderr, done.stderr
    return json.loads(done.stdout)


def notebook(*cells):
    """Return a notebook's JSON. A text that starts with "# " is a Markdown cell."""
    kinds = [{"cell_type": "markdown" if text.startswith("# ") else "code"} for text in cells]
    listed = [{**kind, "source": dedent(text)} for kind, text in zip(kinds, cells, strict=True)]
    return json.dumps({"cells": listed, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def assert_grows(verdict, kib, tolerance=0.02):
    assert verdict.verdict == "grows", verdict
    assert abs(verdict.bytes_per_pass / (kib * KIB) - 1) < tolerance, verdict


def assert_flat(verdict):
    assert verdict.verdict == "flat", verdict
