"""Runs every sample and experiment on each TensorFlow, and records the figures for the docs."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from typing import Any

import click

from flake8_keras_leaks.pages import figures, samples

from .proof.claims import Claim, Figure, On, verdicts
from .proof.experiments import EXPERIMENTS
from .proof.lab import Lab, LabError
from .proof.rules import proof

PASSES = 20


def all_claims() -> Iterator[Claim]:
    for folder in sorted(samples.FOLDER.glob("*/")):
        for leaky, fixes in map(proof, samples.patterns(folder.name)):
            yield from (leaky, *fixes)
    yield from EXPERIMENTS


def digest(claim: Claim) -> str:
    """It changes when the claim has to be measured again."""
    text = repr((claim.jobs(PASSES), claim.runs_on.value))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def stored(cost: str, figure: Figure) -> dict[str, Any]:
    curve = {"kib": [round(level / 1024) for level in figure.levels[: PASSES + 1]]}
    value = round(figure.value, 5)
    return {"value": value, "costly": figure.costly, **(curve if cost == "kept" else {})}


def record(environments: dict[str, Any], scripts: dict[str, Any]) -> None:
    """One line for each script, so that a change to the file can be read."""
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(runs)}" for name, runs in scripts.items())
    text = f'{{"environments": {json.dumps(environments)},\n"scripts": {{\n{lines}\n}}}}\n'
    figures.FILE.write_text(text, encoding="utf-8")


@click.command(help=__doc__)
@click.argument("newest_python")
@click.argument("python_with_2_15")
@click.option("--only-changed", is_flag=True, help="Keep the figures of unchanged scripts.")
def main(newest_python: str, python_with_2_15: str, only_changed: bool) -> None:
    claims = list(all_claims())
    known = figures.recorded() if only_changed else {"environments": {}, "scripts": {}}
    scripts = {claim.script.name: known["scripts"].get(claim.script.name, {}) for claim in claims}
    due = [claim for claim in claims if scripts[claim.script.name].get("digest") != digest(claim)]
    scripts |= {claim.script.name: {"digest": digest(claim)} for claim in due}
    environments, refuted = {}, set()
    for python, on in ((newest_python, On.KERAS_3), (python_with_2_15, On.KERAS_2)):
        # One worker, as a second one would slow the first and so change the times.
        with Lab(python, workers=1) as lab:
            version = "{}.{}".format(*lab.tensorflow)
            environments[version] = lab.environment
            if On.of(lab.tensorflow) != on:
                raise click.UsageError(f"{python} has TensorFlow {version}; give the newest first")
            if only_changed and known["environments"].get(version) != lab.environment:
                raise click.UsageError(f"{python} is not as recorded, so measure everything")
            for claim in (claim for claim in due if on in claim.runs_on):
                name, measured = claim.script.name, claim.measure(lab, PASSES)
                scripts[name][version] = {cost: stored(cost, measured[cost]) for cost in measured}
                holds = verdicts(measured) == claim.expected(on)
                amounts = [figures.amount(each.value, cost) for cost, each in measured.items()]
                click.echo(f"{version}  {name}: {', '.join(amounts)}{'' if holds else '  REFUTED'}")
                if not holds:
                    refuted.add(name)
    record(environments, scripts)
    if refuted:
        raise click.ClickException(f"these are not as claimed: {', '.join(sorted(refuted))}")


if __name__ == "__main__":
    try:
        main()
    except (LabError, OSError) as error:
        raise SystemExit(f"Error: {error}") from None
