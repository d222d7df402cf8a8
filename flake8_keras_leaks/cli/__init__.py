"""The `keras-leaks` command."""

from __future__ import annotations

import io
import sys
from importlib import import_module
from typing import Any

import click

from flake8_keras_leaks.cli.errors import Failure, failures_as_statuses
from flake8_keras_leaks.project.settings import SettingsError
from flake8_keras_leaks.workspace.errors import WorkspaceError

COMMANDS = ("check", "confirm", "init", "rule", "server", "watch")


class _Commands(click.Group):
    """Each command is in the module of its name, which is imported only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        with failures_as_statuses():  # Before click can see a broken pipe or Ctrl-C.
            try:
                return super().invoke(ctx)
            except (SettingsError, WorkspaceError) as error:
                raise Failure(str(error)) from error

    def main(self, *args: Any, **kwargs: Any) -> Any:
        with failures_as_statuses():  # Click prints too: the help, the version and errors.
            # On Windows, click would expand the wildcards of a pattern or of a program's arguments.
            return super().main(*args, **kwargs, windows_expand_args=False)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="flake8-keras-leaks")
def main() -> None:
    """Find the lines that make Keras and TensorFlow programs run out of memory."""
    if sys.stdout is None:
        raise Failure("standard output is closed")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # No name is too foreign to report.
