import json
import os
import sys
from textwrap import dedent

import pytest

from tests.measure.support import HELPERS, measure


@pytest.fixture(autouse=True)
def this_python(monkeypatch):
    """Keep the commands from choosing another interpreter on PATH because it has Keras."""
    monkeypatch.setenv("PATH", os.pathsep.join([os.path.dirname(sys.executable), os.defpath]))


@pytest.fixture
def run(tmp_path):
    def run(source, **options):
        return measure(tmp_path, "from helpers import *" + dedent(source), **options)

    return run


@pytest.fixture
def watch(project):
    """Run the command on a source, and return its rows. A `# name` comment names its line."""

    def watch(source, *options):
        source = "from helpers import *" + dedent(source)
        project.write({"helpers.py": HELPERS, "main.py": source})
        limits = "--timeout=120", "--max-memory=2G", "--output-format=json"
        result = project.run("watch", "main.py", *limits, *options)
        assert result.exit_code in (0, 1, 3) and "failed" not in result.stderr, result.stderr
        rows = json.loads(result.stdout)
        for row in rows:
            for end in ("", "loop_"):
                text = project.read(row[f"{end}path"]).splitlines()[row[f"{end}line"] - 1]
                row[f"{end}name"] = text.partition("# ")[2] or text.strip()
        assert (result.exit_code == 1) == any(row["verdict"] == "grows" for row in rows)
        return rows

    return watch
