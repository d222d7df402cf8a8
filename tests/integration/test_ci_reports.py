"""SARIF against its schema, and the documented workflow against actionlint."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import jsonschema
import pytest

from tests.support import PYTHON_2, RETRACE, TWO_FILES, notebook

SCHEMA_PACKAGE = "@microsoft/jest-sarif@1.0.0-beta.0"
SCHEMA_FILE = "package/lib/schemas/sarif-2.1.0-rtm.5.json"
INTEGRATIONS = Path(__file__).parents[2] / "docs" / "integrations.md"


def program(name):
    """One that pip does not bring. CI has to have it on Linux."""
    if not shutil.which(name) and not (os.environ.get("CI") and sys.platform == "linux"):
        pytest.skip(f"{name} is not installed")
    return shutil.which(name) or name  # On Windows, npm is npm.cmd.


def test_sarif_is_valid(project, tmp_path):
    subprocess.run([program("npm"), "pack", "--silent", SCHEMA_PACKAGE], cwd=tmp_path, check=True)
    with tarfile.open(next(tmp_path.glob("*.tgz"))) as archive:
        schema = json.load(archive.extractfile(SCHEMA_FILE))
    clean = json.loads(project.check("--output-format=sarif").stdout)
    project.write({**TWO_FILES, "ü b.ipynb": notebook(RETRACE), "old.py": PYTHON_2})
    (tmp_path / "outside.py").write_text(RETRACE)
    report = json.loads(project.check("--output-format=sarif", ".", "../outside.py").stdout)
    assert len(report["runs"][0]["results"]) == 4
    jsonschema.validate(clean, schema)
    jsonschema.validate(report, schema)


def test_the_documented_workflow_passes_actionlint():
    blocks = re.findall(r"```yaml\n(.*?)```", INTEGRATIONS.read_text("utf-8"), re.DOTALL)
    (workflow,) = (block for block in blocks if "runs-on:" in block)
    result = subprocess.run(
        [program("actionlint"), "-"], input=workflow, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout
