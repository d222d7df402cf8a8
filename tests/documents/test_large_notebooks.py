import os

import pytest

from flake8_keras_leaks.documents import files
from tests.support import LEAK, notebook, places


@pytest.mark.linux
def test_100_mb_of_outputs_are_checked_within_2_gb(project):
    lines = ["\b\b\b\r 12/100 ━━━━━━━━ 1s 2ms/step - loss: 0.1234 🙂\n"] * 1_300_000
    output = {"output_type": "stream", "name": "stdout", "text": lines}
    cell = {"cell_type": "code", "metadata": {}, "source": ["x = 1"], "outputs": [output]}
    project.write({"big.ipynb": notebook(cell, LEAK, indent=None)})
    assert os.path.getsize("big.ipynb") > 100_000_000
    program = "import resource as r; r.setrlimit(r.RLIMIT_AS, (2 * 10**9,) * 2)\n"
    program += "from flake8_keras_leaks.cli import main; main()"
    result = project.python("-c", program, "check", "--output-format=concise")
    os.remove("big.ipynb")
    assert [each[-6:] for each in places(result.stdout)] == ["KLK101"], result.stderr


def test_a_file_past_the_limit_is_refused_and_the_rest_is_checked(project, monkeypatch):
    project.write({"a.py": LEAK})
    with open("big.ipynb", "wb") as file:
        file.truncate(files.LARGEST_FILE + 1_000_000)
    result = project.check("--output-format=concise")
    assert (result.exit_code, places(result.stdout)) == (2, ["a.py:5:13: KLK101"])
    assert "big.ipynb: cannot be read: its 151 MB are past the limit of 150 MB" in result.stderr
    assert "big.ipynb was left out: its 151 MB" in project.run("init", "--no-baseline").stderr
    os.remove("big.ipynb")
    monkeypatch.setattr(files, "LARGEST_FILE", 10)
    result = project.check("-", stdin=LEAK)
    assert (result.exit_code, "past the limit" in result.stderr) == (2, True)
