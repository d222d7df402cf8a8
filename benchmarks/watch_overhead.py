"""How much longer does a whole training script take under `keras-leaks watch`?

    python -m benchmarks.watch_overhead [--python PATH] [--rounds N] [SCRIPT...]

A plain run and a watched run start together, so that both meet the same load on the machine. Their
CPU times include starting Python, importing TensorFlow and the command's own work. The exit status
is 1 if the median ratio is above 1.25.
"""

from __future__ import annotations

import os
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

from benchmarks.common import python_option

FOLDER = Path(__file__).with_name("watch_leaks") / "timed"
TARGET = 1.25


def cpu_seconds(command: list[str]) -> float:
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, cwd=FOLDER, text=True, **pipes) as process:
        said = process.stderr.read()
        usage = os.wait4(process.pid, 0)[2]
    if "Traceback" in said or (command[1] == "-m" and "to its end" not in said):
        raise click.ClickException(f"{' '.join(command)} did not finish:\n{said[-2000:]}")
    return usage.ru_utime + usage.ru_stime


@click.command(help=__doc__)
@click.argument("scripts", nargs=-1)
@python_option("tensorflow")
@click.option("--rounds", type=click.IntRange(min=1), default=5, show_default=True)
def main(scripts: tuple[str, ...], python: str, rounds: int) -> None:
    watch = [sys.executable, "-m", "flake8_keras_leaks", "watch", f"--python={python}"]
    missed = False
    for script in scripts or sorted(each.name for each in FOLDER.glob("*.py")):
        ratios = []
        for _ in range(rounds):
            with ThreadPoolExecutor(2) as pool:
                plain, watched = pool.map(cpu_seconds, [[python, script], [*watch, script]])
            click.echo(f"  {plain:.1f} -> {watched:.1f} s")
            ratios.append(watched / plain)
        click.echo(f"{script}: {statistics.median(ratios):.2f} times the CPU time")
        missed |= statistics.median(ratios) > TARGET
    sys.exit(missed)


if __name__ == "__main__":
    main()
