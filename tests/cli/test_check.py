"""Exit statuses, standard input, selection and `# noqa`."""

from bisect import bisect_left

import pytest

from flake8_keras_leaks.documents.syntax import validate
from tests.support import CLEARED, LEAK, PREDICTS, PYTHON_2, RETRACE, TWO_FILES, notebook

TRAINS_AND_CLEARS = CLEARED.replace("print(model)", 'model.compile("adam"); model.fit(x, y)')


def test_a_clean_project_exits_with_0_and_prints_only_a_summary(project):
    project.write({"train.py": CLEARED})
    result = project.check("--tensorflow=2.22")
    assert (result.exit_code, result.stdout) == (0, "")
    assert result.stderr.splitlines() == [
        "Checked 1 file: no findings.",
        "Checked for TensorFlow 2.22, from the command line.",
    ]


def test_findings_exit_with_1(project):
    project.write({"train.py": LEAK})
    assert project.check().exit_code == 1
    assert project.found() == ["train.py:5:13: KLK101"]


def test_a_missing_path_exits_with_2_and_the_rest_is_checked(project):
    project.write({"train.py": LEAK})
    result = project.check("nowhere.py", "train.py")
    assert result.exit_code == 2
    assert "nowhere.py: cannot be read: No such file" in result.stderr
    assert "KLK101" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--select=KLK777", "KLK777"),
        ("--ignore=E501", "E501"),
        ("--select=", "no rule"),
        ("--tensorflow=new", "2.15"),
        ("--output-format=xml", "xml"),
        ("--diff --output-format=json", "--diff"),
        ("--write-baseline=b.json --fix", "--write-baseline"),
        ("- train.py", "standard input"),
    ],
)
def test_a_usage_error_names_its_cause(project, arguments, cause):
    result = project.check(*arguments.split())
    assert result.exit_code == 2
    assert cause in result.stderr


def test_a_wrong_setting_names_the_file_and_the_key(project):
    project.write({"train.py": LEAK})
    project.configure('selct = ["KLK1"]')
    result = project.check()
    assert result.exit_code == 2
    assert "pyproject.toml" in result.stderr
    assert "selct" in result.stderr


@pytest.mark.parametrize(
    "content",
    [b"print 'two'\n", b"x = '\xe9'\n", b"# coding: nonsense\n", b"x = 1\0\n", b"(" * 500],
    ids=["python 2", "not utf-8", "unknown coding", "null byte", "too deep"],
)
def test_a_file_that_does_not_parse_is_named_and_the_rest_is_checked(project, content):
    project.write({"old.py": content + b"\nimport keras\n", "train.py": LEAK})
    assert project.paths() == ["old.py", "train.py"]
    assert project.codes() == project.codes("--select=KLK1") == ["KLK001", "KLK101"]
    assert project.codes("--ignore=KLK001") == ["KLK101"]
    assert "old.py" in project.check().stdout


def test_standard_input_stands_for_the_named_file(project):
    project.write({f"src/{name}": text for name, text in TWO_FILES.items()})
    unsaved = "\n" + TWO_FILES["train.py"]
    found = project.found("-", "--stdin-filename=src/train.py", stdin=unsaved)
    assert found == ["src/train.py:5:13: KLK101"]
    assert project.found("-", stdin=LEAK) == ["stdin:5:13: KLK101"]


@pytest.mark.parametrize(
    ("settings", "arguments", "codes"),
    [
        ("", "", "KLK101 KLK201"),
        ("", "--select=KLK2", "KLK201"),
        ("", "--select=KLK", "KLK101 KLK201"),
        ("", "--select=KLK9", "KLK901"),
        ("", "--select=KLK101,KLK901", "KLK101 KLK901"),
        ("", "--extend-select=KLK901", "KLK101 KLK201 KLK901"),
        ("", "--ignore=KLK1 --ignore=KLK2", ""),
        ("", "--select=KLK101 --ignore=KLK1", "KLK101"),
        ("", "--select=KLK101 --ignore=KLK101", ""),
        ('select = ["KLK2"]', "", "KLK201"),
        ('select = ["KLK9"]', "--select=KLK", "KLK101 KLK201"),
        ('select = ["KLK2"]', "--extend-select=KLK1", "KLK101 KLK201"),
        ('extend-select = ["KLK9"]', "--ignore=KLK2", "KLK101 KLK901"),
        ('ignore = ["KLK101"]', "", "KLK201"),
        ('ignore = ["KLK101"]', "--select=KLK101", "KLK101"),
    ],
)
def test_selection(project, settings, arguments, codes):
    project.write({"a.py": LEAK, "b.py": RETRACE, "c.py": PREDICTS})
    project.configure(settings)
    assert project.codes(*arguments.split()) == codes.split()


def test_each_project_in_a_repository_has_its_own_settings(project):
    quiet = '[tool.keras-leaks]\nignore = ["KLK101"]\n'
    project.write({"a/pyproject.toml": quiet, "a/train.py": LEAK, "b/train.py": LEAK})
    assert project.paths() == ["b/train.py"]


