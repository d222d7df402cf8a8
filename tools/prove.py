"""Does all that follows a new or changed rule, and ends with the rules' tests.

It runs each new or edited sample on the three releases of TensorFlow that the pages show, and
records the figures. Their environments are made in .venv-VERSION the first time. It then writes the
pages and the snapshots of the diagnostics.
"""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

import click

from flake8_keras_leaks.pages import figures

from . import measure

ROOT = Path(__file__).parents[1]
FOR_THE_SAMPLES = ("flask", "loky", "optuna")
TESTS = ("tests/rules/test_snippets.py", "tests/rules/test_samples.py", "tests/pages")


@click.command(help=__doc__)
def main() -> None:
    for version in filter(_is_out_of_date, figures.versions()):
        _run("tools.measure", "--only-changed", _python_with(version))
    _run("tools.write_docs")
    _run("pytest", "--quiet", "tests/rules/test_diagnostics.py", "--snapshot-update")
    _run("pytest", "--quiet", *TESTS)
    click.echo("Done. Read the new diagnostics and pages in `git diff`.")


def _is_out_of_date(version: str) -> bool:
    claims = measure.claims_for(measure.target_of(version))
    recorded = {name: run["digest"] for name, run in figures.recorded()[version]["scripts"].items()}
    return recorded != {name: measure.digest(claim) for name, claim in claims.items()}


def _python_with(version: str) -> str:
    """Return the Python of an environment like the one that the other figures are from."""
    recorded, folder = figures.recorded()[version]["environment"], ROOT / f".venv-{version}"
    if not folder.exists():
        _run(
            "uv", "venv", "--quiet", "--python", recorded["Python"].rpartition(".")[0], str(folder)
        )
    pins = f"tensorflow-cpu=={recorded['TensorFlow']}", f"keras=={recorded['Keras']}"
    _run("uv", "pip", "install", "--quiet", "--python", str(folder), *pins, *FOR_THE_SAMPLES)
    return str(folder / "bin" / "python")


def _run(module: str, *arguments: str) -> None:
    """Run a module in a process of its own, which sees the figures as they are by then."""
    click.secho(" ".join(["python -m", module, *arguments]), bold=True)
    if status := subprocess.call([sys.executable, "-m", module, *arguments], cwd=ROOT):
        sys.exit(status)


if __name__ == "__main__":
    main()
