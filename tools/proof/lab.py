"""Hands scripts to a few workers that have TensorFlow loaded, and collects their readings."""

from __future__ import annotations

import json
import os
import queue
import subprocess
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from flake8_keras_leaks.confirm.child import meter

ENVIRONMENT = {
    **meter.ENVIRONMENT,
    "CUDA_VISIBLE_DEVICES": "-1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
    # Each thread fills caches of its own, so with many cores the warm-up would pass for a leak.
    "TF_NUM_INTEROP_THREADS": "2",
    "TF_NUM_INTRAOP_THREADS": "2",
}


class LabError(Exception):
    """A worker that did not start, or that died."""


class Worker:
    def __init__(self, python: str, log: Path) -> None:
        self.python, self.log = python, log
        with log.open("w") as stderr:
            self.process = subprocess.Popen(
                [python, Path(__file__).with_name("worker.py")],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=stderr,
                env={**os.environ, **ENVIRONMENT},
                text=True,
            )

    def send(self, job: dict[str, Any]) -> None:
        print(json.dumps(job), file=self.process.stdin, flush=True)

    def receive(self) -> dict[str, Any]:
        assert self.process.stdout
        if line := self.process.stdout.readline():
            return dict(json.loads(line))
        raise LabError(
            f"{self.python} stopped. It needs tensorflow, optuna and flask. It said:\n"
            + self.log.read_text()[-2000:]
        )


class Lab:
    """Use it in a `with` block. `versions` describes the interpreter `python`."""

    def __init__(self, python: str, workers: int = 2) -> None:
        self._python, self._size = python, workers
        self._folder = tempfile.TemporaryDirectory(prefix="keras-leaks-lab-")
        self._threads = ThreadPoolExecutor(workers)
        self._workers: list[Worker] = []
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()

    def __enter__(self) -> Lab:
        try:
            for number in range(self._size):
                self._workers.append(Worker(self._python, Path(self._folder.name, f"{number}.log")))
            for worker in self._workers:
                self.versions: dict[str, str] = worker.receive()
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

    def submit(self, source: str, repeated: str | None, passes: int) -> Future[dict[str, Any]]:
        """Run `source` in an empty folder. `passes` come on top of the meter's warm-up."""
        return self._threads.submit(self._run, source, repeated, meter.WARM_UP + passes)

    def _run(self, source: str, repeated: str | None, passes: int) -> dict[str, Any]:
        folder = tempfile.mkdtemp(dir=self._folder.name)
        script = Path(folder, "script.py")
        script.write_text(source, encoding="utf-8")
        worker = self._idle.get()
        try:
            worker.send(
                {"script": str(script), "folder": folder, "repeated": repeated, "passes": passes}
            )
            return worker.receive()
        finally:
            self._idle.put(worker)
