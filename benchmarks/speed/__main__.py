from __future__ import annotations

import math
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from statistics import median
from typing import NamedTuple

import click

from . import inputs, running
from .running import Command, Cost
from .shapes import SHAPES, Shape

PARTS = ("applications", "heavy", "large", "memory", "plain", "editor", "scaling", "shapes")
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
BUGBEAR = "flake8-bugbear"
FEWEST_APPLICATIONS = 20
FEW_SECONDS = 5
Costs = dict[str, Cost]


class Row(NamedTuple):
    what: str
    figure: float
    target: float
    beside: str = ""
    failure: str = ""  # Why it counts as missed, whatever the figure.


@dataclass
class Bench:
    work: Path
    scratch: Path
    peers: list[str]
    repositories: list[Path]
    large_project: Path | None
    repeats: int | None  # In place of each measure's own number of rounds.

    @cached_property
    def ours(self) -> Path:
        return running.environment(self.work / "ours", f"{running.ROOT}[server]")

    @cached_property
    def programs(self) -> dict[str, Path]:
        peers = {peer: running.environment(self.work / peer, peer) for peer in self.peers}
        return {"alone": running.environment(self.work / "alone"), "ours": self.ours, **peers}

    def flake8s(self, *arguments: str, without_cache: bool = False) -> dict[str, Command]:
        found = {name: [bin_ / "flake8", "-j1", *arguments] for name, bin_ in self.programs.items()}
        return found | {"ours": found["ours"] + ["--keras-leaks-no-cache"] * without_cache}

    def compare(self, commands: dict[str, Command], folder: Path, rounds: int) -> dict[str, Cost]:
        return running.compare(commands, folder, self.repeats or rounds)

    def row(self, what: str, costs: dict[str, Cost], target: float) -> Row:
        alone = costs["alone"].seconds
        peers = [f"{name} {costs[name].seconds / alone:.2f}" for name in self.peers]
        beside = ", ".join([*peers, f"flake8 alone took {alone:.2f} s"])
        return Row(what, costs["ours"].seconds / alone, target, beside)

    def cold_and_warm(self, folder: Path, *arguments: str) -> tuple[Costs, Costs]:
        """The costs with an empty cache, and then with the one that this has filled."""
        shutil.rmtree(os.environ["KERAS_LEAKS_CACHE_DIR"], ignore_errors=True)
        commands = self.flake8s(*arguments)
        cold, warm = (running.compare(commands, folder, rounds=1) for _ in range(2))
        if cold["ours"].output != warm["ours"].output:
            raise click.ClickException(f"the cache has changed the findings in {folder}")
        return cold, warm

    def memory(self) -> Iterator[Row]:
        commands = {
            "flake8": self.flake8s(without_cache=True)["ours"],
            "check": [self.ours / "keras-leaks", "check", "-j1", "--no-cache"],
        }
        costs = self.compare(commands, running.corpus(self.work / "corpus"), rounds=1)
        for name, cost in costs.items():
            yield Row(f"Corpus, peak MB of {name}", cost.megabytes, 400, f"{cost.seconds:.0f} s")

    def heavy(self) -> Iterator[Row]:
        cold, warm = self.cold_and_warm(running.corpus(self.work / "corpus"), *inputs.HEAVY)
        yield self.row("Heavy libraries, cold", cold, 5)
        yield self.row("Heavy libraries, warm", warm, 1.15)

    def large(self) -> Iterator[Row]:
        assert self.large_project
        commands = {"check": [self.ours / "keras-leaks", "check", "-j1", "--quiet"]}
        cold, warm = (running.compare(commands, self.large_project, 1)["check"] for _ in range(2))
        yield Row("Large project, seconds", cold.seconds, 40, f"warm {warm.seconds:.1f} s")
        yield Row("Large project, peak MB", cold.megabytes, 400)

    def applications(self) -> Iterator[Row]:
        colds, warms, after_an_edit = [], [], []
        for repository in self.repositories:
            copy = Path(shutil.copytree(repository, self.scratch / "copy", symlinks=True))
            # A repository's own settings could leave files out, or name a plugin that is not there.
            cold, warm = self.cold_and_warm(copy, "--isolated")
            colds.append(cold)
            warms.append(warm)
            yield self.row(repository.name, cold, 5)
            if inputs.edit_one_file(copy, Random(repository.name)):
                commands = {name: self.flake8s("--isolated")[name] for name in ("alone", "ours")}
                edited = running.compare(commands, copy, rounds=1)
                after_an_edit.append(edited["ours"].seconds / edited["alone"].seconds)
            shutil.rmtree(copy)
        too_few = f"the target is for {FEWEST_APPLICATIONS} or more"
        for row in (
            self.row(f"All {len(colds)} applications, cold", _total(colds), 1.7),
            self.row(f"All {len(warms)} applications, warm", _total(warms), 1.15),
            Row("One file edited, median", median(after_an_edit), 1.4),
        ):
            yield row._replace(failure=too_few * (len(colds) < FEWEST_APPLICATIONS))

    def plain(self) -> Iterator[Row]:
        folder = inputs.without_keras(self.scratch / "plain")
        yield self.row("No Keras", self.compare(self.flake8s(), folder, rounds=5), 1.05)
        folder = inputs.project(self.scratch / "line", {"a.py": "x = 1\n"})
        yield self.row("One line", self.compare(self.flake8s("a.py"), folder, rounds=41), 1.05)

    def editor(self) -> Iterator[Row]:
        folder = inputs.keras_project(self.scratch / "editor")
        costs = self.compare(self.flake8s("train0.py", without_cache=True), folder, rounds=11)
        yield self.row("500 lines of Keras", costs, 3.5)
        server, file = self.ours / "keras-leaks", folder / "train0.py"
        for what, moves_lines in (
            ("Server, a key press", False),
            ("Server, every line moved", True),
        ):
            answer = running.seconds_to_answer(server, file, self.repeats or 21, moves_lines)
            yield Row(what, answer / costs["alone"].seconds, 0.25)

    def scaling(self) -> Iterator[Row]:
        makers = {
            "files": lambda folder, size: inputs.keras_project(folder, files=5 * size),
            "length": lambda folder, size: inputs.keras_project(folder, 1, 10 * size),
            "depth": lambda folder, size: inputs.call_chain(folder, 100 * size),
        }
        for name, make in makers.items():
            folders = (make(self.scratch / f"{name}{size}", size) for size in (1, 10))
            python, rounds = self.ours / "python", self.repeats or 5
            small, large = (running.seconds_to_lint(python, each, rounds) for each in folders)
            yield Row(f"Ten times the {name}", large / small, 12)

    def shapes(self) -> Iterator[Row]:
        for shape in SHAPES:
            try:
                small = self._check(shape, shape.size)
                yield Row(f"{shape.title}, seconds", small.in_all, FEW_SECONDS)
                large = self._check(shape, 10 * shape.size)
                ratio = large.after_start_up / small.after_start_up
                yield Row("  ten times its size", ratio, 12, f"{large.in_all:.1f} s")
            except running.Incomplete as error:
                yield Row(shape.title, math.nan, FEW_SECONDS, failure=str(error))

    def _check(self, shape: Shape, size: int) -> running.Seconds:
        folder = inputs.project(self.scratch / f"{shape.files.__name__}{size}", shape.files(size))
        python, rounds = self.ours / "python", self.repeats or 3
        return running.seconds_to_check(python, folder, shape.findings(size), rounds)


