"""Takes a file that has passed the gate through the prefilter, the interpreter and the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

from flake8_keras_leaks.analysis.deep_stack import on_a_deep_stack
from flake8_keras_leaks.analysis.interpreter.program import Program
from flake8_keras_leaks.analysis.interpreter.timeline import Timeline
from flake8_keras_leaks.analysis.modules import Modules, outline_of
from flake8_keras_leaks.analysis.parsing.limits import PastLimit
from flake8_keras_leaks.analysis.parsing.outline import Outline
from flake8_keras_leaks.analysis.prefilter.edges import EdgeFinder
from flake8_keras_leaks.analysis.prefilter.starts import Starts, find_starts
from flake8_keras_leaks.analysis.reporting import Reporter
from flake8_keras_leaks.findings import Analysis, failure, not_analysed
from flake8_keras_leaks.knowledge import Knowledge
from flake8_keras_leaks.knowledge.targets import Target
from flake8_keras_leaks.rules import Rule
from flake8_keras_leaks.rules.helpers.context import Context

# Gives a file's context, and the other targets for which its findings are wanted too.
ContextOf = Callable[[Outline], tuple[Context, Sequence[Target]]]
IN_DOUBT = "{} leads to so many calls that some were skipped, and those may leak"


class Pipeline:
    """The steps after the gate, for the files that share one set of settings."""

    def __init__(
        self, modules: Modules, knowledge: Knowledge, rules: Sequence[Rule], prefilter: bool
    ) -> None:
        self._modules = modules
        self._knowledge = knowledge
        self._rules = rules
        self._suspects = [suspect for rule in rules for suspect in rule.suspects]
        self._finder = EdgeFinder(modules, knowledge) if prefilter else None

    def run(self, text: str, reporter: Reporter, context_of: ContextOf) -> Analysis:
        try:
            return on_a_deep_stack(lambda: self._run(text, reporter, context_of))
        except PastLimit as limit:
            return Analysis([not_analysed(reporter.path, str(limit))])
        except SyntaxError:
            cause = "libcst cannot read it"
        except RecursionError:
            cause = "its code nests deeper than Python's recursion limit"
        return Analysis([failure(reporter.path, cause)])

    def _run(self, text: str, reporter: Reporter, context_of: ContextOf) -> Analysis:
        outline, starts = outline_of(reporter.file, text), None
        if self._finder:
            with self._modules.sources.reads.recording() as read:
                starts = find_starts(self._finder, outline, self._suspects)
            # The prefilter cannot see into such a file, and only a walk tells if it is used.
            if self._modules.has_a_file_past_the_limit(read):
                starts = None
            elif not starts:
                return Analysis([])
        context, other_targets = context_of(outline)
        program = Program(outline, self._modules, self._knowledge, context.is_pinned_in)
        others = {target: reporter.fresh() for target in other_targets}
        at_worst = reporter.fresh()
        for timeline in _timelines(program, starts):
            self._apply_rules(timeline, context, reporter)
            for target, other in others.items():  # A walk is the same for every target.
                self._apply_rules(timeline, context.for_target(target), other)
            if timeline.doubts or timeline.skipped:
                with timeline.at_worst():
                    self._apply_rules(timeline, context, at_worst)
        causes = [*program.limits_passed, *map(IN_DOUBT.format, at_worst.lines_beyond(reporter))]
        gaps = [not_analysed(reporter.path, each, True) for each in causes[:1]]
        elsewhere = {target: gaps + other.findings() for target, other in others.items()}
        return Analysis(gaps + reporter.findings(), context.target, elsewhere)

    def _apply_rules(self, timeline: Timeline, context: Context, reporter: Reporter) -> None:
        for rule in self._rules if timeline.regions else ():
            for report in rule.check(timeline, context) if rule.check else ():
                reporter.add(rule.code, report)


def _timelines(program: Program, starts: Starts | None) -> Iterator[Timeline]:
    from flake8_keras_leaks.analysis.interpreter.entries import timelines  # It imports libcst.

    return timelines(program, starts)
