"""Lints folders with the prefilter and without it, and prints each finding that differs."""

from __future__ import annotations

import ast
import sys
import time
import warnings
from collections.abc import Iterator
from importlib.util import decode_source
from pathlib import Path

import click

from flake8_keras_leaks.analysis.engine import Linter


def sources(folder: Path) -> Iterator[tuple[Path, str]]:
    """Yield the files that are valid Python, since no front end gives the linter any other."""
    for path in sorted(folder.rglob("*.py")):
        try:
            text = decode_source(path.read_bytes())
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                ast.parse(text)
        except (OSError, SyntaxError, ValueError):
            continue
        yield path, text


def findings(files: list[tuple[Path, str]], prefilter: bool) -> set[str]:
    linter = Linter(opt_in=["KLK9"], prefilter=prefilter)
    return {
        f"{path}:{each.span.line}:{each.span.column + 1}: {each.code} {each.message}"
        for path, text in files
        for each in linter.check(text, path)
    }


@click.command()
@click.argument(
    "folders", nargs=-1, required=True, type=click.Path(True, file_okay=False, path_type=Path)
)
def main(folders: tuple[Path, ...]) -> None:
    """Compares the findings in each of FOLDERS. Exits with 1 if any differs."""
    differs = False
    for folder in folders:
        start, files = time.process_time(), list(sources(folder))
        filtered, whole = findings(files, prefilter=True), findings(files, prefilter=False)
        for line in sorted(filtered ^ whole):
            click.echo(f"Only {'with' if line in filtered else 'without'} the prefilter: {line}")
        click.echo(
            f"{folder}: {len(files)} files, {len(whole)} findings, "
            f"{len(filtered ^ whole)} differences, {time.process_time() - start:.0f} s"
        )
        differs |= filtered != whole
    sys.exit(differs)


if __name__ == "__main__":
    main()
