"""Does `keras-leaks watch` name the line and the cause of each planted leak, and nothing else?

    python -m benchmarks.watch_leaks [--python PATH] [--repeats N] [PROGRAM OR FOLDER...]

A leak's statement ends in `# leak: CAUSE` or `# leak: CAUSE, HOLDER`, and its loop or handler in
`# loop`. `A|B` allows either cause, and a line with `# or: CAUSE` is a second right answer for the
leak above it: both are for causes that depend on the version or the processor. Every other loop is
healthy. The programs in held_out/ were written after `watch`, and are scored apart.
docs/maintainers/meter.md says which of their leaks still count as held out.
Those in backends/ run only when they are named, with a --python that has JAX and PyTorch.

The exit status is 1 if fewer than nine in ten are named, or a healthy loop is said to grow.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import click
from benchmarks.common import python_option

FOLDER = Path(__file__).parent
MARK = re.compile(r"# (leak|or): ([^,]+)(?:, (.+))?$")
TARGET = 0.9


class Answer(NamedTuple):
    line: int
    causes: list[str]
    holder: str

    def fits(self, row: dict[str, Any]) -> bool:
        is_there = row["line"] == self.line and row["cause"] in self.causes
        return is_there and self.holder in (row["holder"] or "")


class Score(NamedTuple):
    named: list[int]  # The lines of leaks.
    missed: list[int]
    false_alarms: list[dict[str, Any]]
    healthy: int


def planted(program: Path) -> list[list[Answer]]:
    leaks: list[list[Answer]] = []
    for number, text in enumerate(program.read_text(encoding="utf-8").splitlines(), 1):
        if mark := MARK.search(text):
            leaks += [[]] * (mark[1] == "leak")
            leaks[-1].append(Answer(number, mark[2].split("|"), mark[3] or ""))
    return leaks


def score(program: Path, rows: list[dict[str, Any]]) -> Score:
    lines = program.read_text(encoding="utf-8").splitlines()
    leaky = [row for row in rows if lines[row["loop_line"] - 1].endswith("# loop")]
    growing = [row for row in leaky if row["verdict"] == "grows"]
    named, missed = [], []
    for answers in planted(program):
        is_named = any(answer.fits(row) for answer in answers for row in growing)
        (named if is_named else missed).append(answers[0].line)
    healthy = [row for row in rows if row not in leaky]
    return Score(named, missed, [row for row in healthy if row["verdict"] == "grows"], len(healthy))


def keras_leaks(command: str, program: Path, *options: str) -> list[dict[str, Any]]:
    words = [sys.executable, "-m", "flake8_keras_leaks", command, program.name, *options]
    done = subprocess.run(
        [*words, "--output-format=json"], cwd=program.parent, capture_output=True, text=True
    )
    if done.returncode == 2 or "The program failed" in done.stderr:
        raise click.ClickException(f"{program.name} failed:\n{done.stderr[-2000:]}")
    return list(json.loads(done.stdout))


def seen_by_check(program: Path) -> int:
    """A leak counts as seen if there is any finding in its loop."""
    loops = {each["repeater"]["line"] for each in keras_leaks("check", program) if each["repeater"]}
    lines = program.read_text(encoding="utf-8").splitlines()
    return sum(lines[line - 1].endswith("# loop") for line in loops)


@click.command(help=__doc__)
@click.argument("names", nargs=-1)
@python_option("tensorflow, optuna and flask")
@click.option("--repeats", type=click.IntRange(min=1), default=5, show_default=True)
def main(names: tuple[str, ...], python: str, repeats: int) -> None:
    failed = False
    for group in ("developed", "held_out", "backends"):
        programs = sorted((FOLDER / group).glob("*.py"))
        wanted = set(names or ("developed", "held_out"))
        programs = [each for each in programs if {each.stem, group} & wanted]
        totals: Counter[str] = Counter()
        for program in programs:
            totals.update(leaks=len(planted(program)), seen=seen_by_check(program))
            for _ in range(repeats):
                rows = keras_leaks("watch", program, f"--python={python}")
                named, missed, false_alarms, healthy = score(program, rows)
                totals.update(named=len(named), alarms=len(false_alarms), healthy=healthy)
                click.echo(f"{program.name}: named lines {named}, missed {missed}")
                for row in rows if missed or false_alarms else ():
                    fields = "verdict", "loop_line", "line", "bytes_per_pass", "cause", "holder"
                    click.echo(f"    {[row[field] for field in fields]}")
        if programs:
            click.echo(
                f"{group}: {totals['leaks']} leaks, of which `check` sees {totals['seen']}. "
                f"Named {totals['named']} of {totals['leaks'] * repeats}. "
                f"False alarms: {totals['alarms']} of {totals['healthy']} healthy loops."
            )
            failed |= totals["named"] < TARGET * totals["leaks"] * repeats or totals["alarms"] > 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
