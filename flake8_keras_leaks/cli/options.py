"""Command-line values that need more than click's own checks."""

from __future__ import annotations

from pathlib import Path

import click

from flake8_keras_leaks.knowledge.targets import Backend, Version, parse_version
from flake8_keras_leaks.project.settings import parse_source_roots

BACKENDS = click.Choice([each.value for each in Backend])


def codes(
    context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
) -> tuple[str, ...] | None:
    """Parse codes or prefixes, separated by commas. A mistyped one must not let a gate pass."""
    if not values:
        return None
    from flake8_keras_leaks.rules import all_rules

    entries = tuple(" ".join(values).replace(",", " ").upper().split())
    for entry in entries or ("",):
        if not entry.startswith("KLK") or not any(code.startswith(entry) for code in all_rules()):
            raise click.BadParameter(f"no rule has the code {entry!r}; see `keras-leaks rule`")
    return entries


def tensorflow_version(
    context: click.Context, parameter: click.Parameter, value: str | None
) -> Version | None:
    try:
        return None if value is None else parse_version(value)
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


def backend(
    context: click.Context, parameter: click.Parameter, value: str | None
) -> Backend | None:
    return None if value is None else Backend(value)


def source_roots(
    context: click.Context, parameter: click.Parameter, values: tuple[str, ...]
) -> tuple[str, ...]:
    try:
        return parse_source_roots((each for value in values for each in value.split(",")), Path())
    except ValueError as error:
        raise click.BadParameter(str(error)) from error
