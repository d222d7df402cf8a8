"""`keras-leaks rule`."""

from __future__ import annotations

import sys

import click

from flake8_keras_leaks.pages import rule_page
from flake8_keras_leaks.rules import all_rules


@click.command()
@click.argument("code", required=False)
def rule(code: str | None) -> None:
    """Show a rule's page, or list the rules.

    CODE is a code such as KLK101, or a name such as model-in-loop.
    """
    if code is None:
        _list_rules()
        return
    matches = [
        each for each in all_rules().values() if code.lower() in (each.code.lower(), each.name)
    ]
    if not matches:
        raise click.UsageError(f"no rule has the code or name {code!r}; see `keras-leaks rule`")
    page = rule_page(matches[0].code)
    if sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(page))
    else:
        click.echo(page.rstrip())


def _list_rules() -> None:
    rules = all_rules().values()
    width = max(len(each.name) for each in rules)
    for each in rules:
        note = "" if each.on_by_default else " (off by default)"
        code = click.style(each.code, bold=True)
        click.echo(f"{code}  {each.name:<{width}}  {each.summary}{note}")
