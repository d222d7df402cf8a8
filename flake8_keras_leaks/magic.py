"""The IPython extension: `%%keras_leaks`, and a warning when a cell grows from run to run."""

from __future__ import annotations

import ast
import inspect
import itertools
import linecache
import sys
import types
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from IPython.core.error import UsageError
from IPython.display import Image, display

from flake8_keras_leaks.analysis.target.environments import tensorflow_in
from flake8_keras_leaks.documents.cells import Cell
from flake8_keras_leaks.documents.document import Document
from flake8_keras_leaks.measure.child.hooks import Hooks
from flake8_keras_leaks.measure.child.instrument import instrument
from flake8_keras_leaks.measure.in_process.reruns import Reruns
from flake8_keras_leaks.measure.in_process.sampling import sampling
from flake8_keras_leaks.measure.judging.measurement import Measurement
from flake8_keras_leaks.measure.report.conclusion import conclusion
from flake8_keras_leaks.measure.report.rows import ShownLine
from flake8_keras_leaks.measure.report.text import kept_text, print_report
from flake8_keras_leaks.measure.tabulating import rows_of_regions
from flake8_keras_leaks.project.settings import SettingsError
from flake8_keras_leaks.workspace.api import Options, Workspace
from flake8_keras_leaks.workspace.display import printable

NAME = "keras_leaks"
TIMED = "<timed exec>"  # The file name that `%%time` gives its body.
COARSER = (
    "This kernel was running before the measurement, with the usual allocator, so these figures "
    "are coarser than those of `keras-leaks watch`: they are {}."
)
_texts = itertools.count()
_while_loaded = ExitStack()


def register(shell: Any) -> None:
    def keras_leaks(line: str, cell: str) -> None:
        """Lint this cell, run it, and show which of its loops keep memory, and why.

        The functions and classes of earlier cells are measured too. Interrupt the kernel to get the
        report of a long cell early.
        """
        if line.strip():
            raise UsageError(f"%%{NAME} takes no arguments")
        _lint(shell, cell)
        _watch(shell, cell)

    shell.register_magic_function(keras_leaks, "cell", NAME)
    unregister()
    _follow_reruns(shell)


def unregister() -> None:
    _while_loaded.close()


def _follow_reruns(shell: Any) -> None:
    reruns, depth = Reruns(shell.user_global_ns, _while_loaded.enter_context(Hooks())), 0

    def before(cell: Any) -> None:
        nonlocal depth
        if (depth := depth + 1) == 1:  # A cell magic runs its body as a cell within the cell.
            reruns.before(getattr(cell, "cell_id", None) or cell.raw_cell)

    def after(_: object) -> None:
        nonlocal depth
        if (depth := max(depth - 1, 0)) == 0 and (leak := reruns.after()):
            print(printable(_about_reruns(leak)), file=sys.stderr)

    for event, listener in (("pre_run_cell", before), ("post_run_cell", after)):
        shell.events.register(event, listener)
        _while_loaded.callback(shell.events.unregister, event, listener)


def _about_reruns(leak: Measurement) -> str:
    assert leak.candidate and leak.cause
    holder = leak.candidate.holder or ""
    cure = leak.cause.advice or "Restart the kernel to free it."
    if holder.startswith(("Out", "_")):
        cure = "End the last line with a semicolon, so that IPython does not keep its result."
    text = (
        f"keras-leaks: each run of this cell keeps {kept_text(leak)}, over {leak.passes} runs. "
        f"Cause: {leak.candidate.explanation}. Cure: {cure}"
    )
    return text.replace(" on each pass,", " at the top of the cell,").replace(
        "each pass", "each run"
    )


def _lint(shell: Any, text: str) -> None:
    """Print the findings in a cell. The cells that have run before say what its names mean."""
    history = shell.history_manager.input_hist_raw if shell.history_manager else []
    earlier = [Cell(_without_magic(each), n) for n, each in enumerate(history) if each]
    this = Cell(f"\n{text}", len(history))
    if earlier and earlier[-1].text.strip() == text.strip():
        this = earlier.pop()
    document = Document(Path.cwd() / "notebook.ipynb", [*earlier, this])
    workspace = Workspace(Options(tensorflow=tensorflow_in(Path(sys.prefix))))
    try:
        findings = [workspace.diagnostic(each, document) for each in workspace.findings(document)]
    except SettingsError as error:
        raise UsageError(str(error)) from error
    own = [each for each in findings if each.location.cell is this]
    for each in own:
        print(printable(f"line {each.location.span.line}: {each.code} {each.message}"))
        print(f"help: {printable(each.help)}\n" if each.help else "")
    if not own:
        print("The linter finds nothing in this cell.\n")


