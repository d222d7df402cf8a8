"""A baseline that release 0.1.0 wrote for these files still accepts all of their findings."""

import shutil
from pathlib import Path

from tests.support import LEAK, PYTHON_2, RETRACE, TWO_FILES, notebook

BASELINE = Path(__file__).with_name("baseline_of_0.1.0.json")
SEARCH = """\
class Search:
    def run(self):
        for width in range(9):
            %time model = keras.Sequential([keras.layers.Dense(width + größe)])
            !echo done
"""
INDENTED = """\
%%time
  for depth in range(9):
      model = keras.Sequential(  # Why not?
          [keras.layers.Dense(depth)])
"""
FILES = {
    **{f"src/{name}": text for name, text in TWO_FILES.items()},
    "größe 1.py": LEAK + LEAK,
    "old.py": PYTHON_2,
    "search.ipynb": notebook("%pip install keras\nimport keras", SEARCH, INDENTED, RETRACE, "f("),
}


def test_every_entry_still_matches(project):
    project.write(FILES)
    shutil.copy(BASELINE, "baseline.json")
    result = project.check("--baseline=baseline.json")
    assert result.stderr.startswith("Checked 5 files: no findings beyond the baseline.\n")
    assert "no longer" not in result.stderr
    assert len(project.found()) == 8
    assert project.check("--write-baseline=baseline.json").exit_code == 0
    assert project.read("baseline.json") == BASELINE.read_text("utf-8")
