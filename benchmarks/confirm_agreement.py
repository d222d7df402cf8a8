"""Does `keras-leaks confirm` say about each rule's leaky sample what the runtime proof measures?

    python -m benchmarks.confirm_agreement [--python PATH] [--repeats N] [SAMPLE...]

The proof's lab measures each sample once, and then the command does, as a user would run it.
The exit status is 1 if a verdict differs, or a figure by more than 20%.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import click

from benchmarks.common import python_option
from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.judging import trend
from tools.proof.claims import CONSTANTS, HELD, KEPT, OPS, TRACES, Figure
from tools.proof.lab import Lab
from tools.proof.rules import Proof, proofs

TOLERANCE = 0.2
# The proof's costs that mean `grows`, and those that the command has the same figure for. It has
# none for what piles up with the collector off, since it collects after each pass.
GROWTH = {KEPT.name, HELD.name, TRACES.name, OPS.name, CONSTANTS.name}
FIELDS = {
    KEPT.name: "bytes_per_pass",
    CONSTANTS.name: "bytes_per_pass",
    TRACES.name: "traces_per_pass",
}


class Comparison(NamedTuple):
    agrees: bool
    worst: float  # The largest relative difference between two figures.
    text: str


def confirm(proof: Proof, python: str) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "sample.py").write_text(proof.leaky.script.code, encoding="utf-8")
        command = [sys.executable, "-m", "flake8_keras_leaks", "confirm", "sample.py"]
        command += [f"--python={python}", f"--select={proof.code}", "--output-format=json"]
        command.append(f"--passes={meter.PASSES}")
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode == 2 or not done.stdout:
        raise click.ClickException(f"{proof.leaky.script.name} failed:\n{done.stderr[-2000:]}")
    return list(json.loads(done.stdout))


def compare(measured: dict[str, Figure], results: list[dict[str, Any]]) -> Comparison:
    costs = {name: figure.value for name, figure in measured.items() if figure.costly}
    expected = trend.GROWS if costs.keys() & GROWTH else trend.FLAT
    verdicts = {result["verdict"] for result in results}
    parts, worst = [f"{expected} / {' '.join(sorted(verdicts))}"], 0.0
    for name in sorted(costs.keys() & FIELDS):
        figures = [result[FIELDS[name]] or 0 for result in results]
        worst = max(worst, *(abs(figure / costs[name] - 1) for figure in figures))
        parts.append(f"{name} {costs[name]:,.0f} / {min(figures):,} to {max(figures):,}")
    if not costs.keys() & FIELDS:
        parts.append(f"(keeps {max(result['bytes_per_pass'] or 0 for result in results):,})")
    return Comparison(verdicts == {expected} and worst <= TOLERANCE, worst, ", ".join(parts))


@click.command(help=__doc__)
@click.argument("samples", nargs=-1)
@python_option("tensorflow, optuna and flask")
@click.option("--repeats", type=click.IntRange(min=1), default=5, show_default=True)
def main(samples: tuple[str, ...], python: str, repeats: int) -> None:
    chosen = [each for each in proofs() if each.leaky.script.name.startswith(samples or "")]
    if not chosen:
        raise click.UsageError("no sample's name starts like that")
    comparisons = []
    with Lab(python, workers=1) as lab:
        click.echo(f"{lab.environment}\nEach pair is: the proof / confirm")
        for proof in chosen:
            name, measured = proof.leaky.script.name, proof.leaky.measure(lab, meter.PASSES)
            results = confirm(proof, python)
            if not results and not any(figure.costly for figure in measured.values()):
                click.echo(f"ok    {name}: costs nothing on this version, and is not flagged")
                continue
            if not results:
                raise click.ClickException(f"{name} has no {proof.code} finding")
            results += [each for _ in range(repeats - 1) for each in confirm(proof, python)]
            comparisons.append(comparison := compare(measured, results))
            click.echo(f"{'ok   ' if comparison.agrees else 'WRONG'} {name}: {comparison.text}")
    agreed = sum(each.agrees for each in comparisons)
    worst = max((each.worst for each in comparisons), default=0)
    click.echo(f"{agreed} of {len(comparisons)} agree. Figures differ by at most {worst:.1%}.")
    sys.exit(agreed < len(comparisons))


if __name__ == "__main__":
    main()
