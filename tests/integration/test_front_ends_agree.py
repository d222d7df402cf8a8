"""Every front end gives the same findings at the same positions, however a file was saved."""

import json
import os
import re
import shutil
from importlib.resources import files
from importlib.util import decode_source
from urllib.parse import unquote

import pytest

from tests.lsp.editor import Editor
from tests.support import LEAK, notebook, places

PROGRAM = """\
# A comment, which a coding line can replace.
import tensorflow as tf
from größen import baue

for step in range(100):
    größe = "é"; modell = baue(step)
    print(modell)
for step in range(100):
    größe = tf.function(lambda x: x * 2)
    print("é", größe(x))
"""
FIXED = """\
# A comment, which a coding line can replace.
import tensorflow as tf
from größen import baue

for step in range(100):
    tf.keras.backend.clear_session()
    größe = "é"; modell = baue(step)
    print(modell)
größe = tf.function(lambda x: x * 2)
for step in range(100):
    print("é", größe(x))
"""
NEIGHBOUR = "import keras\ndef baue(n): return keras.Sequential([keras.layers.Dense(n)])\n"


def in_encoding(name):
    return lambda text: re.sub("#.*", f"# -*- coding: {name} -*-", text, count=1).encode(name)


SAVED_AS = {
    "plain": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "mixed_line_ends": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "bom_crlf_open_end": lambda text: text.rstrip().replace("\n", "\r\n").encode("utf-8-sig"),
    "latin_1": in_encoding("latin-1"),
    "gb18030": in_encoding("gb18030"),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form_feeds": lambda text: text.replace("\n\n", "\n\f\n").replace("; ", ";\f").encode(),
    "line_separators": lambda text: text.replace("A comment", "A\u2028\x85\x1c").encode(),
    "no_final_newline": lambda text: text.rstrip().encode(),
    "emoji": lambda text: text.replace("é", "🙂模").encode(),
    "Ordner mit Ü/模型 (1)": str.encode,
}


@pytest.fixture
def saved(project):
    data = {f"{name}.py": save(PROGRAM) for name, save in SAVED_AS.items()}
    project.write({**data, "größen.py": b"\xef\xbb\xbf" + SAVED_AS["crlf"](NEIGHBOUR)})
    return data


def expected(saved, units=len):
    """From the text alone. `units` measures what stands before the call on its line."""
    found = []
    for name, data in saved.items():
        for number, line in enumerate(decode_source(data).split("\n"), 1):
            for call, code in [("baue(", "KLK101"), ("tf.function(", "KLK201")]:
                if call in line:
                    found.append(f"{name}:{number}:{units(line.partition(call)[0]) + 1}: {code}")
    assert len(found) == 2 * len(saved)
    return sorted(found)


def utf_16(text):
    return len(text.encode("utf-16-le")) // 2


def flake8(project, *arguments, **options):
    return project.python("-m", "flake8", "--select=KLK", "-j1", *arguments, **options).stdout


def test_flake8(project, saved):
    assert sorted(places(flake8(project))) == expected(saved)


@pytest.mark.parametrize("name", ["bom_crlf_open_end.py", "latin_1.py", "form_feeds.py"])
def test_flake8_on_standard_input(project, saved, name):
    with open(name, "rb") as file:
        output = flake8(project, f"--stdin-display-name={name}", "-", stdin=file)
    assert sorted(places(output)) == expected({name: saved[name]})


@pytest.mark.parametrize("name", ["full", "concise"])
def test_text_formats(project, saved, name):
    assert sorted(places(project.check(f"--output-format={name}").stdout)) == expected(saved)


def test_standard_input(project, saved):
    found = [project.found(f"--stdin-filename={name}", stdin=saved[name]) for name in saved]
    assert sorted(place for each in found for place in each) == expected(saved)


def test_json(project, saved):
    found = ["{path}:{line}:{column}: {code}".format(**each) for each in project.json()]
    assert sorted(found) == expected(saved)


def test_github(project, saved):
    output = project.check("--output-format=github").stdout
    matches = re.findall(r"\((KLK\d+)\),file=(.*?),line=(\d+),col=(\d+)", output)
    assert sorted("{1}:{2}:{3}: {0}".format(*each) for each in matches) == expected(saved)


def test_sarif_counts_utf_16(project, saved):
    found = []
    for result in json.loads(project.check("--output-format=sarif").stdout)["runs"][0]["results"]:
        location = result["locations"][0]["physicalLocation"]
        name, region = unquote(location["artifactLocation"]["uri"]), location["region"]
        found.append(f"{name}:{region['startLine']}:{region['startColumn']}: {result['ruleId']}")
    assert sorted(found) == expected(saved, utf_16) != expected(saved)


def test_the_language_server_counts_utf_16(saved):
    found = []
    with Editor() as editor:
        for name, data in saved.items():
            text = decode_source(data) if name in ("latin_1.py", "gb18030.py") else data.decode()
            for each in editor.open(name, text):
                start = each.range.start
                found.append(f"{name}:{start.line + 1}:{start.character + 1}: {each.code}")
    assert sorted(found) == expected(saved, utf_16)


def test_a_notebook_of_one_cell(project, saved):
    project.write({f"{name}.ipynb": notebook(decode_source(saved[name])) for name in saved})
    found = project.found(*(f"{name}.ipynb" for name in saved))
    assert sorted(each.replace(".ipynb:cell 1", "") for each in found) == expected(saved)


def test_fix_keeps_every_other_byte(project, saved):
    assert project.check("--fix", "--unsafe-fixes").exit_code == 0
    for name, save in SAVED_AS.items():
        assert (project.root / f"{name}.py").read_bytes() == save(FIXED), name
    assert flake8(project) == ""


def test_every_rules_samples_give_the_same_lines_of_output(project):
    shutil.copytree(files("flake8_keras_leaks") / "rules" / "samples", "samples")
    ours = project.check("--output-format=concise", "--extend-select=KLK9", "samples").stdout
    assert len(set(re.findall(r"KLK\d+", ours))) > 20
    theirs = flake8(project, "--select=KLK,KLK9", "samples")
    assert sorted(ours.splitlines()) == sorted(theirs.replace(os.sep, "/").splitlines())


NOQA = {
    LEAK.replace("])", ending): reported
    for ending, reported in {
        "])  # noqa": False,
        "])  # NOQA:KLK101": False,
        "])  # noqa: E501,KLK101 because": False,
        "])  # noqa: E501 KLK1": False,
        "])  # type: ignore # noqa: KLK": False,
        "])  # noqa : E501": False,
        "])  # noqa: KLK201": True,
        "])  # noqa: klk101": True,
        "])  #noqa": True,
        "], name='# noqa')": False,
        "],  # noqa\n)": False,
        "],\n)  # noqa": True,
        "], \\\n)  # noqa": False,
        "], name='''\n''')  # noqa": False,
        "])\n# flake8: noqa": False,
        "])  # flake8: noqa": True,
    }.items()
}


def test_noqa_is_read_as_flake8_reads_it(project):
    project.write({f"{number:02}.py": text for number, text in enumerate(NOQA)})
    reported = [f"{n:02}.py:5:13: KLK101" for n, shown in enumerate(NOQA.values()) if shown]
    assert project.found() == places(flake8(project)) == reported