def _without_magic(text: str) -> str:
    return text.replace(f"%%{NAME}", "", 1)


class _AddProbes:
    """Puts probes into each tree that IPython runs, as one of its `ast_transformers`."""

    def visit(self, tree: ast.AST) -> ast.AST:
        if isinstance(tree, ast.Module):
            instrument(tree, f"text {next(_texts)}")
        return tree


def _watch(shell: Any, text: str) -> None:
    def in_notebook(frame: types.FrameType) -> bool:
        return frame.f_globals is shell.user_global_ns

    probes = _AddProbes()
    with ExitStack() as stack:
        sampler, samples_so_far = stack.enter_context(sampling(in_notebook))
        sampler.install()
        _probe_earlier_functions(shell.user_global_ns, stack)
        shell.ast_transformers.append(probes)
        stack.callback(
            lambda: probes in shell.ast_transformers and shell.ast_transformers.remove(probes)
        )
        # A cell magic has to come first. Else this line gives the others their usual numbers.
        header = f"# %%{NAME} {next(_texts)}\n"
        outcome = shell.run_cell(text if text.lstrip().startswith("%%") else header + text)
        sampler.stop()
        samples = samples_so_far()

    def locate(filename: str, line: int) -> ShownLine:
        is_this_cell = filename == TIMED or linecache.getline(filename, 1) == header
        return _in_this_cell(text, filename, line) if is_this_cell else _in(shell, filename, line)

    rows = list(rows_of_regions(samples, [], locate))
    print_report(rows)
    if sentence := conclusion([row.measurement for row in rows])[1]:
        print(f"\n{sentence}" if rows else sentence)
    if samples.coarse_gauge:
        print(f"\n{COARSER.format(samples.coarse_gauge)}")
    grown = [row for row in rows if row.measurement.keeps_memory]
    if grown and find_spec("matplotlib") and hasattr(shell, "kernel"):
        from flake8_keras_leaks.measure.report.plot import draw

        display(Image(draw(grown, "png")))  # type: ignore[no-untyped-call]
    if not outcome.success:
        raise UsageError("the cell did not run to its end")  # So that "Run all" stops here.


def _probe_earlier_functions(namespace: dict[str, Any], undo: ExitStack) -> None:
    """Give the notebook's functions code with probes, until `undo` is closed."""
    compiled: dict[str, dict[tuple[str, int], types.CodeType]] = {}
    for function in _functions(namespace):
        code = function.__code__
        if code.co_filename not in compiled:
            compiled[code.co_filename] = {}
            with suppress(SyntaxError):
                tree = ast.parse("".join(linecache.getlines(code.co_filename)))
                instrument(tree, f"text {next(_texts)}")
                flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
                module = compile(tree, code.co_filename, "exec", flags, dont_inherit=True)
                compiled[code.co_filename] = dict(_code_objects(module))
        probed = compiled[code.co_filename].get((code.co_name, code.co_firstlineno))
        if probed and probed.co_freevars == code.co_freevars:
            function.__code__ = probed
            undo.callback(setattr, function, "__code__", code)


def _functions(namespace: dict[str, Any]) -> set[types.FunctionType]:
    values = list(namespace.values())
    classes = [each for each in values if issubclass(type(each), type)]
    values += [
        value for each in classes if each.__module__ == "__main__" for value in vars(each).values()
    ]
    values += [inspect.getattr_static(each, "__wrapped__", None) for each in values]
    functions = (each for each in values if type(each) is types.FunctionType)
    return {each for each in functions if each.__globals__ is namespace}


def _code_objects(code: types.CodeType) -> Iterator[tuple[tuple[str, int], types.CodeType]]:
    for each in code.co_consts:
        if isinstance(each, types.CodeType):
            yield (each.co_name, each.co_firstlineno), each
            yield from _code_objects(each)


def _in_this_cell(text: str, filename: str, line: int) -> ShownLine:
    lines = ["", *text.split("\n")]
    if filename == TIMED:  # Its lines count from the first one below the cell magics.
        line += next(n for n, each in enumerate(lines) if each.strip() and each[:2] != "%%")
    code = "".join(lines[line - 1 : line]).strip()
    return ShownLine(filename, None, line, f"line {line}", code)


def _in(shell: Any, filename: str, line: int) -> ShownLine:
    _, name = shell.compile.format_code_name(filename) or (None, "An earlier cell")
    code = linecache.getline(filename, line).strip()
    return ShownLine(filename, None, line, f"{name} line {line}", code)
