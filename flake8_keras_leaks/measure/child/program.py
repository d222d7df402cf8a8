"""Runs the user's program as Python would, with probes in it and in its workers."""

from __future__ import annotations

import atexit
import builtins
import gc
import json
import os
import runpy
import sys
import types
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from typing import Any

from . import stopping
from .hooks import Hooks
from .instrument import source_file
from .loading import ProjectFiles
from .readings import report_to, start_event, whole_heap
from .sampler import Sampler
from .traced import FlaggedLines

PLAN_VARIABLE = "KERAS_LEAKS_PLAN"  # Also in workers/sitecustomize.py.
STARTED_VARIABLE = "KERAS_LEAKS_STARTED"  # A Python that finds it set is a worker.


def main(plan_file: str, loaded_by_python: set[str]) -> None:
    plan = _read(plan_file)
    files = _install(plan, is_worker=False)
    os.environ.update(joining_environment(plan_file))

    script, module = plan["script"], plan["module"]
    home = os.getcwd() if module else os.path.dirname(os.path.realpath(script))
    if plan["notebook"]:
        from . import notebook  # Before the notebook's own modules can shadow IPython's.
    if not getattr(sys.flags, "safe_path", False):
        sys.path[0] = home
    _unshadow(home, set(sys.modules) - loaded_by_python)
    sys.argv = [script or "-m", *plan["arguments"]]
    if plan["notebook"]:
        sys.exit(notebook.run(os.path.realpath(script), plan, files))
    _run_as_main(script, module, files, plan_file)


def _run_as_main(script: str, module: str | None, files: ProjectFiles, plan_file: str) -> None:
    program = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(program)["__builtins__"] = builtins
    try:
        if module:
            runpy._run_module_as_main(module)  # type: ignore[attr-defined]  # What `-m` calls.
        else:
            path = program.__file__ = os.path.abspath(script)
            program.__loader__ = SourceFileLoader("__main__", path)
            exec(files.code(path), vars(program))
    except KeyboardInterrupt:
        if not stopping.is_asked_to_stop(os.path.dirname(plan_file)):
            raise
    except Exception as error:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_globals is globals():
            traceback = traceback.tb_next
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        sys.exit(1)


def join(plan_file: str, loaded_by_python: set[str]) -> None:
    """Measure a Python process that a command or the program starts. It runs by itself."""
    plan = _read(plan_file)
    files = _install(plan, is_worker=STARTED_VARIABLE in os.environ)
    script = plan["script"]
    if sys.argv[0].endswith(".py") and sys.argv[0] in files:
        _take_over_script(script := sys.argv[0], files, plan_file)
    home = os.path.dirname(os.path.realpath(script)) if script else os.getcwd()
    _unshadow(home, set(sys.modules) - loaded_by_python)


def _take_over_script(script: str, files: ProjectFiles, plan_file: str) -> None:
    """Have Python run the script of its command line through us, so that it gets probes.

    Python compiles a script in C, out of our reach. But first it asks the path hooks whether the
    script is a thing to import from, such as a zip file, and if so it calls `runpy` instead.
    """
    path, internals = os.path.realpath(script), vars(runpy)
    run_module = internals["_run_module_as_main"]

    def claim(entry: str) -> Any:
        if os.path.realpath(entry) != path:
            raise ImportError
        internals["_run_module_as_main"] = run
        return True

    def run(*_: object) -> None:
        internals["_run_module_as_main"] = run_module
        sys.path_hooks.remove(claim)
        sys.path_importer_cache.pop(sys.path.pop(0), None)
        if not getattr(sys.flags, "safe_path", False):
            sys.path.insert(0, os.path.dirname(path))
        _run_as_main(script, None, files, plan_file)

    sys.path_hooks.append(claim)


def joining_environment(plan_file: str) -> dict[str, str]:
    """Return the variables with which each new Python joins the measurement.

    A worker that is not forked is a new interpreter, which runs `sitecustomize` first.
    """
    folders = os.path.join(os.path.dirname(__file__), "workers"), os.getenv("PYTHONPATH")
    return {PLAN_VARIABLE: plan_file, "PYTHONPATH": os.pathsep.join(filter(None, folders))}


def _read(plan_file: str) -> Any:
    with open(plan_file, encoding="utf-8") as file:
        return json.load(file)


def _install(plan: dict[str, Any], is_worker: bool) -> ProjectFiles:
    folder, hooks = os.path.dirname(plan["events"]), Hooks()

    def report(event: dict[str, Any]) -> None:
        report_to(plan["events"], event)
        if event["event"] == "sample" and event["passes"][event["key"]] in plan["checkpoints"]:
            stopping.wait_for_the_command(folder)

    files = ProjectFiles(plan, lambda keys: report({"event": "file", "keys": keys}))
    gauge = whole_heap()
    sampler = Sampler(
        report,
        lambda frame: source_file(frame.f_code) in files,
        plan["dense_passes"],
        gauge,
        lambda region: region.line in files.requests(region.origin).regions,
    )
    sampler.counters.listen(hooks)
    sampler.install()
    vars(builtins).update(
        keras_leaks_reached=FlaggedLines(report, sampler.counters.totals, hooks).reach,
        keras_leaks_imported=sampler.note_imports,
    )
    hooks.on_import("tensorflow.python.autograph.pyct.parser", files.serve_autograph)
    files.serve_imports()
    if plan["has_runner"] or is_worker:  # multiprocessing gives a worker the script through runpy.
        files.serve_compile()
    if plan["fixed_texts"]:
        sys.meta_path.append(types.SimpleNamespace(find_spec=_find_this_package))
    atexit.register(sampler.stop)
    atexit.register(gc.unfreeze)  # So that the libraries' finalizers run.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=sampler.restart)
    if not is_worker or sys.platform == "win32":
        stopping.exit_when_asked(folder, sampler.stop)
    if not is_worker:
        os.environ[STARTED_VARIABLE] = "1"
        report(start_event(gauge))
    return files


def _find_this_package(name: str, *_: object) -> ModuleSpec | None:
    """Return the import spec of this package or of a copy of `release`, and None for the rest.

    A fix may import `release`, into an interpreter that does not have it installed.
    """
    package = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    if name.rpartition(".")[2].startswith("keras_release"):  # The project's copy is not written.
        return spec_from_file_location(name, os.path.join(package, "runtime", "keras_release.py"))
    above = os.path.dirname(package)
    return PathFinder.find_spec(name, [above]) if name == "flake8_keras_leaks" else None


def _unshadow(home: str, ours: set[str]) -> None:
    """Let the program import its own `statistics.py`, though we loaded the standard one first."""
    for name in ours:
        top = os.path.join(home, name.partition(".")[0])
        if os.path.isfile(f"{top}.py") or os.path.isfile(os.path.join(top, "__init__.py")):
            del sys.modules[name]
