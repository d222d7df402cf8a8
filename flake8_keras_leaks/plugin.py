"""The flake8 plugin."""

from __future__ import annotations

import ast
import multiprocessing
import os
from argparse import ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from flake8.discover_files import expand_paths
from flake8.exceptions import ExecutionError

from flake8_keras_leaks.analysis.engine import Linter
from flake8_keras_leaks.documents.text import plain_text
from flake8_keras_leaks.findings import UNUSED_NOQA, Finding, failure, is_run
from flake8_keras_leaks.knowledge.targets import parse_backend, parse_version
from flake8_keras_leaks.project.settings import SettingsError, parse_source_roots

if TYPE_CHECKING:
    from flake8_keras_leaks.documents.code import Code
    from flake8_keras_leaks.workspace.baseline import Baseline


def _read_baseline(file: Path) -> Baseline:
    from flake8_keras_leaks.workspace.baseline import Baseline

    return Baseline(file)


class Plugin:
    linter = Linter()
    baselines: ClassVar[Callable[[Path], Baseline]] = _read_baseline

    def __init__(self, tree: ast.Module, lines: list[str], filename: str) -> None:
        """Asking for `tree` has flake8 run the plugin once for each file that parses."""
        self.lines = lines
        self.filename = filename

    @classmethod
    def add_options(cls, manager: Any) -> None:
        manager.add_option(
            "--keras-leaks-tensorflow",
            metavar="VERSION",
            type=_argument(parse_version),
            parse_from_config=True,
            help="The TensorFlow version that the code runs on, such as 2.15. "
            "(Default: what the project declares, or has installed)",
        )
        manager.add_option(
            "--keras-leaks-backend",
            metavar="NAME",
            type=_argument(parse_backend),
            parse_from_config=True,
            help="The back end of Keras: tensorflow, jax or torch. "
            "(Default: what the code sets, or the project depends on)",
        )
        manager.add_option(
            "--keras-leaks-source-roots",
            metavar="FOLDERS",
            default=[],
            comma_separated_list=True,
            normalize_paths=True,
            parse_from_config=True,
            help="Folders that imports are also resolved against, separated by commas.",
        )
        manager.add_option(
            "--keras-leaks-no-cache",
            action="store_true",
            parse_from_config=True,
            help="Neither read nor write the cache of findings.",
        )

    @classmethod
    def parse_options(cls, options: Namespace) -> None:
        selected = [*(options.select or ()), *(options.extend_select or ())]
        try:
            roots = parse_source_roots(options.keras_leaks_source_roots, Path())
        except ValueError as error:
            raise ExecutionError(f"--keras-leaks-source-roots: {error}") from None
        cls.linter = Linter(
            options.keras_leaks_tensorflow,
            selected,
            backend=options.keras_leaks_backend,
            source_roots=roots,
            use_cache=not options.keras_leaks_no_cache,
        )
        cls.baselines = cache(_read_baseline)
        # An error in one of flake8's workers can deadlock its pool, so look before they start.
        if multiprocessing.parent_process() is None:
            try:
                for name in {os.path.dirname(each): each for each in _files(options)}.values():
                    if file := cls.linter.settings(Path(name)).baseline:
                        cls.baselines(file)
            except SettingsError as error:
                raise ExecutionError(str(error)) from None

    def run(self) -> Iterator[tuple[int, int, str, type[Plugin]]]:
        path = Path(self.filename)
        try:
            findings = self._findings("".join(self.lines), path)
        except SettingsError as error:  # The file has changed since the look above.
            findings = [failure(path, str(error))]
        for finding in findings:
            text = f"{finding.code} {finding.message}"
            yield finding.span.line, finding.span.column, text, type(self)

    def _findings(self, source: str, path: Path) -> list[Finding]:
        linter, python = self.linter, None
        if "get_ipython" in source:
            from flake8_keras_leaks.documents.ipython.exports import expanded

            python = expanded(source)
        if python:
            found = linter.analyse(python.source, path, python.describe_line).findings
            found = self._not_accepted(found, python.source, path)
            return [replace(each, span=python.locate(each.span)) for each in found]
        if not is_run(UNUSED_NOQA, linter.opt_in) or "noqa" not in source.lower():
            return self._not_accepted(linter.check(source, path), source, path)

        from flake8_keras_leaks.rules.unused_noqa import unused_noqa

        analysis = linter.analyse(source, path, compare_machines=True)
        unused = unused_noqa(analysis, _code(source, path), linter.opt_in)
        return self._not_accepted(analysis.findings + unused, source, path)

    def _not_accepted(self, findings: list[Finding], source: str, path: Path) -> list[Finding]:
        if not findings or not (file := self.linter.settings(path).baseline):
            return findings

        from flake8_keras_leaks.documents.noqa import without_noqa

        # flake8 applies the comments itself, but what they silence must use up no entry.
        code = _code(source, path)
        reported = without_noqa(findings, code)
        accepted = set(reported).difference(type(self).baselines(file).compare(reported, code).new)
        return [each for each in findings if each not in accepted]


def _files(options: Namespace) -> Iterator[str]:
    """Yield the files that flake8 is going to check."""
    for name in expand_paths(
        paths=options.filenames,
        stdin_display_name=options.stdin_display_name,
        filename_patterns=options.filename,
        exclude=(*options.exclude, *options.extend_exclude),
    ):
        yield options.stdin_display_name if name == "-" else name


def _code(source: str, path: Path) -> Code:
    from flake8_keras_leaks.documents.code import Code

    return Code(plain_text(source), path)


def _argument(parse: Callable[[str], object]) -> Callable[[str], object]:
    """Wrap a parser for argparse, which would put its own words in place of a ValueError's."""

    def parsed(text: str) -> object:
        try:
            return parse(text)
        except ValueError as error:
            raise ArgumentTypeError(str(error)) from None

    return parsed
