"""Environments, and the cost of a command."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import IO, NamedTuple

from tests.lsp.editor import Editor

ROOT = Path(__file__).parents[2]
SECONDS_IN_A_TURN = 0.5
MOST_SECONDS = 300  # For one run on a generated input.
Command = Sequence[str | Path]


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    output: bytes = b""


class Seconds(NamedTuple):
    in_all: float
    after_start_up: float


class Incomplete(Exception):
    """A run that did not do the work, so its time means nothing."""


def environment(folder: Path, *packages: str | Path) -> Path:
    """Its folder of programs."""
    if not folder.exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    subprocess.run([folder / "bin/pip", "install", "--quiet", "flake8", *packages], check=True)
    return folder / "bin"


def corpus(folder: Path) -> Path:
    if not folder.exists():
        flags = ["--no-deps", "--no-compile", "--only-binary=:all:", "--ignore-requires-python"]
        pins = Path(__file__).with_name("corpus.txt")
        pip = [sys.executable, "-m", "pip", "install", "--quiet", *flags]
        subprocess.run([*pip, "--target", str(folder), "-r", str(pins)], check=True)
    return folder


def costs(commands: Iterable[Command], folder: Path) -> list[Cost]:
    """The commands take short turns, so that a drift in the machine's speed affects them alike."""
    outputs: dict[subprocess.Popen[bytes], IO[bytes]] = {}
    ended: dict[subprocess.Popen[bytes], Cost] = {}
    with ExitStack() as stack:
        for command in commands:
            output = stack.enter_context(tempfile.TemporaryFile())
            process = subprocess.Popen(command, cwd=folder, stdout=output)
            os.kill(process.pid, signal.SIGSTOP)
            stack.callback(process.kill)
            outputs[process] = output
        while running := [each for each in outputs if each not in ended]:
            ended |= {each: cost for each in running if (cost := _take_a_turn(each))}
        for output in outputs.values():
            output.seek(0)
        return [ended[each]._replace(output=output.read()) for each, output in outputs.items()]


def _take_a_turn(process: subprocess.Popen[bytes]) -> Cost | None:
    """None if it has not ended."""
    os.kill(process.pid, signal.SIGCONT)
    end = time.monotonic() + SECONDS_IN_A_TURN
    while time.monotonic() < end:
        time.sleep(0.02)
        has_ended, status, usage = os.wait4(process.pid, os.WNOHANG)
        if has_ended:
            process.returncode = os.waitstatus_to_exitcode(status)
            if process.returncode not in (0, 1):
                raise RuntimeError(f"{process.args!r} ended with status {process.returncode}")
            return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000)
    os.kill(process.pid, signal.SIGSTOP)
    return None


def compare(commands: dict[str, Command], folder: Path, rounds: int) -> dict[str, Cost]:
    runs = [costs(commands.values(), folder) for _ in range(rounds)]
    return {
        name: Cost(median(e.seconds for e in own), max(e.megabytes for e in own), own[0].output)
        for name, own in zip(commands, zip(*runs, strict=True), strict=True)
    }


def seconds_to_lint(python: Path, folder: Path, rounds: int) -> float:
    """As the front ends do it, but without start-up, which would hide how the rest grows."""
    script = (
        "import pathlib, time\n"
        "from flake8_keras_leaks.analysis import engine, pipeline\n"
        "from flake8_keras_leaks.analysis.interpreter import entries\n"
        "linter, start = engine.Linter(), time.process_time()\n"
        "for path in pathlib.Path().glob('train*.py'):\n"
        "    assert linter.check(path.read_text(), path)\n"
        "print(time.process_time() - start)"
    )
    runs = (subprocess.check_output([python, "-c", script], cwd=folder) for _ in range(rounds))
    return median(map(float, runs))


def seconds_to_check(python: Path, folder: Path, findings: int, rounds: int) -> Seconds:
    """The CPU time of `keras-leaks check`, which must report at least so many leaks."""
    script = (
        "import atexit, sys, time\n"
        "from flake8_keras_leaks import cli\n"
        "from flake8_keras_leaks.analysis import pipeline\n"
        "from flake8_keras_leaks.cli import check\n"
        "from flake8_keras_leaks.analysis.interpreter import entries\n"
        "start = time.process_time()\n"
        "atexit.register(lambda: print(start, time.process_time(), file=sys.stderr))\n"
        "cli.main()"
    )
    command, runs = [str(python), "-c", script, "check", "-j1", "--no-cache"], []
    for _ in range(rounds):
        try:
            run = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, timeout=MOST_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise Incomplete(f"{folder.name} took more than {MOST_SECONDS} s") from None
        if "KLK001" in run.stdout or run.stdout.count("KLK101") < findings:
            said = " ".join((run.stdout or run.stderr)[:200].split())
            raise Incomplete(f"{folder.name} was not fully analysed: {said}")
        start, end = map(float, run.stderr.split()[-2:])
        runs.append(Seconds(end, end - start))
    return Seconds(*map(median, zip(*runs, strict=True)))


def seconds_to_answer(server: Path, file: Path, rounds: int, moves_lines: bool) -> float:
    """On the clock, from an edit to its diagnostics."""
    text, times = file.read_text(encoding="utf-8"), []
    with Editor((str(server), "server")) as editor:
        editor.open(str(file), text)
        for edit in range(rounds):
            above = "\n" * (edit + 1) if moves_lines else ""
            edited = above + text.replace("verbose=0", f"verbose={edit + 1}", 1)
            start = time.perf_counter()
            if not editor.edit(str(file), edited):
                raise RuntimeError("the server lost its findings")
            times.append(time.perf_counter() - start)
    return median(times)
