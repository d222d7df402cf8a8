"""How the command ends when it cannot do its job. Status 1 is kept for findings."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from errno import EINVAL

import click

from flake8_keras_leaks.workspace.display import printable

FAILED = 2
INTERRUPTED = 130  # As a shell reports Ctrl-C.


class Failure(click.ClickException):
    """Something that the user has to mend before the command can do its job."""

    exit_code = FAILED

    def format_message(self) -> str:
        return printable(self.message)


@contextmanager
def failures_as_statuses() -> Iterator[None]:
    """Give each failure its own status. Python and click would give 1, which means findings."""
    try:
        try:
            yield
        finally:
            if sys.stdout:
                sys.stdout.flush()
    except (click.ClickException, click.exceptions.Exit):
        raise
    except KeyboardInterrupt:
        _end("Interrupted.", INTERRUPTED)
    except OSError as error:
        is_closed_on_windows = os.name == "nt" and error.errno == EINVAL and not error.filename
        if isinstance(error, BrokenPipeError) or is_closed_on_windows:
            _end("", FAILED)  # The reader, such as `head`, wants no more.
        _end(printable(f"Error: {_subject(error)}: {error.strerror or error}"), FAILED)
    except Exception:
        import traceback

        _end(f"{traceback.format_exc()}Error: this is a bug in keras-leaks", FAILED)


def _subject(error: OSError) -> str:
    try:
        os.getcwd()
    except OSError:
        return "the working folder is gone"
    return str(error.filename or "cannot read the input or write the output")


def _end(message: str, status: int) -> None:
    with suppress(OSError):
        if message:
            click.echo(message, err=True)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:  # Python would try again as it ends, and change the status to 120.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)
