"""The layout is found in the text alone, so it is compared with what Python's parser says."""

import ast
import sys
import sysconfig
import tokenize
from pathlib import Path

import pytest

from flake8_keras_leaks.analysis.layout import Layout
from flake8_keras_leaks.engine import Linter

from .support import LEAK

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
AWKWARD = {
    "form feeds": "\f\ndef f(): pass\n\fdef g():\n  \f  pass\nclass A:\n \f  def h(): pass\n",
    "tabs": "class A:\n\tdef f(self):\n\t\tpass\n\tdef g(self): pass\n\tv = 1\n",
    "decorators": "@a\n\n# b\n@c(\n1)\nclass A:\n    @d\n    async  def f(): pass\nv = 1\n",
    "nested classes": "class A:\n class B:\n  def f(): 0\n def g():\n  class C:\n   def h(): 0\n",
    "conditional methods": "class A:\n    if k:\n        def f(): pass\n    def g(): pass\n",
    "clauses": "try: pass\nexcept(A): pass\nelse : pass\nfinally:0\nif k: 0\nelif-k: 0\nv = 1\n",
    "names like clauses": "if k: pass\nelse_ = 1\nelsewhere = 2\nexcepté = 3\ndefine = 4\n",
    "code in a string": 'def f():\n    return """\ndef g(): (\n"""\nv = "\\\ndef h(): pass"\n',
    "comments": "def f():\n# def g(): it's (\n    pass  # \\\ndef h(): pass\n",
    "continued lines": "def f():\n    v = [\n1]\n    return \\\nv\ndef \\\n g(): pass\n",
    "semicolons": "u = 1; v = 2\nclass A: w = 3; x = 4\n",
    "other scripts": "def मॉडल(): pass\nclass Été:\n    def 模型(self): pass\n",
    "no final newline": "v = 1\ndef f():\n    pass",
}
if sys.version_info >= (3, 12):
    AWKWARD |= {
        "a bracket in an f-string's own quotes": """v = f"é{k.split("(")[0]}"\n""",
        "a hash in an f-string's own quotes": """def f():\n    g(Rf'{'#'.join(k)}')\n""",
        "an f-string in an f-string": """v = f"{f"{k["["]}" + "'"}" f'\\''\n""",
        "lines in a field": """v = f"a {\nk # it's\n} ("\n""",
        "code in a field": 'v = f"""{g("""\ndef a(): pass\n""")}"""\n',
    }
DOUBTFUL = {"a lone backslash": "v = 1\n\\\ndef f(): pass\n", "an open bracket": "v = (\nw = 2\n"}


def methods_in(node):
    if isinstance(node, FUNCTIONS):
        yield node
    elif isinstance(node, ast.ClassDef):
        for child in node.body:
            yield from methods_in(child)


def assert_agrees_with_ast(source):
    nodes = {}
    for node in ast.parse(source).body:
        first = min(each.lineno for each in [node, *getattr(node, "decorator_list", [])])
        nodes.setdefault(first - 1, node)
    statements = Layout(source).statements
    assert [each.start for each in statements] == list(nodes)
    lines = source.split("\n")
    for statement, node in zip(statements, nodes.values(), strict=True):
        functions = {each.lineno - 1: each for each in methods_in(node)}
        for definition in statement.definitions:
            function = functions[definition.start]
            below = "\n".join(lines[function.end_lineno : definition.end])
            assert definition.name == function.name
            assert definition.end >= function.end_lineno
            assert not ast.parse(below).body


@pytest.mark.parametrize("source", AWKWARD.values(), ids=AWKWARD)
def test_awkward_layouts(source):
    assert_agrees_with_ast(source)


@pytest.mark.parametrize("module", ["argparse", "ast", "dataclasses", "tokenize", "typing"])
def test_real_modules(module):
    with tokenize.open(Path(sysconfig.get_path("stdlib"), f"{module}.py")) as file:
        assert_agrees_with_ast(file.read())


def test_methods_are_cut_out_of_their_classes():
    (statement,) = Layout(AWKWARD["nested classes"]).statements
    assert [(each.name, each.start) for each in statement.definitions] == [("f", 2), ("g", 3)]


@pytest.mark.parametrize("source", DOUBTFUL.values(), ids=DOUBTFUL)
def test_in_doubt_the_module_is_one_piece(source):
    (statement,) = Layout(source).statements
    assert (statement.start, statement.end) == (0, len(source.split("\n")))


@pytest.mark.parametrize("code", [*AWKWARD.values(), DOUBTFUL["a lone backslash"]])
def test_a_leak_below_is_found_where_it_is(tmp_path, code):
    source = f"{code}\n{LEAK}"
    (finding,) = Linter().check(source, tmp_path / "a.py")
    assert (finding.code, finding.span.line) == ("KLK101", source.count("\n"))
