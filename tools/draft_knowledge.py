"""Drafts a package's knowledge file, by running the interpreter on the package's source.

Each public function, class and method is called in a loop, with unknown arguments, and the timeline
shows what that loop does with models. The package is read and never imported.
"""

from __future__ import annotations

import ast
import json
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

import click

from flake8_keras_leaks.analysis.deep_stack import on_a_deep_stack
from flake8_keras_leaks.analysis.interpreter.entries import timelines
from flake8_keras_leaks.analysis.interpreter.program import Program
from flake8_keras_leaks.analysis.interpreter.timeline import MAKING_A_MODEL, Effect, Timeline
from flake8_keras_leaks.analysis.modules import Modules, outline_of
from flake8_keras_leaks.analysis.parsing.limits import PastLimit
from flake8_keras_leaks.knowledge import Knowledge
from flake8_keras_leaks.project.settings import ProjectRoots
from flake8_keras_leaks.project.sources import Sources
from flake8_keras_leaks.rules.helpers.discarded import discarded_in_eager_mode

NOT_THE_LIBRARY = {"test", "tests", "testing", "examples", "benchmarks", "conftest", "setup"}


class Callee(NamedTuple):
    module: str
    name: str
    method: str = ""
    is_on_class: bool = False

    def loop(self) -> str:
        """Return a program that calls the name again and again."""
        lines, callee = [f"from {self.module} import {self.name}"], self.name
        if self.method and not self.is_on_class:
            lines.append(f"instance = {self.name}(*unknown)")
            callee = "instance"
        callee += f".{self.method}" if self.method else ""
        return "\n".join([*lines, "for _ in range(100):", f"    {callee}(*unknown)", ""])


class Verdict(NamedTuple):
    meaning: str
    reason: str


class Drafter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._modules = Modules(Sources({}, ProjectRoots()))

    def draft(self, module: str) -> str:
        rows: dict[tuple[Verdict, tuple[str, ...]], list[str]] = defaultdict(list)
        for callee in self._callees(module):
            if verdict := self._verdict(callee):
                rows[verdict, tuple(self._owners(callee))].append(callee.method or callee.name)
        text = f'# A draft of {module}.\nchecked = "{self._release(module)}"\n'
        for ((meaning, reason), owners), names in rows.items():
            text += f'\n# {reason}\n[[calls]]\nmeaning = "{meaning}"\n'
            text += _assignment("in", list(owners)) + _assignment("names", names)
        return text

    def _release(self, module: str) -> str:
        top = module.partition(".")[0]
        installed = metadata.distributions(path=[str(self._folder)])
        owners = (d for d in installed if any(file.parts[0] == top for file in d.files or ()))
        return next((each.version for each in owners), "")

    def _callees(self, module: str) -> Iterator[Callee]:
        start = self._folder.joinpath(*module.split("."))
        files = sorted(start.rglob("*.py")) if start.is_dir() else [start.with_suffix(".py")]
        if not files or not files[0].exists():
            raise click.UsageError(f"{self._folder} has no module named {module}")
        for file in files:
            parts = file.relative_to(self._folder).with_suffix("").parts
            if NOT_THE_LIBRARY.intersection(parts) or file.stem.endswith("_test"):
                continue
            try:
                tree = ast.parse(file.read_bytes())
            except SyntaxError as error:
                click.echo(f"Left out {file}: {error}", err=True)
            else:
                yield from _public_callees(".".join(parts).removesuffix(".__init__"), tree)

    def _owners(self, callee: Callee) -> Iterator[str]:
        """Return a name's own module, and the packages above it that import it."""
        parts = callee.module.split(".")
        for depth in range(1, len(parts) + 1):
            outline = self._modules.outline(str(Path(self._folder, *parts[:depth], "__init__.py")))
            imported = {each.name for each in outline.imports} if outline else set()
            if depth == len(parts) or imported & {callee.name, "*"}:
                owner = ".".join(parts[:depth])
                call = "" if callee.is_on_class else "()"
                yield f"{owner}.{callee.name}{call}" if callee.method else owner

    def _verdict(self, callee: Callee) -> Verdict | None:
        def walk() -> Verdict | None:
            outline = outline_of(str(self._folder / "loop.py"), callee.loop())
            return _judge(next(timelines(Program(outline, self._modules, Knowledge()), None)))

        try:
            return on_a_deep_stack(walk)
        except PastLimit as limit:
            click.echo(f"Left out {callee.module}.{callee.name}: {limit}", err=True)
            return None


def _public_callees(module: str, tree: ast.Module) -> Iterator[Callee]:
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.name.startswith("_"):
            yield Callee(module, node.name)
            for member in node.body if isinstance(node, ast.ClassDef) else ():
                if isinstance(member, ast.FunctionDef) and not member.name.startswith("_"):
                    decorators = {ast.unparse(each) for each in member.decorator_list}
                    is_on_class = bool(decorators & {"classmethod", "staticmethod"})
                    yield Callee(module, node.name, member.name, is_on_class)


def _judge(timeline: Timeline) -> Verdict | None:
    loop = next(region for region in reversed(timeline.regions) if region.parent is None)
    if loop.has(Effect.CLEAR):
        return Verdict("release", "It calls clear_session(), perhaps only behind a flag.")
    if not loop.has(*MAKING_A_MODEL):
        return None
    made = loop.repeated(*MAKING_A_MODEL)
    if all(loop.keeps(event.value) for event in made):
        return Verdict("cached-model", "It makes its model once, or keeps each one.")
    has_new_layers = any(event.value.is_stateful for event in loop.repeated(Effect.CREATE))
    if not has_new_layers and all(event.effect is Effect.BUILD for event in made):
        return None  # A view of layers that exist, such as Grad-CAM's.
    dropped = [each.event.effect for each in discarded_in_eager_mode(timeline)]
    if Effect.LOAD in dropped:
        return Verdict("load", "It loads a model with its training state, or an application.")
    if set(dropped) - {Effect.LIGHT_LOAD}:
        return Verdict("build", "It builds new layers with automatic names, or trains a new model.")
    return Verdict("light-load", "It makes a model in a way that is not known to keep memory.")


def _assignment(key: str, values: list[str]) -> str:
    line = f"{key} = {json.dumps(values)}"
    if len(line) > 100:
        items = textwrap.indent(textwrap.fill(json.dumps(values)[1:-1] + ",", 96), "    ")
        line = f"{key} = [\n{items}\n]"
    return f"{line}\n"


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("module")
def main(folder: Path, module: str) -> None:
    """Prints a draft for MODULE, a package or a part of one that is installed in FOLDER.

    Calls into the other packages in FOLDER are followed, so Keras itself must not be there.
    """
    click.echo(Drafter(folder.absolute()).draft(module), nl=False)


if __name__ == "__main__":
    main()
