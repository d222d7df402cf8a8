"""However a file is laid out, it is cut into pieces that each parse alone."""

import ast
import sys
import sysconfig
import tokenize
from pathlib import Path

import pytest

from flake8_keras_leaks.analysis.engine import Linter
from flake8_keras_leaks.analysis.parsing import nodes as n
from flake8_keras_leaks.analysis.parsing.outline import Outline
from flake8_keras_leaks.analysis.parsing.reading import ParsedModule
from tests.plugin.support import LEAK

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
    "a lone backslash": "v = 1\n\\\ndef f(): pass\n",
    "a decorator in brackets": "@(\n    a\n)\ndef f(): pass\n",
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


def methods_in(node):
    if isinstance(node, FUNCTIONS):
        yield node
    elif isinstance(node, ast.ClassDef):
        for child in node.body:
            yield from methods_in(child)


def functions_in(block):
    for statement in block:
        if isinstance(statement, n.FunctionDef):
            yield statement
        elif isinstance(statement, n.ClassDef):
            yield from functions_in(statement.body)


def assert_agrees_with_ast(source):
    expected = [each for node in ast.parse(source).body for each in methods_in(node)]
    functions = functions_in(ParsedModule(Outline("a.py", source)).body)
    assert [(each.name, each.code.site[0], each.code.site[2]) for each in functions] == [
        (each.name, each.lineno, each.end_lineno) for each in expected
    ]


@pytest.mark.parametrize("source", AWKWARD.values(), ids=AWKWARD)
def test_awkward_layouts(source):
    assert_agrees_with_ast(source)


@pytest.mark.parametrize("module", ["argparse", "ast", "dataclasses", "tokenize", "typing"])
def test_real_modules(module):
    with tokenize.open(Path(sysconfig.get_path("stdlib"), f"{module}.py")) as file:
        assert_agrees_with_ast(file.read())


def test_methods_are_cut_out_of_their_classes():
    (statement,) = Outline("a.py", AWKWARD["nested classes"]).statements
    assert [(each.block.name, each.start) for each in statement.definitions] == [("f", 2), ("g", 3)]


@pytest.mark.parametrize("code", AWKWARD.values(), ids=AWKWARD)
def test_a_leak_below_is_found_where_it_is(tmp_path, code):
    source = f"{code}\n{LEAK}"
    (finding,) = Linter().check(source, tmp_path / "a.py")
    assert (finding.code, finding.span.line) == ("KLK101", source.count("\n"))
