"""A cell is read as IPython's own transformer reads it."""

import ast
import random
import textwrap

import pytest
from IPython.core.inputtransformer2 import TransformerManager
from IPython.core.magics import BasicMagics, ExecutionMagics, NamespaceMagics, OSMagics

from flake8_keras_leaks.documents.ipython.cells import as_python, header
from flake8_keras_leaks.documents.ipython.translation import numbered

STATEMENTS = [
    *("x = f(1)", "# it's a comment?", "", "x = (1\n  % 2\n  != 3)", "x = 1 \\\n  % 2", "x %= 2"),
    *('s = """\n!not a command (\n%time no\n"""', "s = 'why?'", "f(a=1)  # why?", "time = 1"),
    *("run (\n  1)", "s = f'{x!r} ('", "def g():\n    ...", "await f()", "x = -y[a==b]"),
    *("!ls", "!!ls -l", "!echo it's (", "!wget a \\\n  b c", "!echo $HOME `x` 0b12", "! ls?"),
    *("x = !ls", "x=!ls", "d['k'] = !ls", "a, *b = !ls", "f(a=1).b = !ls '", "x: list = !ls"),
    *("(a,\n b) = !ls", "x = \\\n  !ls", "if x: y = !ls", "x = !a \\\n  b", "größe = !ls"),
    *("%matplotlib inline", "%env A=1", "x = %pwd", "d['='] = %sx ls (", "%cd 'a", "%time"),
    *("x?", "x??", "?x", "??x", "?", "x[0]?", "x[-1].y??", "np.*load*?", "%time?", "x = y?"),
    *("/f a b", ",f a b", ";f a b", "/f", ",f"),
    *("%time x = f()", "x = %time f()", "%time f(); g()", "%time x = \\\n  f()", "%time !ls"),
    *("%time for a in b: f(a)", "%time f('?')  # why"),
]
WRAPPERS = [
    lambda cell: cell,
    lambda cell: f"\n  \n{cell}\n",
    lambda cell: f"for i in range(3):\n{textwrap.indent(cell, '    ')}\n    pass\nafter()",
    lambda cell: f"%%time\n{cell}",
    lambda cell: f"%%capture out\n%%time\n{cell}",
    lambda cell: textwrap.indent(f"before()\n{cell}", "  "),
    lambda cell: ">>> before()\n" + textwrap.indent(cell, "... ", lambda _: True),
    lambda cell: "In [9]: before()\n" + textwrap.indent(cell, "   ...: ", lambda _: True),
]


class Plain(ast.NodeTransformer):
    """Makes both readings alike: timed code in its place, and one name for any other command."""

    def visit_Expr(self, node):
        if isinstance(node.value, ast.Constant):
            return None
        timed = self.timed(node.value)
        return self.generic_visit(node) if timed is None else timed

    def visit_Call(self, node):
        if timed := self.timed(node):
            return timed[0].value
        is_command = ast.unparse(node).startswith("get_ipython()")
        return ast.Name("command", ast.Load()) if is_command else self.generic_visit(node)

    def visit_If(self, node):
        node = self.generic_visit(node)
        return node.body if ast.unparse(node.test) == "True" else node

    def visit_Constant(self, node):
        """IPython takes the margin off the lines of a string too, which changes no finding."""
        return ast.Constant(" ".join(node.value.split())) if isinstance(node.value, str) else node

    def timed(self, call):
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("_magic"):
            name, *_, code = (argument.value for argument in call.args)
            if name in ("time", "capture") and (code or len(call.args) == 3):
                return as_ipython_reads(code).body
        return None


def as_ipython_reads(cell):
    return Plain().visit(ast.parse(TransformerManager().transform_cell(cell)))


def as_we_read(cell):
    lines = as_python(numbered(cell.split("\n")))
    assert [line.number for line in lines] == list(range(1, cell.count("\n") + 2))
    return Plain().visit(ast.parse("\n".join([header(lines), *(line.text for line in lines)])))


def count_agreements(cells):
    count = 0
    for cell in cells:
        try:
            expected = ast.dump(as_ipython_reads(cell))
        except SyntaxError:  # Each release of IPython refuses a few of them.
            continue
        assert ast.dump(as_we_read(cell)) == expected, cell
        count += 1
    return count


@pytest.mark.parametrize("wrap", WRAPPERS)
def test_each_statement(wrap):
    assert count_agreements(map(wrap, STATEMENTS)) > 0.9 * len(STATEMENTS)


def test_statements_in_any_order():
    generator = random.Random(0)
    # IPython takes a command with an open bracket, and all down to a later `?`, for help.
    statements = [each for each in STATEMENTS if not each.endswith("(")]
    cells = ("\n".join(generator.choices(statements, k=4)) for _ in range(300))
    assert count_agreements(generator.choice(WRAPPERS)(cell) for cell in cells) > 240


def test_ipythons_line_magics_work_without_their_percent_sign():
    for group in (BasicMagics, ExecutionMagics, NamespaceMagics, OSMagics):
        for name in group.magics["line"]:
            assert ast.unparse(as_we_read(f"{name} some words")) == "command", name


@pytest.mark.parametrize(
    "cell",
    ["f(x)?", "x = y = !ls", "x += !ls", "f(!ls)", "x = (\n!ls", "ls = = 1", "no such magic"],
)
def test_what_ipython_refuses_is_an_error(cell):
    for read in (as_ipython_reads, as_we_read):
        with pytest.raises(SyntaxError):
            read(cell)
