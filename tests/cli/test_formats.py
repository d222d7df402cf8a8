"""The output formats. SARIF's schema is checked in tests/integration."""

import json
import os
import re
import subprocess
import sys

import pytest

from flake8_keras_leaks.cli import main
from flake8_keras_leaks.cli.formats import FORMATS
from flake8_keras_leaks.pages import standalone_page
from flake8_keras_leaks.rules import all_rules
from tests.support import CLEARED, LEAK, PYTHON_2, RETRACE, TWO_FILES, notebook, runner


def sarif_run(project, *arguments):
    return json.loads(project.check("--output-format=sarif", *arguments).stdout)["runs"][0]


def test_full_shows_the_loop_the_line_each_call_and_the_fix(project):
    project.write(TWO_FILES)
    result = project.check()
    heading, _, body = result.stdout.partition("\n")
    assert heading.startswith("train.py:4:13: KLK101 ")
    assert (
        body
        == """\
   |
 3 | for fold in range(10):
   | ---------------------- this loop repeats it
 4 |     score = run_fold(fold)
   |             ^^^^^^^^^^^^^^ KLK101
  --> models.py:9:12
 9 |     return build_model().count_params()
   |            ------------- calls build_model
  --> models.py:5:12
 5 |     return keras.Sequential([keras.layers.Dense(1)])
   |            ----------------------------------------- calls Sequential
help: Or build it once.
unsafe fix: Call clear_session() at the start of each pass
 1 | from models import run_fold
 2 + from tensorflow.keras.backend import clear_session
 4 | for fold in range(10):
 5 +     clear_session()
 6 |     score = run_fold(fold)

"""
    )
    assert "1 can be fixed with --fix --unsafe-fixes" in result.stderr


def test_full_puts_the_marks_under_the_call_after_tabs_and_wide_characters(project):
    project.write({"a.py": LEAK.replace("    ", "\t").replace("model", "模型")})
    lines = project.check().stdout.splitlines()
    source = lines.index(" 5 |     模型 = keras.Sequential([keras.layers.Dense(width)])")
    assert lines[source + 1].index("^") == len(" 5 |     WWWW = ")


def test_the_users_text_is_never_markup_or_a_terminal_command(project):
    project.write({"[red]a.py": LEAK.replace("])\n", "])  # [/bold] :smile: \x1b[2J\n")})
    output = project.check().stdout
    assert output.startswith("[red]a.py:5:13")
    assert r"# [/bold] :smile: \x1b[2J" in output
    assert "\x1b" not in output


def on_a_terminal(preparation=""):
    program = f"from flake8_keras_leaks.cli import main, progress\n{preparation}\nmain()"
    command, environment = [sys.executable, "-c", program, "check"], {**os.environ, "TERM": "xterm"}
    ours, theirs = os.openpty()
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        while b"Checked 1 file" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    return shown


@pytest.mark.posix
def test_colour_appears_on_a_terminal_only_and_progress_once_it_takes_long(project):
    project.write({"a.py": LEAK})
    quick = on_a_terminal("progress.QUIET_SECONDS = 600")
    assert b"\x1b[1;31mKLK101" in quick
    assert b"Checking" not in quick
    slow = "import time; from flake8_keras_leaks.analysis import collector\n"
    slow += "progress.QUIET_SECONDS, collector.between_files = 0.1, lambda: time.sleep(1)"
    assert b"Checking" in on_a_terminal(slow)
    piped = project.python(
        "-c", f"from flake8_keras_leaks.cli import main, progress\n{slow}\nmain()", "check"
    )
    assert "KLK101" in piped.stdout
    assert "\x1b" not in piped.stdout + piped.stderr
    assert "Checking" not in piped.stdout + piped.stderr


def test_json_fields(project):
    project.write({"a.py": LEAK})
    (finding,) = project.json()
    assert finding.pop("message").startswith("a model is built")
    place = {"path": "a.py", "cell": None}
    edit = {"line": 5, "column": 1, "end_line": 5, "end_column": 1}
    assert finding == {
        "code": "KLK101",
        "help": None,
        **place,
        "line": 5,
        "column": 13,
        "end_line": 5,
        "end_column": 58,
        "repeater": {
            "kind": "loop",
            **place,
            "line": 4,
            "column": 1,
            "end_line": 4,
            "end_column": 25,
        },
        "chain": [],
        "fix": {
            "title": "Call clear_session() at the start of each pass",
            "safe": False,
            "edits": [{**edit, "text": "    keras.backend.clear_session()\n"}],
            "other_file": None,
            "creates": None,
        },
    }


