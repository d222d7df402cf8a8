"""Checks many files, on several cores when that pays."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from flake8_keras_leaks.analysis import collector
from flake8_keras_leaks.workspace.api import FileResult, Options, Workspace
from flake8_keras_leaks.workspace.errors import WorkspaceError

# Each worker imports libcst for itself, which costs about as much as checking this much source.
BYTES_PER_WORKER = 1_000_000
# Enough to even out the load. Few enough that the files which import each other, and so stand
# together in the sorted list, mostly go to one worker, which parses each of them once.
BATCHES_PER_WORKER = 8

_workspace: Workspace  # A worker's own.


def check_files(paths: Sequence[Path], options: Options, jobs: int | None) -> Generator[FileResult]:
    workers = min(jobs or _workers_that_pay(paths), len(paths))
    if workers <= 1:
        yield from _check_each(Workspace(options), paths)
        return

    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    size = -(-len(paths) // (workers * BATCHES_PER_WORKER))
    batches = [paths[start : start + size] for start in range(0, len(paths), size)]
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(options,))
    try:
        yield from chain.from_iterable(pool.map(_check_batch, batches))
    except BrokenProcessPool as error:
        raise WorkspaceError("a worker process was killed; try --jobs=1") from error
    finally:
        pool.shutdown(cancel_futures=True)


def _workers_that_pay(paths: Iterable[Path]) -> int:
    size = 0
    for path in paths:
        with suppress(OSError):
            size += path.stat().st_size
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    return min(cores or 1, size // BYTES_PER_WORKER, 61)  # Windows takes no more than 61.


def _start_worker(options: Options) -> None:
    global _workspace
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback.
    _workspace = Workspace(options)


def _check_batch(paths: Sequence[Path]) -> list[FileResult]:
    return list(_check_each(_workspace, paths))


def _check_each(workspace: Workspace, paths: Sequence[Path]) -> Iterator[FileResult]:
    for path in paths:
        collector.between_files()
        yield workspace.check_file(path)
