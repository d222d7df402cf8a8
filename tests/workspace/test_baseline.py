import json
import os
import re
import textwrap
from unicodedata import normalize

import pytest

from flake8_keras_leaks.analysis import pipeline
from tests.support import CLEARED, HOISTED, LEAK, PREDICTS, PYTHON_2, RETRACE, notebook, places

LOOP = LEAK.partition("\n\n\n")[2]
USE = "--baseline=baseline.json"


def record(project, files):
    project.write(files)
    assert project.check("--write-baseline=baseline.json").exit_code == 0


def in_function(name):
    return f"def {name}():\n" + "".join(f"    {line}\n" for line in LOOP.splitlines())


def test_the_file_has_a_version_and_neither_lines_nor_messages(project):
    record(project, {"src/a.py": f"import keras\n{in_function('search')}", "b.py": LEAK + LOOP})
    call = {"code": "KLK101", "source": "keras.Sequential([keras.layers.Dense(width)])"}
    assert json.loads(project.read("baseline.json")) == {
        "version": 1,
        "findings": [
            {"path": "b.py", "scope": "", "count": 2, **call},
            {"path": "src/a.py", "scope": "search", "count": 1, **call},
        ],
    }


def test_only_new_findings_fail(project):
    record(project, {"a.py": LEAK, "old.py": PYTHON_2})
    assert project.check(USE).exit_code == 0
    project.write({"b.py": LEAK})
    assert project.check(USE).exit_code == 1
    assert project.paths(USE) == ["b.py"]


@pytest.mark.parametrize(
    "edited",
    [
        "# A licence.\n\n" + LEAK,
        LEAK.replace("([keras", "(\n        [  # One layer.\n keras").replace("])", ",]\n)"),
        LEAK.replace("model", "network").replace("\n", "\r\n"),
        f"import keras\n{in_function('search')}",
        CLEARED,
    ],
    ids=["moved", "formatted", "renamed", "indented", "mended"],
)
def test_it_survives_edits(project, edited):
    record(project, {"a.py": LEAK})
    project.write({"a.py": edited})
    assert project.found(USE) == []


def test_moved_lines_leave_the_file_as_it_was(project):
    record(project, {"a.py": LEAK})
    before = project.read("baseline.json")
    record(project, {"a.py": "\n\n" + LEAK})
    assert project.read("baseline.json") == before


def test_one_more_of_the_same_is_new(project):
    record(project, {"a.py": LEAK + LOOP})
    project.write({"a.py": LEAK + LOOP + LOOP})
    assert project.found(USE) == ["a.py:11:13: KLK101"]


def test_the_copy_in_the_new_function_is_the_one_reported(project):
    record(project, {"a.py": f"import keras\n{in_function('old')}"})
    project.write({"a.py": f"import keras\n{in_function('new')}{in_function('old')}"})
    assert project.found(USE) == ["a.py:4:17: KLK101"]


def test_it_survives_new_cells(project):
    record(project, {"a.ipynb": notebook(LEAK)})
    project.write({"a.ipynb": notebook("x = 1", LEAK)})
    assert project.found(USE) == []


def test_it_works_from_any_folder(project, monkeypatch):
    record(project, {"src/a.py": LEAK})
    monkeypatch.chdir("src")
    assert project.check("--baseline=../baseline.json").exit_code == 0


def test_fix_leaves_accepted_findings_alone(project):
    record(project, {"a.py": RETRACE})
    project.write({"b.py": RETRACE})
    project.check("--fix", USE)
    assert (project.read("a.py"), project.read("b.py")) == (RETRACE, HOISTED)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_it_is_read_as_other_tools_save_it(project, encoding):
    record(project, {"größe.py": LEAK.replace("width", "größe")})
    text = json.dumps(json.loads(project.read("baseline.json")), indent="\t", sort_keys=True)
    project.write({"baseline.json": text.replace("\n", "\r\n").encode(encoding)})
    assert project.check(USE).exit_code == 0


@pytest.mark.parametrize(("on_disk", "recorded"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_an_accent_matches_however_it_is_composed(project, on_disk, recorded):
    record(project, {normalize(on_disk, "größe.py"): LEAK.replace("width", "größe")})
    project.write({"baseline.json": normalize(recorded, project.read("baseline.json"))})
    assert (project.found(USE), stale(project)) == ([], 0)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("<<<<<<< HEAD", "not a baseline"),
        ("[]", "not a baseline"),
        ('{"version": 1, "findings": [{}]}', "'code' is missing"),
        ('{"version": 2}', "format version 2"),
    ],
)
def test_a_baseline_that_cannot_be_used_is_an_error(project, content, cause):
    project.write({"baseline.json": content} if content else {})
    result = project.check(USE)
    assert result.exit_code == 2
    assert "baseline.json" in result.stderr
    assert cause in result.stderr


@pytest.mark.parametrize(("key", "value"), [("count", 1.0), ("count", "1"), ("source", None)])
def test_a_field_of_the_wrong_type_is_named(project, key, value):
    record(project, {"a.py": LEAK})
    document = json.loads(project.read("baseline.json"))
    document["findings"][0][key] = value
    project.write({"baseline.json": json.dumps(document)})
    result = project.check(USE)
    assert result.exit_code == 2
    assert f"'{key}' of finding 1 is {value!r}" in result.stderr


def test_an_incomplete_run_does_not_replace_the_baseline(project):
    record(project, {"a.py": LEAK})
    before = project.read("baseline.json")
    assert project.check("--write-baseline=baseline.json", "typo").exit_code == 2
    assert project.read("baseline.json") == before


def stale(project, *arguments):
    """The number of entries that the run says no longer match."""
    match = re.search(
        r"(\d+) baseline entr\w+ no longer match", project.check(USE, *arguments).stderr
    )
    return int(match[1]) if match else 0


