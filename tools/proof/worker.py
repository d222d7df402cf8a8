"""Runs in the interpreter that has TensorFlow, which need not have this project.

It imports TensorFlow once, prints its versions, and then answers each JSON job on stdin with one
JSON line. Each job gets a fork of its own. That is safe because importing TensorFlow starts no
runtime, so nothing here may run an op before the fork.
"""

from __future__ import annotations

import ast
import gc
import json
import os
import platform
import runpy
import signal
import sys
import time
import traceback
import types
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

METER = Path(__file__).parents[2] / "flake8_keras_leaks/confirm/child/meter.py"
meter = types.SimpleNamespace(**runpy.run_path(str(METER)))

HOOK = "__start_of_pass__"
TIMEOUT_SECONDS = 900  # Ends a script that hangs.


def instrumented(script: Path, repeated: str | None) -> types.CodeType:
    """The script, with a call to HOOK atop the first block whose header starts with `repeated`."""
    source = script.read_text(encoding="utf-8")
    tree = ast.parse(source)
    if repeated is not None:
        lines = source.splitlines()
        blocks = [
            node
            for node in ast.walk(tree)
            if isinstance(node, ast.For | ast.FunctionDef)
            and lines[node.lineno - 1].lstrip().startswith(repeated)
        ]
        if not blocks:
            raise LookupError(f"no loop or function starts with {repeated!r}")
        min(blocks, key=lambda node: node.lineno).body[:0] = ast.parse(f"{HOOK}()").body
    return compile(tree, script, "exec")


def count_graph_work() -> Counter[str]:
    """From now on, count the functions that TensorFlow traces and the graph ops that it makes."""
    from tensorflow.python.framework import func_graph, ops

    counts: Counter[str] = Counter()

    def count(name: str, owner: type, method: str) -> None:
        original = getattr(owner, method)

        def counted(*args: Any, **kwargs: Any) -> Any:
            counts[name] += 1
            return original(*args, **kwargs)

        setattr(owner, method, counted)

    count("traces", func_graph.FuncGraph, "__init__")
    count("ops", ops.Graph, "_create_op_internal")
    return counts


def largest_graph() -> dict[str, int]:
    import tensorflow as tf

    graphs = [item.as_graph_def() for item in gc.get_objects() if issubclass(type(item), tf.Graph)]
    return {
        "graph_ops": max(
            len(graph.node) + sum(len(function.node_def) for function in graph.library.function)
            for graph in graphs
        ),
        "graph_bytes": max(graph.ByteSize() for graph in graphs),
    }


def run(job: dict[str, Any], answer: Callable[[dict[str, Any]], NoReturn]) -> NoReturn:
    """Run a script as `__main__`: for `passes` passes, or to its end if nothing is `repeated`."""
    script = Path(job["script"])
    code = instrumented(script, job["repeated"])
    counts = count_graph_work()
    readings: list[dict[str, float]] = []
    resumed = time.process_time()

    def start_of_pass() -> None:
        nonlocal resumed
        seconds = time.process_time() - resumed
        uncollected = meter.GAUGE.read()
        kept = meter.bytes_in_use()
        readings.append(
            {"kept": kept, "garbage": uncollected - kept, "seconds": seconds}
            | {name: counts.pop(name, 0) for name in ("traces", "ops")}
        )
        if len(readings) > job["passes"]:
            answer({"passes": readings[1:]})  # The first reading came before any pass.
        resumed = time.process_time()

    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main).update({"__file__": str(script), HOOK: start_of_pass})
    sys.argv = [str(script)]
    gc.disable()  # So that the garbage of a pass does not depend on when the collector last ran.
    before = meter.bytes_in_use()
    exec(code, vars(main))
    if job["repeated"] is not None:
        raise RuntimeError(f"the script ended after {len(readings)} of {job['passes']} passes")
    answer({"held": meter.bytes_in_use() - before, **largest_graph()})


def run_in_fork(job: dict[str, Any]) -> Any:
    result = Path(job["folder"], "result.json")

    def answer(figures: dict[str, Any]) -> NoReturn:
        result.write_text(json.dumps(figures))
        os._exit(0)

    child = os.fork()
    if child == 0:
        try:
            signal.alarm(TIMEOUT_SECONDS)
            os.chdir(job["folder"])
            run(job, answer)
        except BaseException:
            answer({"error": traceback.format_exc()})
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return json.loads(result.read_text()) if status == 0 else {"error": f"exit status {status}"}


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # What the scripts print is of no interest.
    if not meter.GAUGE.exact:
        sys.exit(f"These measurements need glibc 2.33 or later; {meter.GAUGE.name} is too noisy.")

    import flask  # noqa: F401
    import optuna  # noqa: F401
    import tensorflow as tf

    versions = {
        "TensorFlow": tf.__version__,
        "Keras": __import__("keras").__version__,
        "Python": platform.python_version(),
        "glibc": platform.libc_ver()[1],
        "machine": platform.machine(),
    }
    meter.freeze()
    print(json.dumps(versions), file=replies)
    for line in sys.stdin:
        print(json.dumps(run_in_fork(json.loads(line))), file=replies)


if __name__ == "__main__":
    main()
