"""Runs a notebook's cells through IPython, which only this module needs.

The command sees a notebook as one Python text, the cells joined. So each piece that IPython
compiles gets the notebook's name and that text's line numbers, and with them the same probes.
"""

from __future__ import annotations

import ast
import difflib
import os
import re
import sys
from importlib.util import find_spec
from typing import Any

from IPython.core.compilerop import CachingCompiler
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magics.execution import ExecutionMagics
from traitlets.config import Config

from .loading import ProjectFiles, show_as

MAGIC = "...;"  # What the joined text has in place of a magic such as %time, before its code.
INSTALLER = re.compile(r"\b(?:pip[\d.]*|conda|mamba|micromamba)\s+(?:-\S+\s+)*(?:un)?install\b")


class Compiler(CachingCompiler):
    path = ""
    files: ProjectFiles
    first_line = 1  # This and `lines` are those of the running cell, in the joined text.
    lines: list[str]

    def ast_parse(self, source: str, filename: str = "<unknown>", symbol: str = "exec") -> Any:
        tree = super().ast_parse(source, filename, symbol)
        if not isinstance(tree, ast.Module):
            return tree
        numbers = [0, *(self.first_line + each for each in _align(source.split("\n"), self.lines))]
        node: Any
        for node in ast.walk(tree):
            if getattr(node, "end_lineno", None):
                node.lineno, node.end_lineno = numbers[node.lineno], numbers[node.end_lineno]
        if len(tree.body) == 1 and self._is_after_a_magic(tree.body[0], source):
            stand_in = ast.copy_location(ast.Constant(...), tree.body[0])
            tree.body.insert(0, ast.copy_location(ast.Expr(stand_in), stand_in))
        return self.files.add_probes(tree, self.path)

    def _is_after_a_magic(self, statement: ast.stmt, source: str) -> bool:
        line = "".join(self.lines[statement.lineno - self.first_line :][:1])
        return line.partition(MAGIC)[2].strip() == source.strip()

    def __call__(self, source: Any, filename: str, symbol: str, *rest: Any, **more: Any) -> Any:
        filename = self.path if isinstance(source, ast.AST) else filename
        return super().__call__(source, filename, symbol, *rest, **more)


def _align(piece: list[str], cell: list[str]) -> list[int]:
    """Return the index in the cell of each line of a piece that IPython compiles.

    IPython drops, joins and rewrites lines.
    """
    stripped = [
        [line.strip().replace(MAGIC, "").strip() for line in each] for each in (piece, cell)
    ]
    blocks = difflib.SequenceMatcher(
        None, stripped[0], stripped[1], autojunk=False
    ).get_matching_blocks()
    matches = {ours + n: theirs + n for ours, theirs, size in blocks for n in range(size)}
    indexes = [-1]
    for index in range(len(piece)):
        indexes.append(max(matches.get(index, 0), indexes[-1] + 1))
    return indexes[1:]


class Shell(InteractiveShell):
    def enable_gui(self, gui: Any = None) -> None:
        """Do nothing when `%matplotlib` calls this, as there is no window to keep alive."""

    def system(self, cmd: str) -> None:
        if INSTALLER.search(cmd):
            print(
                f"keras-leaks: skipped, as it would change what is measured: {cmd}", file=sys.stderr
            )
        else:
            self.system_raw(cmd)  # type: ignore[no-untyped-call]

    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        if sys.exc_info()[0] is not SystemExit:  # That is how the command stops the notebook.
            super().showtraceback(*args, **kwargs)


def _probe_profiled_code(compiler: Compiler) -> None:
    """Give probes to the body of `%%prun`, which goes to the profiler as text and not compiled."""
    run_with_profiler: Any = ExecutionMagics._run_with_profiler

    def with_probes(magics: Any, code: str, *rest: Any) -> Any:
        compiled = compiler(compiler.ast_parse(code), compiler.path, "exec")
        return run_with_profiler(magics, compiled, *rest)

    ExecutionMagics._run_with_profiler = with_probes  # type: ignore[method-assign]


def run(path: str, plan: dict[str, Any], files: ProjectFiles) -> Any:
    """Run a notebook's cells, in its folder as Jupyter does, and return the exit status."""
    os.chdir(os.path.dirname(path))
    # Jupyter's back end closes each figure that it shows. With any other, they would pile up.
    inline = find_spec("matplotlib_inline") and "module://matplotlib_inline.backend_inline"
    os.environ.setdefault("MPLBACKEND", inline or "agg")
    config = Config({"HistoryManager": {"enabled": False}})
    scratch = os.path.dirname(plan["events"])
    options = {"ipython_dir": scratch, "xmode": "Plain", "colors": "nocolor"}
    shell: Any = Shell.instance(config=config, compiler_class=Compiler, **options)
    compiler = shell.compile
    compiler.path, compiler.files = path, files
    _probe_profiled_code(compiler)
    text = plan["notebook"]["python"]
    show_as(path, text)
    for cell in plan["notebook"]["cells"]:
        compiler.first_line = cell["first_line"]
        compiler.lines = text.split("\n")[cell["first_line"] - 1 :][: cell["text"].count("\n") + 1]
        result = shell.run_cell(cell["text"], store_history=True)
        error = result.error_before_exec or result.error_in_exec
        if isinstance(error, SystemExit):
            return error.code
        if error:
            offset = f"line {cell['first_line']} of the traceback is its first"
            print(f"keras-leaks: cell {cell['number']} failed; {offset}", file=sys.stderr)
            return 1
    return 0
