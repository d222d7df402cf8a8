"""Runs the user's program as Python would, with probes in it and in its workers."""

from __future__ import annotations

import atexit
import builtins
import ctypes
import functools
import gc
import json
import os
import runpy
import signal
import sys
import types
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from typing import Any

from . import graphs, meter
from .hooks import Hooks
from .instrument_all import source_file
from .loading import PlannedFiles, ProbedFiles, ProjectFiles
from .probes import Probes
from .readings import report_to, whole_heap
from .sampler import Sampler

PR_SET_PDEATHSIG = 1
PLAN_VARIABLE = "KERAS_LEAKS_PLAN"  # Also in workers/sitecustomize.py.


def main(plan_file: str, loaded_by_python: set[str]) -> None:
    if sys.platform == "linux":  # Do not outlive a parent that is killed outright.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    plan = _read(plan_file)
    files, probes = _install(plan, is_worker=False)
    _exit_on_sigterm(probes)
    _reach_workers(plan_file)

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
    program = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(program)["__builtins__"] = builtins
    try:
        if module:
            runpy._run_module_as_main(module)  # type: ignore[attr-defined]  # What `-m` calls.
        else:
            path = program.__file__ = os.path.abspath(script)
            program.__loader__ = SourceFileLoader("__main__", path)
            exec(files.code(path), vars(program))
    except Exception as error:
        traceback = error.__traceback__
        while traceback and traceback.tb_frame.f_globals is globals():
            traceback = traceback.tb_next
        sys.excepthook(type(error), error.with_traceback(traceback), traceback)
        sys.exit(1)


def join(plan_file: str, loaded_by_python: set[str]) -> None:
    """Measure a Python process that the program has started. It goes on to run by itself."""
    plan = _read(plan_file)
    _install(plan, is_worker=True)
    home = os.path.dirname(os.path.realpath(plan["script"])) if plan["script"] else os.getcwd()
    _unshadow(home, set(sys.modules) - loaded_by_python)


def _read(plan_file: str) -> Any:
    with open(plan_file, encoding="utf-8") as file:
        return json.load(file)


def _install(plan: dict[str, Any], is_worker: bool) -> tuple[ProbedFiles, Probes | Sampler]:
    report = functools.partial(report_to, plan["events"])
    files: ProbedFiles
    probes: Probes | Sampler
    if plan["command"] == "watch":
        files = ProjectFiles(plan["folders"], lambda keys: report({"event": "file", "keys": keys}))
        probes = Sampler(
            report, lambda frame: source_file(frame.f_code) in files, plan["passes"], whole_heap()
        )
        probes.named.update(plan["named"])
        probes.counters.listen(Hooks())
        atexit.register(probes.stop)
        has_runner = bool(plan["module"] or plan["notebook"])
    else:
        files = PlannedFiles(plan["files"])
        probes = Probes(plan, report, is_worker)
        graphs.hook_on_import(files)
        if any(file["fixed"] for file in plan["files"].values()):
            sys.meta_path.append(types.SimpleNamespace(find_spec=_find_this_package))
        has_runner = any(region["kind"] == "script" for region in plan["regions"])
    files.serve_imports()
    if has_runner or is_worker:  # multiprocessing gives a new worker the script through runpy.
        files.serve_compile()
    probes.install()
    atexit.register(gc.unfreeze)  # So that the program's finalizers run.
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=probes.restart)
    if not is_worker:
        report({"event": "start", "gauge": meter.GAUGE.name, "exact": meter.GAUGE.exact})
    return files, probes


def _find_this_package(name: str, *_: object) -> ModuleSpec | None:
    """Return the import spec of this package or of a copy of `release`, and None for the rest.

    A fix may import `release`, into an interpreter that does not have it installed.
    """
    package = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
    if name.rpartition(".")[2].startswith("keras_release"):  # The project's copy is not written.
        return spec_from_file_location(name, os.path.join(package, "runtime", "keras_release.py"))
    above = os.path.dirname(package)
    return PathFinder.find_spec(name, [above]) if name == "flake8_keras_leaks" else None


def _exit_on_sigterm(probes: Probes | Sampler) -> None:
    """Make SIGTERM act as `sys.exit`, so that `finally` blocks and context managers clean up."""

    def leave(number: int, frame: object) -> None:
        probes.stop()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The parent sends one too.
        raise SystemExit(128 + number)

    def restore() -> None:
        if signal.getsignal(signal.SIGTERM) is leave:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)

    signal.signal(signal.SIGTERM, leave)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=restore)


def _reach_workers(plan_file: str) -> None:
    """Set the environment so that each Python that the program starts joins the measurement.

    A worker that is not forked is a new interpreter, which runs `sitecustomize` first.
    """
    folder = os.path.join(os.path.dirname(__file__), "workers")
    os.environ[PLAN_VARIABLE] = plan_file
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [folder, os.getenv("PYTHONPATH")]))


def _unshadow(home: str, ours: set[str]) -> None:
    """Let the program import its own `statistics.py`, though we loaded the standard one first."""
    for name in ours:
        top = os.path.join(home, name.partition(".")[0])
        if os.path.isfile(f"{top}.py") or os.path.isfile(os.path.join(top, "__init__.py")):
            del sys.modules[name]
