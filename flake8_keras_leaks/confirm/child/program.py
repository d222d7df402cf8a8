"""Runs the user's program as Python would, with probes in the files of the plan."""

from __future__ import annotations

import ast
import builtins
import ctypes
import json
import linecache
import os
import runpy
import signal
import sys
import types
from importlib.machinery import SourceFileLoader
from typing import Any

from . import graphs
from .instrument import instrumented
from .probes import Probes

PR_SET_PDEATHSIG = 1


class Sources:
    """The files of the plan. They are compiled from memory, and no bytecode of them is cached."""

    def __init__(self, files: dict[str, Any]) -> None:
        self._files = files
        self._compile: Any = builtins.compile

    def __contains__(self, filename: object) -> bool:
        return isinstance(filename, str) and os.path.realpath(filename) in self._files

    def text(self, filename: str) -> str:
        return str(self._files[os.path.realpath(filename)]["source"])

    def tree(self, filename: str, parsed: ast.Module | None = None) -> ast.Module:
        file = self._files[os.path.realpath(filename)]
        if parsed is not None and not file["fixed"]:
            return instrumented(parsed, file["marks"])
        tree = self._compile(file["source"], filename, "exec", ast.PyCF_ONLY_AST, True)
        return instrumented(tree, file["marks"])

    def code(self, filename: str, parsed: ast.Module | None = None) -> types.CodeType:
        file = self._files[os.path.realpath(filename)]
        # Python takes more deeply nested code as a text than as a tree.
        source = self.tree(filename, parsed) if file["marks"] else parsed or file["source"]
        if file["fixed"]:  # Tracebacks and `inspect` must see the text that runs.
            lines = [f"{line}\n" for line in file["source"].split("\n")]
            linecache.cache[filename] = (len(file["source"]), None, lines, filename)
        code: types.CodeType = self._compile(source, filename, "exec", dont_inherit=True)
        return code

    def serve_imports(self) -> None:
        get_code = SourceFileLoader.get_code

        def from_plan(loader: SourceFileLoader, name: str) -> types.CodeType | None:
            return self.code(loader.path) if loader.path in self else get_code(loader, name)

        SourceFileLoader.get_code = from_plan  # type: ignore[assignment, method-assign]

    def serve_compile(self) -> None:
        """For runners such as Streamlit, which read and compile a script by themselves."""

        def from_plan(
            source: Any, filename: Any, mode: str, flags: int = 0, *rest: Any, **kw: Any
        ) -> Any:
            if mode == "exec" and not flags & ast.PyCF_ONLY_AST and filename in self:
                return self.code(filename, source if isinstance(source, ast.Module) else None)
            kw = kw if rest else {**kw, "dont_inherit": True}  # Not this file's `annotations`.
            return self._compile(source, filename, mode, flags, *rest, **kw)

        builtins.compile = from_plan


def main(plan_file: str, loaded_by_python: set[str]) -> None:
    if sys.platform == "linux":  # Do not outlive a parent that is killed outright.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    with open(plan_file, encoding="utf-8") as file:
        plan = json.load(file)
    sources = Sources(plan["files"])
    sources.serve_imports()
    if any(scope["kind"] == "script" for scope in plan["scopes"]):
        sources.serve_compile()
    graphs.hook_on_import(sources)
    Probes(plan).install()

    script, module = plan["script"], plan["module"]
    home = os.getcwd() if module else os.path.dirname(os.path.realpath(script))
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = home
    _unshadow(home, set(sys.modules) - loaded_by_python)
    sys.argv = [script or "-m", *plan["arguments"]]
    program = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(program)["__builtins__"] = builtins
    try:
        if module:
            runpy._run_module_as_main(module)  # type: ignore[attr-defined]  # What `-m` calls.
        else:
            path = program.__file__ = os.path.abspath(script)
            program.__loader__ = SourceFileLoader("__main__", path)
            exec(sources.code(path), vars(program))
    except Exception as error:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_globals is globals():
            traceback = traceback.tb_next
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        sys.exit(1)


def _unshadow(home: str, ours: set[str]) -> None:
    """Let the program import its own `statistics.py`, though we loaded the standard one first."""
    for name in ours:
        top = os.path.join(home, name.partition(".")[0])
        if os.path.isfile(f"{top}.py") or os.path.isfile(os.path.join(top, "__init__.py")):
            del sys.modules[name]
