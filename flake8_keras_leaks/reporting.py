"""Turns what the rules report into findings: where each sits, and how it names the way there."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable
from pathlib import Path

from .analysis import nodes as n
from .analysis.frameworks import is_objective
from .analysis.timeline import Link, Place, Role
from .findings import Action, Finding, Remedy, Repeater, Span, Step, not_analysed
from .rules.common import Report
from .sources import Sources

LONGEST_NAMED_CHAIN = 6


class Reporter:
    def __init__(
        self,
        sources: Sources,
        file: str,
        path: Path,
        source: str,
        describe_line: Callable[[int], str],
    ) -> None:
        """`file` is the absolute form of `path`."""
        self._sources = sources
        self._file = file
        self._path = path
        self._describe_line = describe_line
        self._lines = {file: source.split("\n")}
        self._by_defect: dict[Hashable, Finding] = {}

    def findings(self) -> list[Finding]:
        unique = {
            (f.span.line, f.span.column, f.code): f for f in reversed(self._by_defect.values())
        }
        return [unique[key] for key in sorted(unique)]

    def not_analysed(self, cause: str) -> Finding:
        return not_analysed(self._path, cause)

    def add(self, code: str, report: Report) -> None:
        place, links = report.place, report.event.link.path()
        index = self._anchor(report, links)
        if index is None:
            return
        anchor, below = links[index], links[index + 1 :]
        repeater = self._repeater(place, links)
        span = self._span(self._file, anchor.site)
        is_here = repeater.path == self._path
        if report.on_header and is_here:
            span, below = repeater.span, []
        owner = anchor.function.node.code.site if anchor.function else anchor.site
        where = repeater.span if is_here and place.role is not Role.SCRIPT else owner
        defect = report.family or code, where
        if defect not in self._by_defect:
            message = report.text.format(
                when=self._when(place, repeater) + self._via(anchor, below),
                loop="this loop" if is_here else self._loop(repeater) + self._via(anchor, below),
            )
            chain = tuple(self._step(link.name, link.module.path, link.site) for link in below)
            remedies = tuple(self._remedies(report, span, bool(below)))
            finding = Finding(code, message, self._path, span, repeater, chain, remedies)
            self._by_defect[defect] = finding

    def _anchor(self, report: Report, links: list[Link]) -> int | None:
        """Which call to report. None if the finding belongs to another file."""
        place = report.place
        own = [i for i, link in enumerate(links) if link.module.path == self._file]
        if place.role is Role.SCRIPT:
            return own[-1] if own else None  # The function to cache.
        first = _first_inside(place, links)
        if first in own:
            return first
        function = links[first].function if first < len(links) else None
        is_elsewhere = place.module.path != self._file
        if place.role is Role.LOOP or (place.role is Role.TRIAL and is_elsewhere):
            # The other file reports its own loop, unless only this file shows what the loop does.
            inside = links[first:]
            if not report.needs_caller and not any(
                link.is_injected or link.module.path == self._file for link in inside
            ):
                return None
        elif place.role is Role.TRACED or (function and is_objective(function)):
            return None
        return max((i for i in own if i < first), default=None)

    def _repeater(self, place: Place, links: list[Link]) -> Repeater:
        if place.site:
            file = place.module.path
            return Repeater("loop", self._shown(file), self._span(file, place.site))
        first = _first_inside(place, links)
        function = links[min(first, len(links) - 1)].function
        if place.role is Role.SCRIPT or function is None:
            return Repeater("script", self._path, Span(1, 0, 1, 0))
        file = function.module.path
        return Repeater("function", self._shown(file), self._span(file, function.node.code.site))

    def _remedies(self, report: Report, span: Span, is_indirect: bool) -> list[Remedy]:
        remedies = []
        for action in report.actions:
            if action is Action.CLEAR_SESSION or (action is Action.HOIST and not is_indirect):
                remedies.append(Remedy(action, span))
        if report.argument and not is_indirect:
            argument, name, function = report.argument
            parameter = self._step(name, function.module.path, function.node.code.site)
            remedies.append(Remedy(Action.WRAP_IN_TENSOR, span, argument, parameter))
        return remedies

    def _when(self, place: Place, repeater: Repeater) -> str:
        if place.role is Role.LOOP:
            return f"on every pass of {self._loop(repeater)}"
        if place.role is Role.FORWARD:
            return f"each time {place.title} runs"
        return "on every trace" if place.role is Role.TRACED else f"on every {place.title}"

    def _loop(self, repeater: Repeater) -> str:
        file = self._file if repeater.path == self._path else str(repeater.path)
        return f"the loop at {self._location(file, repeater.span.line)}"

    def _via(self, anchor: Link, below: list[Link]) -> str:
        if not below:
            return ""
        names = [link.name or "a call" for link in (anchor, *below[:-1])]
        if len(names) > LONGEST_NAMED_CHAIN:
            names[3:-2] = ["..."]
        last = below[-1]
        return f" (via {' -> '.join(names)}, {self._location(last.module.path, last.site[0])})"

    def _location(self, file: str, line: int) -> str:
        if file == self._file:
            return self._describe_line(line)
        name = os.path.relpath(file, self._sources.root(self._file))
        if name.startswith(os.pardir):
            name = os.path.relpath(file, os.path.dirname(self._file))
        return f"{' '.join(Path(name).as_posix().splitlines())}:{line}"

    def _step(self, name: str, file: str, site: n.Site) -> Step:
        return Step(name, self._shown(file), self._span(file, site))

    def _shown(self, file: str) -> Path:
        return self._path if file == self._file else Path(file)

    def _span(self, file: str, site: n.Site) -> Span:
        if file not in self._lines:
            self._lines[file] = (self._sources.text(file) or "").split("\n")
        lines = self._lines[file]

        def characters(line: int, offset: int) -> int:
            text = lines[line - 1] if line <= len(lines) else ""
            return len(text.encode(errors="replace")[:offset].decode(errors="ignore"))

        return Span(site[0], characters(*site[:2]), site[2], characters(*site[2:]))


def _first_inside(place: Place, links: list[Link]) -> int:
    """The first call in a place's own code, past any lambda or wrapper that passes a call on."""
    index = place.caller.depth if place.caller else 0
    while place.role is not Role.LOOP and index < len(links) - 1:
        function = links[index].function
        if not function:
            break
        code = function.node.code
        is_wrapper = code.star and links[index].name in function.scope.slots and not function.owner
        if function.name != "<lambda>" and not (is_wrapper and function.scope.code):
            break
        index += 1
    return index