def test_a_member_without_a_table_has_the_settings_of_the_root(project, monkeypatch):
    builds = "import zoo\nfor run in range(9):\n    model = zoo.create()\n"
    project.configure('builders = ["zoo.create"]\nignore = ["KLK2"]')
    project.write({"a/pyproject.toml": "[project]\n", "b/pyproject.toml": "[tool.keras-leaks]\n"})
    for member in "ab":
        project.write({f"{member}/builds.py": builds, f"{member}/traces.py": RETRACE})
    assert project.paths() == ["a/builds.py", "b/traces.py"]
    monkeypatch.chdir("a")
    assert project.paths() == ["builds.py"]
    assert "builds.py:3:13: KLK101" in project.python("-m", "flake8", "builds.py").stdout


@pytest.mark.parametrize(
    ("line", "reported"),
    [
        ('"tests/*" = ["KLK101"]', "a.py src/a.py src/b.py tests/deep/b.py"),
        ('"tests" = ["KLK"]', "a.py src/a.py src/b.py"),
        ('"a.py" = ["KLK1"]', "src/b.py tests/deep/b.py"),
        ('"./a.py" = ["KLK1"]\n"**/b.py" = ["KLK201"]', "src/a.py tests/deep/a.py"),
        ('"!src/**" = ["KLK"]', "src/a.py src/b.py"),
    ],
)
def test_per_file_ignores(project, line, reported):
    project.write({"a.py": LEAK, "src/a.py": LEAK, "tests/deep/a.py": LEAK})
    project.write({"src/b.py": RETRACE, "tests/deep/b.py": RETRACE})
    project.configure(f"[tool.keras-leaks.per-file-ignores]\n{line}")
    assert project.paths() == project.paths("--select=KLK101,KLK201") == reported.split()


def test_per_file_ignores_are_relative_to_their_file_and_stop_fixes(project, monkeypatch):
    project.write({"a/pyproject.toml": "", "a/b.py": RETRACE, "a/c.py": "print 'two'\n"})
    project.configure('per-file-ignores = {"a/b.py" = ["KLK2"], "a/c.py" = ["KLK001"]}')
    monkeypatch.chdir("a")
    assert project.check("--fix").exit_code == 0
    assert project.read("a/b.py") == RETRACE


@pytest.mark.parametrize("option", ["--tensorflow", "--keras-leaks-tensorflow"])
def test_the_target_version_on_the_command_line_wins(project, option):
    project.write({"train.py": TRAINS_AND_CLEARS})
    project.configure('tensorflow = "2.22"')
    assert project.codes() == []
    assert project.codes(f"{option}=2.15") == ["KLK108"]


def test_code_that_is_only_just_too_deep_is_reported(project):
    """Python's symbol table and its `ast` module give up at slightly different depths."""

    def source(depth):
        return f"{LEAK}def total():\n    return {'+'.join('k' * depth)}\n"

    def is_refused(depth):
        try:
            validate(source(depth))
        except SyntaxError:
            return True
        return False

    limit = bisect_left(range(30_000), True, lo=1, key=is_refused)
    if limit == 30_000:
        pytest.skip("this Python's limit is so deep that the files would be slow to check")
    files = {f"sum_{depth}.py": source(depth) for depth in range(limit - 150, limit, 6)}
    project.write(files)
    assert sorted(project.paths()) == sorted(files)


def test_several_processes_report_what_one_does(project):
    project.write({**TWO_FILES, **{f"run_{number}.py": LEAK for number in range(20)}})
    several = project.python("-m", "flake8_keras_leaks", "check", "-j2")
    assert several.returncode == 1
    assert several.stdout == project.check("-j1").stdout


def test_a_clean_run_imports_nothing_that_it_does_not_need(project):
    project.write({"tool.py": "import os\n"})
    result = project.python("-X", "importtime", "-m", "flake8_keras_leaks", "check")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0
    assert "click" in imported
    assert not imported & {"libcst", "rich", "pygls", "pathspec", "psutil", "multiprocessing"}


def test_the_flake8_plugin_imports_none_of_the_commands_libraries(project):
    project.write({"train.py": LEAK})
    result = project.python("-X", "importtime", "-m", "flake8", "--select=KLK", "train.py")
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "KLK101" in result.stdout
    assert "libcst" in imported
    assert not imported & {"click", "rich", "pygls", "pathspec", "psutil"}


@pytest.mark.parametrize(
    ("files", "is_ours"),
    [
        ({"a.py": "import os\nprint 'two'\n"}, False),
        ({"a.py": PYTHON_2}, True),
        ({"a.py": "import nets\nprint 'two'\n", "nets.py": "import keras"}, True),
        ({"a.py": b"# \xff\nimport os\n"}, False),
        ({"a.py": LEAK.encode("utf-16")}, True),
        ({"a.ipynb": notebook("import os", "half(typed")}, False),
        ({"a.ipynb": notebook("import keras", "half(typed")}, True),
        ({"a.ipynb": notebook("import os")[:-9]}, False),
        ({"a.ipynb": notebook(LEAK)[:-9]}, True),
    ],
)
def test_what_does_not_parse_is_reported_only_if_it_can_reach_keras(project, files, is_ours):
    project.write(files)
    assert project.codes() == ["KLK001"] * is_ours
