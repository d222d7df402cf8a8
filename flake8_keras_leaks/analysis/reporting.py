"""Turns what the rules report into findings: where each sits, and how it names the way there."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import replace
from pathlib import Path

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.interpreter.timeline import CallSite, Place, Role
from flake8_keras_leaks.analysis.interpreter.values import Function
from flake8_keras_leaks.analysis.parsing import nodes as n
from flake8_keras_leaks.findings import START, Action, Finding, Remedy, Repeater, Span, Step
from flake8_keras_leaks.project.paths import path_from
from flake8_keras_leaks.project.sources import Sources
from flake8_keras_leaks.rules.helpers.report import Report

LONGEST_MESSAGE = 160  # For a tooltip. The way to the object is left out as far as it takes.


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
        self.file = file
        self.path = path
        self._describe_line = describe_line
        self._lines = {file: source.split("\n")}
        self._by_defect: dict[Hashable, Finding] = {}

    def fresh(self) -> Reporter:
        """Return a reporter for the same file that has no findings yet."""
        other = copy(self)
        other._by_defect = {}
        return other

    def findings(self) -> list[Finding]:
        unique = {
            (f.span.line, f.span.column, f.code): f for f in reversed(self._by_defect.values())
        }
        return [unique[key] for key in sorted(unique)]

    def add(self, code: str, report: Report) -> None:
        place, calls = report.place, report.event.call_site.path()
        index = self._anchor(report, calls)
        if index is None:
            return
        anchor, below = calls[index], calls[index + 1 :]
        repeater = self._repeater(place, calls)
        span = self._span(self.file, anchor.site)
        is_here = repeater.path == self.path
        if report.on_header and is_here:
            span, below = repeater.span, []
        owner = anchor.function.node.code.site if anchor.function else anchor.site
        where = repeater.span if is_here and place.role is not Role.SCRIPT else owner
        defect = report.family or code, where
        if defect not in self._by_defect:
            for via in self._ways_to_name(anchor, below):
                message = report.text.format(
                    when=self._when(place, repeater) + via,
                    loop="this loop" if is_here else self._loop(repeater) + via,
                )
                if len(message) <= LONGEST_MESSAGE:
                    break
            chain = tuple(
                self._step(call_site.name, call_site.module.path, call_site.site)
                for call_site in below
            )
            remedies = tuple(self._remedies(report, span, bool(below)))
            finding = Finding(
                code, message, self.path, span, repeater, chain, remedies, report.help
            )
            self._by_defect[defect] = finding

    def _anchor(self, report: Report, calls: list[CallSite]) -> int | None:
        """Which call to report. None if the finding belongs to another file."""
        place = report.place
        own = [i for i, call_site in enumerate(calls) if call_site.module.path == self.file]
        if place.role is Role.SCRIPT:
            return own[-1] if own else None  # The function to cache.
        first = _first_inside(place, calls)
        if first in own:
            return first
        function = calls[first].function if first < len(calls) else None
        is_elsewhere = place.module.path != self.file
        if place.role is Role.HANDLER and place.caller:
            is_elsewhere = place.caller.module.path != self.file  # Where it was registered.
        if place.role is Role.LOOP or (place.role in (Role.TRIAL, Role.HANDLER) and is_elsewhere):
            # The other file reports its own loop, unless only this file shows what the loop does.
            inside = calls[first:]
            if not report.needs_caller and not any(
                call_site.is_injected or call_site.module.path == self.file for call_site in inside
            ):
                return None
        elif place.role is Role.TRACED or (function and _is_reported_by_its_own_file(function)):
            return None
        return max((i for i in own if i < first), default=None)

    def _repeater(self, place: Place, calls: list[CallSite]) -> Repeater:
        if place.site:
            file = place.module.path
            return Repeater("loop", self._shown(file), self._span(file, place.site))
        first = _first_inside(place, calls)
        function = calls[min(first, len(calls) - 1)].function
        if place.role is Role.SCRIPT or function is None:
            return Repeater("script", self.path, Span(1, 0, 1, 0))
        file = function.module.path
        return Repeater("function", self._shown(file), self._span(file, function.node.code.site))

    def _remedies(self, report: Report, span: Span, is_indirect: bool) -> list[Remedy]:
        # These two edit the very statement that has the effect, and not a call that leads to it.
        remedies = [
            replace(remedy, span=span) if remedy.span == START else remedy
            for remedy in report.remedies
            if not (is_indirect and remedy.action in (Action.HOIST, Action.KEEP_HISTORY))
        ]
        if report.argument and not is_indirect:
            argument, name, function = report.argument
            parameter = self._step(name, function.module.path, function.node.code.site)
            remedies.append(Remedy(Action.WRAP_IN_TENSOR, span, argument, parameter=parameter))
        return remedies

    def _when(self, place: Place, repeater: Repeater) -> str:
        if place.role is Role.LOOP:
            return f"on every pass of {self._loop(repeater)}"
        if place.role is Role.FORWARD:
            return f"each time {place.title} runs"
        return "on every trace" if place.role is Role.TRACED else f"on every {place.title}"

    def _loop(self, repeater: Repeater) -> str:
        file = self.file if repeater.path == self.path else str(repeater.path)
        return f"the loop at {self._location(file, repeater.span.line)}"

    def _ways_to_name(self, anchor: CallSite, below: list[CallSite]) -> list[str]:
        """Return the calls that lead to the object in words, from the longest form to none."""
        if not below:
            return [""]
        names = [call_site.name or "a call" for call_site in (anchor, *below[:-1])]
        place = self._location(below[-1].module.path, below[-1].site[0])
        chains = " -> ".join(names), names[-1]
        return [*(f" (via {chain}, {place})" for chain in chains), f" (see {place})", ""]

    def _location(self, file: str, line: int) -> str:
        if file == self.file:
            return self._describe_line(line)
        name = path_from(self._sources.root(self.file), file)
        if name.startswith(os.pardir):
            name = path_from(os.path.dirname(self.file), file)
        return f"{' '.join(name.splitlines())}:{line}"

    def _step(self, name: str, file: str, site: n.Site) -> Step:
        return Step(name, self._shown(file), self._span(file, site))

    def _shown(self, file: str) -> Path:
        return self.path if file == self.file else Path(file)

    def _span(self, file: str, site: n.Site) -> Span:
        if file not in self._lines:
            self._lines[file] = (self._sources.text(file) or "").split("\n")
        lines = self._lines[file]

        def characters(line: int, offset: int) -> int:
            text = lines[line - 1] if line <= len(lines) else ""
            return len(text.encode(errors="replace")[:offset].decode(errors="ignore"))

        return Span(site[0], characters(*site[:2]), site[2], characters(*site[2:]))


def _is_reported_by_its_own_file(function: Function) -> bool:
    """Whether its look alone shows that it repeats, as an Optuna objective's does."""
    return knowledge.convention(function.called_as, (), function.node.words, ()) is not None


def _first_inside(place: Place, calls: list[CallSite]) -> int:
    """The first call in a place's own code, past any lambda or wrapper that passes a call on."""
    index = place.caller.depth if place.caller else 0
    while place.role is not Role.LOOP and index < len(calls) - 1:
        function = calls[index].function
        if not function:
            break
        code = function.node.code
        is_wrapper = code.star and calls[index].name in function.scope.slots and not function.owner
        if function.name != "<lambda>" and not (is_wrapper and function.scope.code):
            break
        index += 1
    return index
