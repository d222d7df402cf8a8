"""Runs in the interpreter that has Keras, where this project need not be installed.

It imports Keras once, prints its versions, and then answers each JSON job on stdin with one
JSON line. Each job gets a fork of its own. That is safe because importing starts no back
end's runtime, so nothing here may run an op before the fork.
"""

from __future__ import annotations

import ast
import functools
import gc
import importlib
import json
import os
import platform
import signal
import sys
import time
import traceback
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from flake8_keras_leaks.measure.child import counters, meter
from flake8_keras_leaks.measure.child.hooks import Hooks

HOOK = "__start_of_pass__"
TIMEOUT_SECONDS = 900  # Ends a script that hangs.
NAMES = {"tensorflow": "TensorFlow", "jax": "JAX", "torch": "PyTorch"}

Answer = Callable[[dict[str, Any]], NoReturn]

counts = types.SimpleNamespace(variables=0)
graph_work = counters.Totals()


def count_variables() -> None:
    """Count the variables that are made, which shows repeated work that keeps no memory."""
    from tensorflow.python.ops.resource_variable_ops import ResourceVariable

    create = ResourceVariable.__init__

    @functools.wraps(create)
    def counted(*args: Any, **kwargs: Any) -> None:
        counts.variables += 1
        create(*args, **kwargs)

    ResourceVariable.__init__ = counted


def totals(collect: bool) -> dict[str, float]:
    return {
        "bytes": meter.bytes_in_use() if collect else meter.GAUGE.read(),
        "traces": graph_work.traces,
        "variables": counts.variables,
        "ops": graph_work.ops,
        "constants": graph_work.constant_bytes,
    }


def execute(tree: ast.Module, script: Path, **names: object) -> None:
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main).update(names, __file__=str(script))
    sys.argv = [str(script)]
    sys.path.insert(0, str(script.parent))
    exec(compile(tree, script, "exec"), vars(main))


def run_whole(script: Path, answer: Answer) -> NoReturn:
    """Answer with the totals before and after the script."""
    if tf := sys.modules.get("tensorflow"):  # Starting the runtime is no cost of the script.
        tf.function(lambda x: tf.tanh(x))(tf.ones(1))
    before = totals(collect=True)
    execute(ast.parse(script.read_bytes()), script)
    answer({"readings": [before, totals(collect=True)]})


def run_passes(script: Path, job: dict[str, Any], answer: Answer) -> NoReturn:
    """Answer with the totals after each pass of the first block that starts as `repeated` does."""
    source = script.read_text(encoding="utf-8")
    tree, lines = ast.parse(source), source.splitlines()
    blocks = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.For | ast.FunctionDef)
        and lines[node.lineno - 1].lstrip().startswith(job["repeated"])
    ]
    if not blocks:
        raise LookupError(f"no loop or function starts with {job['repeated']!r}")
    min(blocks, key=lambda node: node.lineno).body[:0] = ast.parse(f"{HOOK}()").body
    readings: list[dict[str, float]] = []
    seconds, resumed = 0.0, time.process_time()

    def start_of_pass() -> None:
        nonlocal seconds, resumed
        seconds += time.process_time() - resumed
        readings.append({**totals(job["collect"]), "seconds": seconds})
        if len(readings) > job["passes"]:
            answer({"readings": readings[1:]})  # The first reading came before any pass.
        resumed = time.process_time()

    gc.disable()  # So that no figure depends on when the collector last ran by itself.
    execute(tree, script, **{HOOK: start_of_pass})
    raise RuntimeError(f"the script ended after {len(readings)} of {job['passes']} passes")


def run_in_fork(job: dict[str, Any]) -> Any:
    script = Path(job["script"])
    result = script.with_name("result.json")

    def answer(reply: dict[str, Any]) -> NoReturn:
        sys.stdout.flush()
        result.write_text(json.dumps(reply))
        os._exit(0)

    child = os.fork()
    if child == 0:
        try:
            signal.alarm(TIMEOUT_SECONDS)
            os.chdir(script.parent)
            os.dup2(os.open("output.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
            if job["repeated"] is None:
                run_whole(script, answer)
            run_passes(script, job, answer)
        except BaseException:
            answer({"error": traceback.format_exc()})
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return json.loads(result.read_text()) if status == 0 else {"error": f"exit status {status}"}


def main() -> None:
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Nothing else may be taken for a reply.
    if not meter.GAUGE.exact:
        sys.exit(f"These measurements need Linux with glibc; {meter.GAUGE.name} is too noisy.")

    backend = os.environ["KERAS_BACKEND"]
    if backend == "tensorflow":
        graph_work.listen(Hooks())
        import flask  # noqa: F401
        import optuna  # noqa: F401
    library = importlib.import_module(backend)
    is_legacy = os.environ["TF_USE_LEGACY_KERAS"] == "1"
    keras = importlib.import_module("tf_keras" if is_legacy else "keras")

    environment = {
        NAMES[backend]: str(library.__version__),
        "Keras": str(keras.__version__),
        "Python": platform.python_version(),
        "glibc": platform.libc_ver()[1],
        "machine": platform.machine(),
    }
    if backend == "tensorflow":
        count_variables()
    meter.freeze()
    print(json.dumps(environment), file=replies)
    for line in sys.stdin:
        print(json.dumps(run_in_fork(json.loads(line))), file=replies)


if __name__ == "__main__":
    main()
