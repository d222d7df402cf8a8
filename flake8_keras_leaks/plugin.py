"""The flake8 plugin."""

from __future__ import annotations

import ast
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from flake8.exceptions import ExecutionError

from . import collector
from .engine import Linter
from .settings import SettingsError, Version, parse_version


class Plugin:
    linter = Linter()

    def __init__(self, tree: ast.Module, lines: list[str], filename: str) -> None:
        """Asking for `tree` has flake8 run the plugin once for each file that parses."""
        self.lines = lines
        self.filename = filename

    @classmethod
    def add_options(cls, manager: Any) -> None:
        manager.add_option(
            "--keras-leaks-tensorflow",
            metavar="VERSION",
            type=_version,
            parse_from_config=True,
            help="The TensorFlow version that the code runs on, such as 2.15. "
            "(Default: from pyproject.toml or requirements.txt)",
        )

    @classmethod
    def parse_options(cls, options: Namespace) -> None:
        selected = [*(options.select or ()), *(options.extend_select or ())]
        cls.linter = Linter(options.keras_leaks_tensorflow, selected)

    def run(self) -> Iterator[tuple[int, int, str, type[Plugin]]]:
        if self.linter.has_met_keras:
            collector.between_files()
        try:
            findings = self.linter.check("".join(self.lines), Path(self.filename))
        except SettingsError as error:
            raise ExecutionError(str(error)) from None
        for finding in findings:
            text = f"{finding.code} {finding.message}"
            yield finding.span.line, finding.span.column, text, type(self)


def _version(text: str) -> Version:
    try:
        return parse_version(text)
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None
