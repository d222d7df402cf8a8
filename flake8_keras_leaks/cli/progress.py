"""The progress bar of a `check` that takes long, however few files it has."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterable, Sized
from typing import TypeVar

T = TypeVar("T")
QUIET_SECONDS = 2.0
SECONDS_BETWEEN_UPDATES = 0.25


def list_with_progress(results: Iterable[T], total: int) -> list[T]:
    if not sys.stderr.isatty():
        return list(results)
    done: list[T] = []
    has_ended = threading.Event()
    bar = threading.Thread(target=_show, args=(done, total, has_ended), daemon=True)
    bar.start()
    try:
        for result in results:
            done.append(result)
    finally:
        has_ended.set()
        bar.join()
    return done


def _show(done: Sized, total: int, has_ended: threading.Event) -> None:
    if has_ended.wait(QUIET_SECONDS):
        return
    from rich import progress
    from rich.console import Console

    with progress.Progress(
        progress.SpinnerColumn("line"),
        "Checking",
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ) as bar:
        task = bar.add_task("", total=total, completed=len(done))
        while not has_ended.wait(SECONDS_BETWEEN_UPDATES):
            bar.update(task, completed=len(done), refresh=True)
