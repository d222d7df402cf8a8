"""However a file is laid out, each piece of it parses alone, and libcst knows where it is."""

import ast
import sys
import sysconfig
import tokenize
from dataclasses import fields, is_dataclass
from pathlib import Path

import libcst
import pytest

from flake8_keras_leaks.analysis.engine import Linter
from flake8_keras_leaks.analysis.parsing import nodes as n
from flake8_keras_leaks.analysis.parsing.outline import Outline
from flake8_keras_leaks.analysis.parsing.pieces import Piece
from flake8_keras_leaks.analysis.parsing.reading import ParsedModule
from flake8_keras_leaks.documents.code import Code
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
    "a space that libcst drops": "try: pass\nexcept A : f(g())\n",
    "what libcst rejects": "def f():\n  (v): int = g( 'é', h() )\n  return (k.m\n  (1))\n",
    "a long table": f"v = [{'1,' * 2000}], f( g() )\n",
    "generators": "f (a for a in b)\nf((a for a in b), ((c for c in d)))\n(f(\na for a in b\n))\n",
    "a header on several lines": "class A(\n  f(),\n):  # b\n\n  # c\n  @d()\n  def g(): e();\n",
    "a last semicolon": "for a in b:\n  if c:\n    f() ;  # d\nwhile e: f(); g(); \n",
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


def sites_in(node):
    if isinstance(node, n.Site):
        yield node
    elif isinstance(node, n.FunctionDef):
        yield from sites_in([node.code, node.decorators])
    elif isinstance(node, list | tuple):
        for item in node:
            yield from sites_in(item)
    elif isinstance(node, dict):
        yield from sites_in(list(node.values()))
    elif is_dataclass(node):
        yield from sites_in([getattr(node, each.name) for each in fields(node)])


def assert_agrees_with_ast(source):
    """Fixes and baselines look up a finding's span in `ast`'s tree."""
    code = Code(source, Path())
    nodes = [code.node_at(each.span) for each in sites_in(ParsedModule(Outline("a", source)).body)]
    assert None not in nodes
    assert {each for each in ast.walk(code.tree) if isinstance(each, FUNCTIONS)} <= set(nodes)


@pytest.mark.parametrize("source", AWKWARD.values(), ids=AWKWARD)
def test_awkward_layouts(source):
    assert_agrees_with_ast(source)


@pytest.mark.parametrize("module", ["argparse", "ast", "dataclasses", "tokenize", "typing"])
def test_real_modules(module):
    with tokenize.open(Path(sysconfig.get_path("stdlib"), f"{module}.py")) as file:
        assert_agrees_with_ast(file.read())


@pytest.fixture
def parsed_texts(monkeypatch):
    texts, parse = [], libcst.parse_module
    monkeypatch.setattr(libcst, "parse_module", lambda text: texts.append(text) or parse(text))
    return texts


def test_libcst_gets_a_method_as_it_was_written_and_only_when_it_is_needed(parsed_texts):
    method = "  def f(a: int):\n    'Text.'\n\n    # A comment.\n    assert a, g()"
    (cls,) = ParsedModule(Outline("a.py", f"class A:\n{method}\n  def h(): 0\n")).body
    assert not any("def" in text for text in parsed_texts)
    assert cls.body[0].code.positional == ["a"]
    assert method in parsed_texts[-1]


def test_positions_are_worked_out_only_for_the_pieces_of_a_finding(tmp_path, monkeypatch):
    asked, span = set(), Piece.span
    monkeypatch.setattr(Piece, "span", lambda *a: asked.add(a[0].lines.start) or span(*a))
    source = "import keras\nprint(1)\nfor i in range(9): print(i)\n"
    source += "for i in range(9): keras.Sequential([keras.layers.Dense(1)])\n"
    assert len(Linter().check(source, tmp_path / "a.py")) == 1
    assert asked == {4}


@pytest.mark.parametrize("code", AWKWARD.values(), ids=AWKWARD)
def test_a_leak_below_is_found_where_it_is(tmp_path, code):
    source = f"{code}\n{LEAK}"
    (finding,) = Linter().check(source, tmp_path / "a.py")
    assert (finding.code, finding.span.line) == ("KLK101", source.count("\n"))