def test_a_clean_run_is_still_a_document(project):
    project.write({"a.py": CLEARED})
    assert project.json() == []
    assert sarif_run(project)["results"] == []
    assert project.check("--output-format=github").output == ""


def test_sarif_has_the_rules_and_the_chain(project):
    project.write({**TWO_FILES, "ünï code.py": RETRACE})
    run = sarif_run(project)
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["KLK101", "KLK201"]
    chained, other = run["results"]
    related = [each["physicalLocation"] for each in chained["relatedLocations"]]
    assert [(each["artifactLocation"]["uri"], each["region"]["startLine"]) for each in related] == [
        ("train.py", 3),
        ("models.py", 9),
        ("models.py", 5),
    ]
    uri = other["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]
    assert uri == "%C3%BCn%C3%AF%20code.py"


def test_sarif_escapes_links_and_placeholders(project):
    project.write({"{0}[a](b)/" + name: text for name, text in TWO_FILES.items()})
    (result,) = sarif_run(project)["results"]
    assert r"{{0}}[a\](b)/models.py:5" in result["message"]["text"]


@pytest.mark.posix
def test_github_escapes_properties_and_messages(project):
    project.write({"a,b:100%\n::warning::.py": LEAK})
    (line,) = project.check("--output-format=github").stdout.splitlines()
    assert line.startswith(
        "::error title=keras-leaks (KLK101),file=a%2Cb%3A100%25%0A%3A%3Awarning%3A%3A.py,"
        "line=5,col=13,endLine=5,endColumn=58::a,b:100%25%0A::warning::.py:5:13: KLK101 "
    )


def test_reports_for_services_point_at_a_notebooks_line_of_json(project):
    text = notebook("import keras", LEAK.partition("\n\n\n")[2])
    project.write({"a.ipynb": text})
    (line,) = (n for n, each in enumerate(text.splitlines(), 1) if "Sequential" in each)
    assert f",line={line}::a.ipynb:cell 2:2:13:" in project.check("--output-format=github").stdout
    (location,) = sarif_run(project)["results"][0]["locations"]
    assert location["physicalLocation"]["region"] == {"startLine": line}
    assert location["logicalLocations"] == [{"name": "cell 2:2:13"}]


@pytest.mark.linux
@pytest.mark.parametrize("name", FORMATS)
def test_any_name_can_be_reported_to_any_console(project, name):
    project.write({"模型.py": LEAK.replace("model", "模型"), os.fsdecode(b"caf\xe9.py"): LEAK})
    result = runner(charset="ascii").invoke(main, ["check", f"--output-format={name}"])
    assert result.exit_code == 1
    assert result.stdout.count("a model is built on every pass of the loop") == 2


def service_paths(project, *arguments):
    """The path of the one finding, in the formats for hosting services."""
    (result,) = sarif_run(project, *arguments)["results"]
    places = (*result["locations"], *result["relatedLocations"])
    paths = {each["physicalLocation"]["artifactLocation"]["uri"] for each in places}
    annotation = project.check("--output-format=github", *arguments).stdout
    return paths | set(re.search(r"file=(.*?),.*::(.*?):", annotation).groups())


@pytest.mark.parametrize("folder", [".", "a", "a/src", "b", "..", "../other"])
def test_reports_for_services_name_files_from_the_repositorys_root(project, monkeypatch, folder):
    project.write({"a/src/c.py": LEAK, "a/pyproject.toml": "", "b/x": "", "../other/.git": ""})
    monkeypatch.chdir(folder)
    assert service_paths(project, str(project.root / "a")) == {"a/src/c.py"}


def test_reports_for_services_name_a_submodules_file_from_the_outer_root(project):
    project.write({"inner/.git/config": "", "inner/c.py": LEAK})
    assert service_paths(project) == {"inner/c.py"}


COMMAND_NAMES = ["::error::a", " ::error::b", "c\n::error::c", "d\r::error::d", "e##[error]e"]


@pytest.mark.posix
@pytest.mark.parametrize(
    "arguments",
    [*(f"--output-format={name}" for name in FORMATS), "--diff", "--baseline=##[error]"],
)
def test_no_file_name_starts_a_workflow_command(project, arguments):
    """GitHub's runner takes `::` after leading spaces, and otherwise `##[` anywhere."""
    for name in COMMAND_NAMES:
        project.write({f"{name}/{file}": text for file, text in TWO_FILES.items()})
        project.write({f"{name}.ipynb": notebook(LEAK)})
    missing = [f"{name}.py" for name in COMMAND_NAMES]
    result = project.check(arguments, "--unsafe-fixes", ".", *missing)
    lines = (result.stdout + result.stderr).splitlines()
    others = [line for line in lines if not line.startswith("::error title=keras-leaks")]
    assert [line for line in others if line.lstrip().startswith("::") or "##[" in line] == []
    assert any("error]" in line for line in lines)


@pytest.mark.posix
def test_escaped_names_keep_their_value_for_programs(project):
    project.write({f"{name}.py": LEAK for name in COMMAND_NAMES})
    assert project.paths() == sorted(f"{name}.py" for name in COMMAND_NAMES)
    assert "file=e##[error]e.py," in project.check("--output-format=github").stdout


def test_full_shows_distant_edits_apart_with_their_new_line_numbers(project):
    source = TWO_FILES["train.py"].replace("\n\n", "\n" + "x = 1\n" * 9)
    project.write({**TWO_FILES, "train.py": source})
    assert project.check().stdout.partition("each pass\n")[2].splitlines()[-8:] == [
        " 1 | from models import run_fold",
        " 2 + from tensorflow.keras.backend import clear_session",
        " 3 | x = 1",
        "   :",
        "12 | for fold in range(10):",
        "13 +     clear_session()",
        "14 |     score = run_fold(fold)",
        "",
    ]


def test_sarif_links_each_related_place_and_has_no_relative_link(project):
    project.write(TWO_FILES)
    run = sarif_run(project)
    (result,) = run["results"]
    links = re.findall(r"\]\((.*?)\)", result["message"]["text"])
    assert links == [str(each["id"]) for each in result["relatedLocations"]] == ["1", "2", "3"]
    (flow,) = result["codeFlows"][0]["threadFlows"]
    places = [each["location"]["physicalLocation"]["region"] for each in flow["locations"]]
    assert [each["startLine"] for each in places] == [3, 4, 9, 5]
    for rule in all_rules().values():
        assert not re.search(r"\]\((?!https://)\S*\.(md|svg)", standalone_page(rule.code))
    assert run["tool"]["driver"]["rules"][0]["help"]["markdown"] == standalone_page("KLK101")


def test_gitlab_has_a_fingerprint_for_each_finding_that_outlives_a_move(project):
    def report(text):
        project.write({"src/a.py": text})
        return json.loads(project.check("--output-format=gitlab").stdout)

    twice = LEAK + LEAK
    first, second = report(twice)
    assert first["location"] == {"path": "src/a.py", "lines": {"begin": 5}}
    assert (first["check_name"], first["severity"]) == ("KLK101", "major")
    assert first["description"].startswith("KLK101 a model is built")
    moved = [each["fingerprint"] for each in report("\n" + twice)]
    assert moved == [first["fingerprint"], second["fingerprint"]] and len(set(moved)) == 2
    assert report(CLEARED) == []


def test_statistics(project):
    project.write({"a.py": LEAK, "b.py": RETRACE, "c.py": RETRACE, "d.py": PYTHON_2})
    result = project.check("--statistics")
    assert (result.exit_code, result.stdout.splitlines()) == (
        1,
        [
            "2  KLK201  function-in-loop (2 with a fix)",
            "1  KLK001  not-analysed",
            "1  KLK101  model-in-loop (1 with a fix)",
        ],
    )
    first = {"code": "KLK201", "name": "function-in-loop", "count": 2, "fixable": 2}
    assert project.json("--statistics")[0] == first
