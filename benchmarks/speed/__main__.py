from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click

from . import inputs, running
from .running import Command, compare

PARTS = ("corpus", "heavy", "plain", "editor", "scaling")


class Row(NamedTuple):
    what: str
    figure: float
    target: float
    beside: str = ""


class Bench:
    def __init__(self, work: Path, scratch: Path, with_peers: bool) -> None:
        self.work, self.scratch = work, scratch
        self.ours = running.environment(work / "ours", f"{running.ROOT}[server]")
        self.programs = {"alone": running.environment(work / "alone"), "ours": self.ours}
        for peer in ("flake8-bugbear", "torchfix") if with_peers else ():
            self.programs[peer] = running.environment(work / peer, peer)

    def flake8s(self, *paths: str) -> dict[str, Command]:
        return {name: [bin_ / "flake8", "-j1", *paths] for name, bin_ in self.programs.items()}

    def row(self, what: str, costs: dict[str, running.Cost], target: float) -> Row:
        alone = costs["alone"].seconds
        peers = [f"{name} {costs[name].seconds / alone:.2f}" for name in list(self.programs)[2:]]
        beside = ", ".join([*peers, f"flake8 alone took {alone:.2f} s"])
        return Row(what, costs["ours"].seconds / alone, target, beside)

    def corpus(self) -> Iterator[Row]:
        commands = self.flake8s() | {"command": [self.ours / "keras-leaks", "check", "-j1"]}
        costs = compare(commands, running.corpus(self.work / "corpus"), rounds=1)
        yield self.row("Corpus", costs, 1.2)
        yield Row("Corpus, keras-leaks", costs["command"].seconds / costs["alone"].seconds, 0.25)
        yield Row("Corpus, peak MB", max(costs[n].megabytes for n in ("ours", "command")), 300)

    def heavy(self) -> Iterator[Row]:
        costs = compare(self.flake8s(*inputs.HEAVY), running.corpus(self.work / "corpus"), rounds=3)
        yield self.row("Keras-heavy part", costs, 1.35)

    def plain(self) -> Iterator[Row]:
        folder = inputs.without_keras(self.scratch / "plain")
        yield self.row("No Keras", compare(self.flake8s(), folder, rounds=5), 1.05)
        folder = inputs.project(self.scratch / "line", {"a.py": "x = 1\n"})
        yield self.row("One line", compare(self.flake8s("a.py"), folder, rounds=41), 1.05)

    def editor(self) -> Iterator[Row]:
        folder = inputs.keras_project(self.scratch / "editor")
        costs = compare(self.flake8s("train0.py"), folder, rounds=11)
        yield self.row("500 lines of Keras", costs, 3.5)
        server, file = self.ours / "keras-leaks", folder / "train0.py"
        for what, moves_lines in (
            ("Server, a key press", False),
            ("Server, every line moved", True),
        ):
            answer = running.seconds_to_answer(server, file, 21, moves_lines)
            yield Row(what, answer / costs["alone"].seconds, 0.25)

    def scaling(self) -> Iterator[Row]:
        makers = {
            "files": lambda folder, size: inputs.keras_project(folder, files=5 * size),
            "length": lambda folder, size: inputs.keras_project(folder, 1, 10 * size),
            "depth": lambda folder, size: inputs.call_chain(folder, 100 * size),
        }
        for name, make in makers.items():
            folders = (make(self.scratch / f"{name}{size}", size) for size in (1, 10))
            small, large = (running.seconds_to_lint(self.ours / "python", f, 5) for f in folders)
            yield Row(f"Ten times the {name}", large / small, 12)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--work", default="build/speed", show_default=True, help="Where to install.")
@click.option("--peers/--no-peers", default=True, help="Time bugbear and TorchFix as well.")
def main(parts: tuple[str, ...], work: str, peers: bool) -> None:
    """Measures every part, or those that are named. Exits with 1 if a target is missed."""
    is_missed = False
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(work).absolute(), Path(scratch), peers)
        for part in parts or PARTS:
            for what, figure, target, beside in getattr(bench, part)():
                verdict = "met" if figure <= target else "MISSED"
                click.echo(f"{what:25}{figure:7.2f}  target {target:<5}{verdict:7} {beside}")
                is_missed |= figure > target
    sys.exit(is_missed)


main()
