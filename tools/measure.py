"""Runs every sample and experiment on real TensorFlow, and records the figures for the docs.

Give one interpreter for each TensorFlow release. The newest, 2.21 and 2.15 run everything, and
any other runs the few scripts that show which of those it is like.
"""

from __future__ import annotations

import hashlib
import json
from pathlib import Path
from typing import Any

import click

from flake8_keras_leaks.pages import figures
from flake8_keras_leaks.settings import Version

from .proof.claims import VERSIONS, Claim, Figure, On
from .proof.experiments import EXPERIMENTS, TURNING_POINTS
from .proof.lab import Lab, LabError
from .proof.rules import sample_claims

PASSES = 12
OTHER_RELEASES = Path(__file__).parent / "proof" / "releases"


def all_claims() -> list[Claim]:
    return [*sample_claims(), *EXPERIMENTS]


def claims_for(tensorflow: Version) -> dict[str, Claim]:
    return {
        claim.script.name: claim
        for claim in all_claims()
        if On.of(tensorflow) in claim.runs_on
        and (tensorflow in VERSIONS.values() or claim.script.name in TURNING_POINTS)
    }


def all_recorded() -> dict[str, Any]:
    return figures.recorded() | figures.recorded(OTHER_RELEASES)


def digest(claim: Claim) -> str:
    """It changes when the claim has to be measured again."""
    return hashlib.sha256(repr(claim.jobs(PASSES)).encode()).hexdigest()[:12]


def stored(cost: str, figure: Figure) -> dict[str, Any]:
    curve = {"kib": [round(level / 1024) for level in figure.levels[: PASSES + 1]]}
    value = round(figure.value, 5)
    return {"value": value, "costly": figure.costly, **(curve if cost == "kept" else {})}


def record(file: Path, environment: dict[str, str], scripts: dict[str, Any]) -> None:
    """One line for each script, so that a change to the file can be read."""
    lines = ",\n".join(f"{json.dumps(n)}: {json.dumps(scripts[n])}" for n in sorted(scripts))
    text = f'{{"environment": {json.dumps(environment)},\n"scripts": {{\n{lines}\n}}}}\n'
    file.parent.mkdir(exist_ok=True)
    file.write_text(text, encoding="utf-8")


def measure_on(lab: Lab, lab_without_onednn: Lab, only_changed: bool) -> list[str]:
    """Returns the names of the scripts that are not as claimed."""
    version, on = "{}.{}".format(*lab.tensorflow), On.of(lab.tensorflow)
    folder = figures.FOLDER if lab.tensorflow in VERSIONS.values() else OTHER_RELEASES
    claims, known = claims_for(lab.tensorflow), all_recorded().get(version)
    scripts = {}
    if only_changed and known and known["environment"] == lab.environment:
        scripts = {name: run for name, run in known["scripts"].items() if name in claims}
    refuted = []
    for name, claim in claims.items():
        if scripts.get(name, {}).get("digest") != digest(claim):
            measured = claim.measure(lab if claim.onednn else lab_without_onednn, PASSES)
            costs = {cost: stored(cost, figure) for cost, figure in measured.items()}
            scripts[name] = {"digest": digest(claim), "costs": costs}
            amounts = ", ".join(figures.amount(each.value, cost) for cost, each in measured.items())
            click.echo(f"{version}  {name}: {amounts}")
        # At once, so that a stopped run loses nothing.
        record(folder / f"{version}.json", lab.environment, scripts)
        if recorded_verdicts(scripts[name]) != claim.expected(on):
            refuted.append(f"{name} on {version}")
    return refuted


def recorded_verdicts(run: dict[str, Any]) -> dict[str, bool | None]:
    return {cost: figure["costly"] for cost, figure in run["costs"].items()}


@click.command(help=__doc__)
@click.argument("pythons", nargs=-1, required=True)
@click.option("--only-changed", is_flag=True, help="Keep the figures of unchanged scripts.")
def main(pythons: tuple[str, ...], only_changed: bool) -> None:
    refuted = []
    for python in pythons:
        try:
            # One worker, as a second one would slow the first and so change the times.
            with Lab(python, workers=1) as lab, Lab(python, workers=1, onednn=False) as plain:
                refuted += measure_on(lab, plain, only_changed)
        except (LabError, OSError) as error:
            raise click.ClickException(str(error)) from None
    if refuted:
        raise click.ClickException(f"these are not as claimed: {', '.join(refuted)}")


if __name__ == "__main__":
    main()
