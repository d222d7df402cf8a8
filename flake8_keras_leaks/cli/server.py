"""`keras-leaks server`."""

from __future__ import annotations

import sys
from importlib.util import find_spec

import click

from flake8_keras_leaks.cli.errors import Failure


@click.command()
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # Some clients pass it.
def server() -> None:
    """Run the language server, on standard input and output."""
    if find_spec("pygls") is None:
        raise Failure(
            "the language server needs pygls: install the `server` extra, or pygls itself"
        )
    from flake8_keras_leaks.lsp.server import serve

    sys.exit(serve())
