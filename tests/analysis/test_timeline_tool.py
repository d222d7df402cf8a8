import subprocess
import sys
from pathlib import Path
from textwrap import indent

ROOT = Path(__file__).parents[2]


def test_the_architecture_page_shows_what_the_tool_prints():
    command = [sys.executable, "-m", "tools.timeline", "examples/cross_validate.py"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert "BUILD model" in printed
    assert indent(printed, "   ") in (ROOT / "docs/maintainers/architecture.md").read_text(
        encoding="utf-8"
    )
