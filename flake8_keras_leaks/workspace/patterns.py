"""Matches paths against patterns in the syntax of .gitignore, with git's meaning."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

# pathspec lets a pattern match all that is under a folder, so that `!*/` would take back every
# file. Git matches each name on the way by itself. This mark, which no file name can hold, ends
# both the pattern and the path, and so rules out a match of the path's beginning alone.
END = "\0"


class _Rule(NamedTuple):
    regex: re.Pattern[str]
    is_negated: bool
    is_for_folders: bool


class PathPatterns(NamedTuple):
    """The lines of one file or setting, which are relative to `folder`."""

    folder: Path
    lines: tuple[str, ...]

    @classmethod
    def from_user(cls, folder: Path, lines: Iterable[str]) -> PathPatterns:
        """Return a setting's patterns, which may be paths as a shell completes them: `./old`."""
        here = re.compile(rf"^(\.|{re.escape(folder.as_posix())})(?=/)")
        return cls(folder, tuple(here.sub("", line) for line in lines))

    def verdict(self, path: Path, is_folder: bool) -> bool | None:
        """Return what the last line that matches the path itself says.

        None if no line matches it.
        """
        if not self.lines or path == self.folder or not path.is_relative_to(self.folder):
            return None
        name = path.relative_to(self.folder).as_posix() + END
        for rule in _rules(self.lines):
            if (is_folder or not rule.is_for_folders) and rule.regex.search(name):
                return not rule.is_negated
        return None


def matches(patterns: Sequence[PathPatterns], path: Path, is_folder: bool) -> bool:
    """Whether the path itself is matched. The last of `patterns` that has a verdict decides."""
    verdicts = (each.verdict(path, is_folder) for each in reversed(patterns))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def covers(patterns: Sequence[PathPatterns], path: Path, is_folder: bool = False) -> bool:
    """Whether the path, or a folder above it, is matched."""
    above = (matches(patterns, folder, is_folder=True) for folder in path.parents)
    return matches(patterns, path, is_folder) or any(above)


@cache
def _rules(lines: tuple[str, ...]) -> list[_Rule]:
    """Return the rules that the lines state, last first."""
    from pathspec import GitIgnoreSpec

    rules = []
    for line in reversed(lines):
        line = re.sub(r"(?<!\\) +$", "", line)
        glob = line.removeprefix("!").removesuffix("/")
        if not glob or line.startswith("#"):
            continue
        if glob.rpartition("/")[2] == "**":
            glob += "/*"
        try:
            # The `!` keeps a second one, or a `#` after it, from being read as syntax.
            (pattern,) = GitIgnoreSpec.from_lines([f"!{glob}{END}"]).patterns
        except ValueError:  # Git, too, passes over a pattern that it cannot read.
            continue
        if regex := getattr(pattern, "regex", None):
            rules.append(_Rule(regex, line.startswith("!"), line.endswith("/")))
    return rules