def test_it_says_how_many_entries_no_longer_match(project):
    record(project, {"a.py": LEAK + LOOP, "src/b.py": RETRACE, "old.py": PYTHON_2})
    assert stale(project) == 0
    project.write({"a.py": LEAK})
    assert stale(project) == stale(project, "--output-format=json") == 1
    project.write({"old.py": ""})
    os.remove("src/b.py")
    assert (stale(project), project.check(USE).exit_code) == (3, 0)
    assert stale(project, "src") == stale(project, "a.py") == 1


def test_what_a_run_does_not_look_for_is_not_stale(project):
    project.write({"a.py": LEAK, "b.py": RETRACE, "c.py": PREDICTS})
    project.check("--write-baseline=baseline.json", "--extend-select=KLK9")
    assert "KLK901" in project.read("baseline.json")
    assert stale(project) == stale(project, "a.py") == stale(project, "--select=KLK2") == 0
    project.write({"a.py": LEAK + "half(typed"})
    assert stale(project) == 0


def test_the_scope_is_the_innermost_function_or_class(project):
    method = textwrap.indent(in_function("run"), "    ")
    record(project, {"a.py": f"import keras\nclass Search:\n{method}{LOOP}"})
    findings = json.loads(project.read("baseline.json"))["findings"]
    assert [each["scope"] for each in findings] == ["", "Search.run"]


def recorded(project):
    findings = json.loads(project.read("baseline.json"))["findings"]
    return [f"{each['path']} {each['code']}" for each in findings]


def test_writing_it_for_some_paths_keeps_the_other_entries(project):
    record(project, {"a.py": LEAK, "src/b.py": LEAK, "src/c.py": RETRACE, "src/gone.py": LEAK})
    project.write({"src/b.py": CLEARED, "a.py": CLEARED})
    os.remove("src/gone.py")
    result = project.check("--write-baseline=baseline.json", "src")
    assert recorded(project) == ["a.py KLK101", "src/c.py KLK201"]
    assert "kept 1" in result.stderr
    project.check("--write-baseline=baseline.json", "--select=KLK1")
    assert recorded(project) == ["src/c.py KLK201"]


def test_a_file_that_is_half_typed_keeps_its_entries(project):
    record(project, {"a.py": LEAK})
    record(project, {"a.py": LEAK + "half(typed"})
    assert recorded(project) == ["a.py KLK001", "a.py KLK101"]


def test_one_with_conflicts_is_written_only_for_the_whole_project(project):
    record(project, {"a.py": LEAK, "b.py": LEAK})
    project.write({"baseline.json": (damaged := project.read("baseline.json") + "=======")})
    assert project.check("--write-baseline=baseline.json", "a.py").exit_code == 2
    assert project.read("baseline.json") == damaged
    record(project, {})
    assert recorded(project) == ["a.py KLK101", "b.py KLK101"]


def test_a_failure_of_ours_is_neither_recorded_nor_accepted(project, monkeypatch):
    record(project, {"a.py": PYTHON_2})
    project.write({"a.py": LEAK})
    monkeypatch.setattr(pipeline, "_timelines", None)
    assert project.found(USE) == ["a.py:1:1: KLK001"]
    result = project.check("--write-baseline=baseline.json")
    assert (result.exit_code, recorded(project)) == (2, [])
    assert "a.py: this file was not analysed" in result.stderr


def test_an_entry_follows_a_function_only_if_the_old_name_is_gone(project):
    record(project, {"a.py": f"import keras\n{in_function('old')}"})
    project.write({"a.py": f"import keras\n{in_function('new')}"})
    assert project.found(USE) == []
    project.write({"a.py": f"import keras\n{in_function('new')}def old(): pass\n"})
    assert project.found(USE) == ["a.py:4:17: KLK101"]


def test_a_cured_loop_at_the_top_level_does_not_accept_its_copy(project):
    record(project, {"a.py": LEAK})
    project.write({"a.py": CLEARED + in_function("new")})
    assert project.found(USE) == ["a.py:10:17: KLK101"]


def test_the_setting_holds_for_the_command_and_flake8(project, monkeypatch):
    silenced = LOOP.replace("])", "])  # noqa: KLK101")
    record(project, {"src/a.py": f"import keras\n{silenced}{LOOP}"})
    project.configure("baseline = 'baseline.json'")
    project.write({"src/b.py": LEAK})
    monkeypatch.chdir("src")
    flake8 = project.python("-m", "flake8", "--select=KLK").stdout
    assert project.found() == places(flake8) == ["b.py:5:13: KLK101"]
    assert project.paths("--no-baseline") == ["a.py", "b.py"]
    assert project.check("--write-baseline=../baseline.json").exit_code == 0
    assert recorded(project) == ["src/a.py KLK101", "src/b.py KLK101"]


def test_a_setting_that_names_no_file_is_an_error(project):
    project.configure("baseline = 'typo.json'")
    project.write({"a.py": CLEARED})
    result, flake8 = project.check(), project.python("-m", "flake8")
    assert (result.exit_code, flake8.returncode) == (2, 1)
    assert "typo.json: cannot read" in result.stderr and "typo.json: cannot read" in flake8.stdout


@pytest.mark.skipif(os.name != "nt", reason="only Windows has drives")
def test_it_can_be_on_another_drive(project):
    # Windows takes this other spelling of the same folder for another drive.
    file = rf"\\?\{project.root}\baseline.json"
    with pytest.raises(ValueError, match="mount"):
        os.path.relpath(project.root, file)
    project.write({"a.py": LEAK})
    assert project.check(f"--write-baseline={file}").exit_code == 0
    assert project.check(f"--baseline={file}").exit_code == 0