def _total(runs: list[Costs]) -> Costs:
    return {name: Cost(sum(each[name].seconds for each in runs), 0) for name in runs[0]}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--work", default="build/speed", show_default=True, help="Where to install.")
@click.option(
    "--applications",
    type=FOLDER,
    help="A folder of repositories. Without it, that part is left out.",
)
@click.option("--large", type=FOLDER, help="A checkout of hls4ml. Without it, that is left out.")
@click.option("--repeats", type=click.IntRange(1), help="The number of rounds of each measure.")
@click.option("--torchfix", is_flag=True, help="Time TorchFix as well as flake8-bugbear.")
def main(
    parts: tuple[str, ...],
    work: str,
    applications: Path | None,
    large: Path | None,
    repeats: int | None,
    torchfix: bool,
) -> None:
    """Measures every part, or those that are named. Exits with 1 if a target is missed."""
    repositories = sorted(filter(Path.is_dir, applications.iterdir())) if applications else []
    if (applications or "applications" in parts) and not repositories:
        raise click.UsageError("--applications must name a folder with repositories in it")
    if "large" in parts and not large:
        raise click.UsageError("the part `large` needs --large")
    is_given = {"applications": repositories, "large": large}
    is_missed, peers = False, [BUGBEAR] + ["torchfix"] * torchfix
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(work).absolute(), Path(scratch), peers, repositories, large, repeats)
        for part in parts or [each for each in PARTS if is_given.get(each, True)]:
            os.environ["KERAS_LEAKS_CACHE_DIR"] = os.path.join(scratch, f"cache of {part}")
            for what, figure, target, beside, failure in getattr(bench, part)():
                is_met = figure <= target and not failure
                verdict, note = "met" if is_met else "MISSED", failure or beside
                click.echo(f"{what:34.34}{figure:7.2f}  target {target:<5}{verdict:7} {note}")
                is_missed |= not is_met
    sys.exit(is_missed)


main()
