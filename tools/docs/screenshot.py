"""The README's picture of `keras-leaks check`, drawn from what the command prints."""

from __future__ import annotations

import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from rich.console import Console
from rich.text import Text

EXAMPLES = Path(__file__).parents[2] / "examples"
ARGUMENTS = "check", "cross_validate.py", "--tensorflow", "2.19"
COLUMNS = 100
WEB_FONT = re.compile(r"\s*@font-face {.*?}", re.DOTALL)  # A viewer should not have to fetch one.


def output() -> Text:
    """Return the command line, and what a terminal shows after it."""
    plain = {"NO_COLOR", "TTY_COMPATIBLE", "COLORTERM"}
    environment = {name: value for name, value in os.environ.items() if name not in plain}
    done = subprocess.run(
        [sys.executable, "-m", "flake8_keras_leaks", *ARGUMENTS, "--no-cache"],
        cwd=EXAMPLES,
        env=environment | {"FORCE_COLOR": "1", "TERM": "xterm", "COLUMNS": str(COLUMNS)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
    )
    return Text.from_ansi(f"$ keras-leaks {shlex.join(ARGUMENTS)}\n{done.stdout.rstrip()}")


def draw(file: Path) -> None:
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(output())
    picture = console.export_svg(title="", unique_id="terminal")
    file.write_text(WEB_FONT.sub("", picture), encoding="utf-8", newline="\n")


def is_current(file: Path) -> bool:
    """Whether the picture has today's text. Its markup differs between releases of rich."""
    if not file.exists():
        return False
    shown = "".join(each.text or "" for each in ElementTree.parse(file).findall(".//{*}text"))
    return "".join(shown.split()) == "".join(output().plain.split())
