"""What the engine reports. Plain, picklable data that every front end reads."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from flake8_keras_leaks.knowledge.targets import Target

NOT_ANALYSED = "KLK001"
UNUSED_NOQA = "KLK903"
OFF_BY_DEFAULT = "KLK9"  # The prefix of those codes.
RELEASE = "flake8_keras_leaks.runtime.release"
COMPOUND = re.compile(r"(async|def|for|while)\b")


@dataclass(frozen=True, order=True)
class Span:
    """The extent of an `ast` node. Lines count from 1, and columns count characters from 0."""

    line: int
    column: int
    end_line: int
    end_column: int

    def header(self, lines: Sequence[str]) -> Span:
        """Return the first line of a loop or a function, which stands for it, or else the whole."""
        text = lines[self.line - 1] if self.line <= len(lines) else ""
        if self.end_line > self.line and COMPOUND.match(text, self.column):
            return Span(self.line, self.column, self.line, len(text.rstrip()))
        return self


START = Span(1, 0, 1, 0)


@dataclass(frozen=True)
class Step:
    """One call on the way from a finding to the line that creates the object."""

    name: str
    path: Path
    span: Span


@dataclass(frozen=True)
class RegionSpan:
    """The code that runs again and again. It can be in another file than the finding.

    `span` is that of a `for` or `while` statement, a comprehension or a `map` call (kind
    "loop"), of a `def` or `lambda` that a framework calls or traces (kind "function"), or the
    first line of a script that is rerun as a whole (kind "script").
    """

    kind: str
    path: Path
    span: Span


class Harm(Enum):
    """What a rule says that a pass costs. `confirm` measures that, and always memory."""

    MEMORY = "memory"
    RETRACING = "retracing"
    UNCOLLECTED = "data that waits for the collector"
    DATASETS = "stages in a tf.data pipeline"
    SESSION_OPS = "ops in a session's graph"
    UNROLLING = "ops in a traced graph"
    CONSTANT = "an array in a traced graph"


class Action(Enum):
    CLEAR_SESSION = "clear-session"  # Call clear_session() first in the region.
    RELEASE = "release"  # Call release(), or another such function, first in the region.
    HOIST = "hoist"  # Move the statement that holds the span to just before the loop.
    CACHE = "cache"  # Make the call at the span through a function that remembers its result.
    KEEP_HISTORY = "keep-history"  # Keep `.history` of what the statement at the span keeps.
    REMOVE_NOQA = "remove-noqa"  # Take the code at the span out of its comment.
    WRAP_IN_TENSOR = "wrap-in-tensor"  # Make a tensor of one argument of the call at the span.


@dataclass(frozen=True)
class Remedy:
    """An edit that would cure a finding, and that nothing the analysis saw forbids.

    Whether the text allows the edit is for the fixer to decide.
    """

    action: Action
    span: Span = START  # Unless the rule gives one, the reporter puts in that of the finding.
    argument: int | str | None = None  # A position or a keyword, for WRAP_IN_TENSOR.
    keras: str = ""  # For CLEAR_SESSION, the name that made the model, such as "tf_keras.Model".
    releaser: str = ""  # For RELEASE, the function's dotted name. A bare one is in the file itself.
    copy: Path | None = None  # For RELEASE, the project's copy that it is in, which may be new.
    may_be_a_script: bool = False  # For RELEASE, so that a relative import alone will not do.
    decorator: str = ""  # For CACHE, its dotted name.
    other_file: Path | None = None  # For CACHE, if the span is not in the finding's own file.
    is_safe: bool = False  # For HOIST: the function reads nothing but its arguments.
    parameter: Step | None = None  # The one that takes it: its name, and where its function is.


@dataclass(frozen=True)
class Finding:
    code: str
    message: str  # The problem and one cure, without the code.
    path: Path
    span: Span
    region: RegionSpan | None = None
    chain: tuple[Step, ...] = ()  # The calls below the one at `span`, outermost first.
    remedies: tuple[Remedy, ...] = ()  # Best first.
    help: str = ""  # Other cures and conditions, in whole sentences.
    is_our_failure: bool = False  # For KLK001, whether the linter is at fault, and not the file.


class Analysis(NamedTuple):
    """All that is known of one file."""

    findings: list[Finding]
    target: Target | None = None  # What it was checked for, if anything could depend on that.
    elsewhere: Mapping[Target, list[Finding]] = {}  # What other machines would find, if asked for.
    uses_keras: bool = True  # Whether it imports Keras or TensorFlow, directly or not.


def is_run(code: str, selected: Iterable[str]) -> bool:
    """Whether a rule is on by default, or one of these codes or prefixes turns it on."""
    opt_in = tuple(each for each in selected if each.startswith(OFF_BY_DEFAULT))
    return not code.startswith(OFF_BY_DEFAULT) or code.startswith(opt_in)


def not_analysed(path: Path, cause: str, in_part: bool = False) -> Finding:
    message = f"{'a part of ' * in_part}this file was not analysed, because {cause}"
    return Finding(NOT_ANALYSED, message, path, START)


def failure(path: Path, cause: str) -> Finding:
    """Return the KLK001 for a fault of the linter, which no baseline may accept."""
    return replace(not_analysed(path, cause), is_our_failure=True)
