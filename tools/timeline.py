"""Prints what the interpreter records for a file: each region that repeats, and the events in it.

python -m tools.timeline train.py
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from importlib.util import decode_source
from operator import itemgetter
from pathlib import Path

import click

from flake8_keras_leaks.analysis.deep_stack import on_a_deep_stack
from flake8_keras_leaks.analysis.interpreter.entries import timelines
from flake8_keras_leaks.analysis.interpreter.program import Program
from flake8_keras_leaks.analysis.interpreter.timeline import Effect, Event, Region, Timeline
from flake8_keras_leaks.analysis.modules import Modules, outline_of
from flake8_keras_leaks.knowledge import Knowledge
from flake8_keras_leaks.project.settings import ProjectRoots, load_settings
from flake8_keras_leaks.project.sources import Sources


@click.command(help=__doc__)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def main(file: Path) -> None:
    file = file.absolute()
    settings = load_settings(file.parent)
    program = Program(
        outline_of(str(file), decode_source(file.read_bytes())),
        Modules(Sources({}, ProjectRoots(), lambda folder: settings.source_roots)),
        Knowledge(settings.builders, settings.releasers, settings.repeated),
    )
    # Each is described before the next walk, which takes back what this one changed.
    walks = on_a_deep_stack(lambda: [list(_lines(each)) for each in timelines(program, None)])
    click.echo("\n\n".join("\n".join(lines) for lines in walks if lines))


def _lines(timeline: Timeline) -> Iterator[str]:
    rows = [(region.start, region.parent, _region(region)) for region in timeline.regions]
    rows += [(event.time, event.region, _event(event)) for event in timeline.of(*Effect)]
    for _, around, text in sorted(rows, key=itemgetter(0)):
        while around:
            around, text = around.parent, f"  {text}"
        yield text


def _region(region: Region) -> str:
    where = (region.row and region.row.title) or region.function_name
    if region.site:
        where = f"{os.path.basename(region.module.path)}:{region.site.span.line}"
    passes = "an unknown number of" if region.passes is None else region.passes
    return f"{region.role.name} {where}, {passes} passes{', structure' * region.is_structure}"


def _event(event: Event) -> str:
    site, region, value = event.call_site, event.region, event.value
    notes = [
        event.api * (event.api != site.name),
        event.case.name if event.case else "",
        "traced" * event.is_traced,
    ]
    if region:
        notes.append("repeats" if event.repeats_in(region) else "once")
        notes.append("kept" * (value.creation is event and region.keeps(value)))
    chain = " -> ".join(each.name for each in site.path())
    return (
        f"{event.effect.name} {value.name or value.kind.name.lower()} at "
        f"{os.path.basename(site.module.path)}:{site.span.line} ({chain}) "
        f"{', '.join(filter(None, notes))}"
    ).rstrip()


if __name__ == "__main__":
    main()
