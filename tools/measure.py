"""Runs every sample and experiment on real TensorFlow, and records the figures for the docs.

Give one interpreter for each TensorFlow release. The newest, 2.21 and 2.15 run everything, and
any other runs the examples with `release()`, and the few that show which of those it is like. With
--backend, the interpreters run the claims about JAX or PyTorch, and with --tf-keras, the scripts
behind the table of costs.
"""

from __future__ import annotations

import hashlib
import json
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from flake8_keras_leaks.knowledge.costs import OLDEST_WITH_RELEASE
from flake8_keras_leaks.knowledge.targets import Backend, Keras, Target, parse_version
from flake8_keras_leaks.measure.judging import trend
from flake8_keras_leaks.pages import figures

from .proof.backends import BACKEND_CLAIMS
from .proof.claims import VERSIONS, Claim, Figure, On
from .proof.cure import CURE_EXPERIMENTS, released_examples
from .proof.experiments import EXPERIMENTS, TURNING_POINTS
from .proof.lab import Lab, LabError
from .proof.rules import sample_claims
from .proof.table import table_scripts

PASSES = 12
OTHER_RELEASES = Path(__file__).parent / "proof" / "releases"
WITH_TF_KERAS = Path(__file__).parent / "proof" / "tf_keras"
TF_KERAS = " with tf_keras"
OTHER_BACKENDS = Path(__file__).parent / "proof" / "other_backends"


def all_claims() -> list[Claim]:
    return [*sample_claims(), *EXPERIMENTS, *CURE_EXPERIMENTS, *BACKEND_CLAIMS]


def shortened(claim: Claim) -> Claim:
    # The search takes two widths in turn, so the median of three passes is that of one width.
    return claim if "search" in claim.script.name else replace(claim, passes=trend.MIN_PASSES)


def claims_for(target: Target) -> dict[str, Claim]:
    claims = all_claims()
    if target.keras is Keras.TF_KERAS:
        claims = [claim for claim in claims if claim.script.name in table_scripts()]
    elif target.version and target.version not in VERSIONS.values():
        claims = [claim for claim in claims if claim.script.name in TURNING_POINTS]
        if target.version >= OLDEST_WITH_RELEASE:
            claims += [shortened(claim) for claim in released_examples()]
    return {claim.script.name: claim for claim in claims if On.of(target) in claim.runs_on}


def recorded_releases() -> dict[str, Any]:
    """Return the figures by version, newest first."""
    found = figures.recorded() | figures.recorded(OTHER_RELEASES)
    return {name: found[name] for name in sorted(found, key=parse_version, reverse=True)}


def recorded_backends() -> dict[str, Any]:
    files = sorted(OTHER_BACKENDS.glob("*.json"))
    return {file.stem: json.loads(file.read_bytes()) for file in files}


def recorded_with_tf_keras() -> dict[str, Any]:
    return {name + TF_KERAS: each for name, each in figures.recorded(WITH_TF_KERAS).items()}


def all_recorded() -> dict[str, Any]:
    return recorded_releases() | recorded_backends() | recorded_with_tf_keras()


def target_of(name: str) -> Target:
    """Return what a file of figures, such as "2.15" or "jax", was measured on."""
    if name.endswith(TF_KERAS):
        return Target(parse_version(name.removesuffix(TF_KERAS)), keras=Keras.TF_KERAS)
    return Target(parse_version(name)) if name[0].isdigit() else Target(None, Backend(name))


def file_for(target: Target) -> Path:
    if target.version is None:
        return OTHER_BACKENDS / f"{target.backend.value}.json"
    folder = figures.FOLDER if target.version in VERSIONS.values() else OTHER_RELEASES
    folder = WITH_TF_KERAS if target.keras is Keras.TF_KERAS else folder
    return folder / "{}.{}.json".format(*target.version)


def digest(claim: Claim) -> str:
    """Return a digest that changes when the claim has to be measured again."""
    return hashlib.sha256(repr(claim.jobs(PASSES)).encode()).hexdigest()[:12]


