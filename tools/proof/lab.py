"""Hands scripts to a few workers that have TensorFlow loaded, and collects their readings."""

from __future__ import annotations

import ast
import json
import os
import queue
import shutil
import subprocess
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from flake8_keras_leaks.knowledge.targets import Backend, Keras, Target, parse_version
from flake8_keras_leaks.measure.child import meter

ENVIRONMENT = {
    **meter.ENVIRONMENT,
    "CUDA_VISIBLE_DEVICES": "-1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    # Each thread fills caches of its own, so with many cores the warm-up would pass for a leak.
    "TF_NUM_INTEROP_THREADS": "2",
    "TF_NUM_INTRAOP_THREADS": "2",
}
WITHOUT_ONEDNN = {"TF_ENABLE_ONEDNN_OPTS": "0"}


class LabError(Exception):
    """A worker that died, or a script that failed."""


class Job(NamedTuple):
    source: str
    repeated: str | None  # How the measured loop or function starts. None: the whole script.
    passes: int = 0  # On top of the meter's warm-up.
    collect: bool = True  # Whether to collect the garbage before each reading.


Readings = list[dict[str, float]]  # The running totals of `worker.totals`, and seconds.


class Worker:
    def __init__(self, python: str, log: Path, variables: dict[str, str]) -> None:
        self.python, self.log = python, log
        with log.open("w") as stderr:
            self.process = subprocess.Popen(
                [os.path.abspath(shutil.which(python) or python), "-m", "tools.proof.worker"],
                cwd=Path(__file__).parents[2],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env={**os.environ, **ENVIRONMENT, **variables},
                text=True,
            )

    def send(self, job: dict[str, Any]) -> None:
        print(json.dumps(job), file=self.process.stdin, flush=True)

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return dict(json.loads(line))
        raise LabError(
            f"{self.python} stopped. It needs Keras and its back end, and with TensorFlow "
            "also optuna, flask and loky. It said:\n" + self.log.read_text()[-2000:]
        )


class Lab:
    """Use it in a `with` block. `environment` describes the interpreter `python`."""

    def __init__(
        self,
        python: str,
        workers: int = 2,
        onednn: bool = True,
        backend: Backend = Backend.TENSORFLOW,
        keras: Keras = Keras.DEFAULT,
    ) -> None:
        self.python, self._size, self._backend = python, workers, backend
        self._variables = {"KERAS_BACKEND": backend.value, **({} if onednn else WITHOUT_ONEDNN)}
        self._variables["TF_USE_LEGACY_KERAS"] = "1" if keras is Keras.TF_KERAS else "0"
        self._keras = keras
        self._folder = tempfile.TemporaryDirectory(prefix="keras-leaks-lab-")
        self._threads = ThreadPoolExecutor(workers)
        self._workers: list[Worker] = []
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        self._started: dict[Job, Future[Readings]] = {}

    def __enter__(self) -> Lab:
        try:
            for number in range(self._size):
                log = Path(self._folder.name, f"{number}.log")
                self._workers.append(Worker(self.python, log, self._variables))
            for worker in self._workers:
                self.environment: dict[str, str] = worker.receive()
                self._idle.put(worker)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers:
            worker.process.communicate()  # The end of its input ends a worker.
        self._folder.cleanup()

    @property
    def target(self) -> Target:
        version = self.environment.get("TensorFlow")
        return Target(parse_version(version) if version else None, self._backend, keras=self._keras)

    def submit(self, job: Job) -> Future[Readings]:
        """Run a job in an empty folder. Scripts that differ only in layout are run once."""
        key = job._replace(source=ast.dump(ast.parse(job.source)))
        if key not in self._started:
            self._started[key] = self._threads.submit(self._run, job)
        return self._started[key]

    def output_of(self, script: Path) -> Future[str]:
        """Run a script to its end, in its own folder, for what it prints."""

        def run() -> str:
            self._ask({"script": str(script), "repeated": None}, script)
            return script.with_name("output.txt").read_text(encoding="utf-8")

        return self._threads.submit(run)

    def _run(self, job: Job) -> Readings:
        script = Path(tempfile.mkdtemp(dir=self._folder.name), "script.py")
        script.write_text(job.source, encoding="utf-8")
        passes = meter.WARM_UP + job.passes
        return self._ask({**job._asdict(), "script": str(script), "passes": passes}, script)

    def _ask(self, request: dict[str, Any], script: Path) -> Readings:
        worker = self._idle.get()
        try:
            worker.send(request)
            reply = worker.receive()
        finally:
            self._idle.put(worker)
        if "error" in reply:
            raise LabError(f"{reply['error']}\nThe script was:\n{script.read_text('utf-8')}")
        return list(reply["readings"])
