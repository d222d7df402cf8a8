"""How much longer does a pass of examples/churn take while `keras-leaks confirm` measures it?

    python -m benchmarks.confirm_overhead [--python PATH] [--rounds N]

A plain run and a run under the command take turns, one pass each, while the other is suspended, so
that both meet the same load on the machine. CPU time includes the command's own process.
The exit status is 1 if the median ratio of CPU times is above 1.2.
"""

from __future__ import annotations

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import click
import psutil

from benchmarks.common import Times, python_option, report_overhead
from flake8_keras_leaks.measure.child.meter import PASSES, WARM_UP

PROJECT = Path(__file__).parents[1] / "examples" / "churn"
END_OF_PASS = {"cross_validate.py": r"^fold \d+:", "search.py": r"Trial \d+ finished"}
TARGET = 1.2


def now(family: list[psutil.Process]) -> Times:
    used = [each.cpu_times() for each in family]
    return Times(sum(each.user + each.system for each in used), time.perf_counter())


def passes(command: list[str], end_of_pass: str) -> Iterator[Times]:
    """The time of each pass. The program runs only while the next one is being asked for."""
    environment = {**os.environ, "PYTHONUNBUFFERED": "1"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    output = []
    with psutil.Popen(command, cwd=PROJECT, env=environment, **pipes) as process:
        start = now([process])
        try:
            for line in process.stdout:
                output.append(line)
                if not re.search(end_of_pass, line):
                    continue
                family = [process, *process.children(recursive=True)]
                for each in family:
                    each.suspend()
                end = now(family)
                try:
                    yield Times(end.cpu - start.cpu, end.wall - start.wall)
                finally:
                    start = now(family)
                    for each in family:
                        each.resume()
        finally:
            process.terminate()
            process.communicate()
    raise click.ClickException(f"{' '.join(command)} ended early:\n{''.join(output[-20:])}")


def mean_passes(plain: list[str], sampled: list[str], end_of_pass: str) -> list[Times]:
    with closing(passes(plain, end_of_pass)) as one, closing(passes(sampled, end_of_pass)) as other:
        pairs = [(next(one), next(other)) for _ in range(WARM_UP + PASSES)][WARM_UP:]
    runs = zip(*pairs, strict=True)
    return [Times(*map(statistics.mean, zip(*run, strict=True))) for run in runs]


@click.command(help=__doc__)
@python_option("tensorflow and optuna")
@click.option("--rounds", type=click.IntRange(min=1), default=3, show_default=True)
def main(python: str, rounds: int) -> None:
    # More passes than are timed, so that it is still sampling at the last of those.
    confirm = [sys.executable, "-m", "flake8_keras_leaks", "confirm", f"--passes={PASSES + 2}"]
    missed = False
    for script, end_of_pass in END_OF_PASS.items():
        commands = [python, script], [*confirm, f"--python={python}", script]
        times = (mean_passes(*commands, end_of_pass) for _ in range(rounds))
        missed |= report_overhead(script, times, digits=2, cpu_unit="s a pass").cpu > TARGET
    sys.exit(missed)


if __name__ == "__main__":
    main()