def stored(cost: str, figure: Figure) -> dict[str, Any]:
    curve = {"kib": [round(level / 1024) for level in figure.levels[: PASSES + 1]]}
    value = round(figure.value, 5)
    return {"value": value, "costly": figure.costly, **(curve if cost == "kept" else {})}


def record(target: Target, environment: dict[str, str], scripts: dict[str, Any]) -> None:
    """Write the figures with one line for each script, so that a change can be read."""
    lines = ",\n".join(f"{json.dumps(n)}: {json.dumps(scripts[n])}" for n in sorted(scripts))
    file, text = file_for(target), f'{{"environment": {json.dumps(environment)},\n'
    if file.parent == figures.FOLDER:  # A page tells these from scripts that are not measured yet.
        unable = (each for each in all_claims() if On.of(target) not in each.runs_on)
        text += f'"cannot_run": {json.dumps(sorted(each.script.name for each in unable))},\n'
    text += f'"scripts": {{\n{lines}\n}}}}\n'
    file.parent.mkdir(exist_ok=True)
    file.write_text(text, encoding="utf-8")


def measure_on(lab: Lab, only_changed: bool) -> list[str]:
    """Measure and record, and return the names of the scripts that are not as claimed."""
    file, on, claims = file_for(lab.target), On.of(lab.target), claims_for(lab.target)
    version, known = file.stem, json.loads(file.read_bytes()) if file.exists() else None
    scripts, environment = {}, lab.environment
    if only_changed and known and _libraries(known["environment"]) == _libraries(environment):
        environment = known["environment"]
        scripts = {name: run for name, run in known["scripts"].items() if name in claims}
    refuted = []
    for name, claim in claims.items():
        if scripts.get(name, {}).get("digest") != digest(claim):
            with nullcontext(lab) if claim.onednn else Lab(lab.python, 1, onednn=False) as used:
                measured = claim.measure(used, PASSES)
            costs = {cost: stored(cost, figure) for cost, figure in measured.items()}
            scripts[name] = {"digest": digest(claim), "costs": costs}
            if environment != lab.environment:
                scripts[name]["environment"] = lab.environment
            amounts = ", ".join(figures.amount(each.value, cost) for cost, each in measured.items())
            click.echo(f"{version}  {name}: {amounts}")
        # At once, so that a stopped run loses nothing.
        record(lab.target, environment, scripts)
        if recorded_verdicts(scripts[name]) != claim.expected(on):
            refuted.append(f"{name} on {version}")
    return refuted


def _libraries(environment: dict[str, str]) -> list[str]:
    """Return the versions of the back end and of Keras, which come first."""
    return list(environment.values())[:2]


def recorded_verdicts(run: dict[str, Any]) -> dict[str, bool | None]:
    return {cost: figure["costly"] for cost, figure in run["costs"].items()}


@click.command(help=__doc__)
@click.argument("pythons", nargs=-1, required=True)
@click.option("--only-changed", is_flag=True, help="Keep the figures of unchanged scripts.")
@click.option("--backend", type=click.Choice([b.value for b in Backend]), default="tensorflow")
@click.option("--tf-keras", is_flag=True, help="Run tf_keras in place of Keras 3.")
def main(pythons: tuple[str, ...], only_changed: bool, backend: str, tf_keras: bool) -> None:
    refuted, keras = [], Keras.TF_KERAS if tf_keras else Keras.DEFAULT
    for python in pythons:
        try:
            # One worker, as a second one would slow the first and so change the times.
            with Lab(python, workers=1, backend=Backend(backend), keras=keras) as lab:
                refuted += measure_on(lab, only_changed)
        except (LabError, OSError) as error:
            raise click.ClickException(str(error)) from None
    if refuted:
        raise click.ClickException(f"these are not as claimed: {', '.join(refuted)}")


if __name__ == "__main__":
    main()
