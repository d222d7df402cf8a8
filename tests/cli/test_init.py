import difflib
import json

import pytest
import yaml

from flake8_keras_leaks.analysis.target import environments
from flake8_keras_leaks.workspace.setup import origin
from tests.support import CLEARS, LEAK, installed, notebook

CONFIG = ".pre-commit-config.yaml"
FROM = "--repo=https://example.org/leaks", "--rev=1234567"
ENTRY = {"repo": "https://example.org/leaks", "rev": "1234567", "hooks": [{"id": "keras-leaks"}]}
RECORDED = '[tool.keras-leaks]\ntensorflow = "2.19"\nbackend = "tensorflow"\n'


@pytest.fixture(autouse=True)
def bare_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(environments, "active", list)
    monkeypatch.setenv("KERAS_HOME", str(tmp_path / "keras"))


def contents(project):
    return {each: each.read_bytes() for each in project.root.rglob("*") if each.is_file()}


def init(project, *arguments):
    """Runs it twice, and the second run must change nothing."""
    result = project.run("init", *arguments)
    assert result.exit_code == 0, result.stderr
    before, again = contents(project), project.run("init", *arguments)
    assert (contents(project), again.stdout) == (before, "")
    assert "Nothing was changed" in again.stderr
    return result


def only_adds(old, new):
    opcodes = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return {each[0] for each in opcodes} <= {"equal", "insert"}


def test_a_fresh_project(project):
    project.write({"train.py": CLEARS, **installed("2.19.1")})
    result = init(project, *FROM)
    assert project.read("pyproject.toml") == RECORDED
    assert yaml.safe_load(project.read(CONFIG)) == {"repos": [ENTRY]}
    assert '+tensorflow = "2.19"' in result.stdout and "+      - id: keras-leaks" in result.stdout
    assert "1 finding" in result.stderr and "init --baseline" in result.stderr
    assert project.codes() == ["KLK108"]
    init(project, "--baseline")
    assert (project.codes(), project.codes("--no-baseline")) == ([], ["KLK108"])


@pytest.mark.parametrize(
    "text",
    [
        "[project]\nname = 'é'  # Last line",
        "\ufeff[project]\r\nname = 'a'\r\n",
        "[tool.keras-leaks] # Ours.\n\texclude = [\n'old',\n]\n[tool.x]\nbackend = 'other'\n",
        "[tool.keras-leaks]",
        "[tool.keras-leaks.per-file-ignores]\n'a.py' = ['KLK1']\n",
    ],
)
def test_pyproject_keeps_every_byte(project, text):
    project.write({"pyproject.toml": text, "train.py": CLEARS})
    init(project, "--tensorflow=2.19", *FROM)
    new = project.read("pyproject.toml")
    assert only_adds(text, new) and new.count("\r\n") in (0, new.count("\n"))
    assert "TensorFlow 2.19, from pyproject.toml" in project.check().stderr


def test_only_an_option_replaces_a_value(project):
    text = "[tool.keras-leaks]\nbackend = 'tensorflow'\ntensorflow='2.15' # Old.\n"
    project.write({"pyproject.toml": text, "train.py": CLEARS, **installed("2.19.1")})
    init(project, *FROM)
    assert project.read("pyproject.toml") == text
    init(project, "--tensorflow=2.22")
    assert project.read("pyproject.toml") == text.replace("'2.15'", '"2.22"')


OTHER = {"repo": "a", "rev": "v1", "hooks": [{"id": "b"}]}


@pytest.mark.parametrize(
    "text",
    [
        "# Ours.\nrepos:\n# Theirs.\n-   repo: a\n    rev: v1\n    hooks:\n    -   id: b\nci: {}",
        "\ufeffrepos: # All.\r\n    - repo: a\r\n      hooks: [{id: b}]\r\n",
        json.dumps({"repos": [OTHER]}),
        '{"repos": []}',
        "fail_fast: true",
        "# Nothing yet.\n",
        "repos:",
        "repos:\nci: {}\n",
        "repos: []  # None.\n",
    ],
)
def test_the_configuration_keeps_every_byte(project, text):
    project.write({CONFIG: text})
    init(project, *FROM)
    old, new = yaml.safe_load(text) or {}, project.read(CONFIG)
    assert yaml.safe_load(new) == {**old, "repos": [ENTRY, *(old.get("repos") or ())]}
    assert only_adds(text.replace(" []  #", "  #"), new)
    assert new.count("\r\n") in (0, new.count("\n"))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        (CONFIG, "repos: [", "not valid YAML"),
        (CONFIG, "- repo: a", "no list `repos`"),
        ("pyproject.toml", "[project", "pyproject.toml: was not changed"),
        ("pyproject.toml", "[tool]\nkeras-leaks = {exclude = []}", 'add tensorflow = "2.19"'),
    ],
)
def test_a_file_that_cannot_take_it_leaves_everything_as_it_was(project, name, text, cause):
    project.write({name: text})
    before, result = contents(project), project.run("init", "--tensorflow=2.19")
    assert (result.exit_code, contents(project)) == (2, before)
    assert cause in result.stderr


def test_it_does_not_overrule_a_file(project):
    own = notebook("!pip install tensorflow==2.15.0", CLEARS)
    project.write({"a.ipynb": own, "b.py": CLEARS, "requirements.txt": "tensorflow==2.19.1"})
    result = init(project, *FROM)
    assert "2.15 for a.ipynb, 2.19 for b.py" in result.stderr
    assert "tensorflow =" not in project.read("pyproject.toml")


def test_an_unknown_version_is_not_guessed(project):
    project.write({"a.py": LEAK})
    assert "pass --tensorflow" in init(project, *FROM).stderr
    assert project.read("pyproject.toml") == '[tool.keras-leaks]\nbackend = "tensorflow"\n'


def test_it_records_the_back_end_that_keras_takes_here(project, monkeypatch):
    project.write({"a.py": LEAK, "../keras/keras.json": '{"backend": "jax"}'})
    init(project, *FROM)
    assert 'backend = "jax"' in project.read("pyproject.toml")
    project.write({"pyproject.toml": ""})
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    init(project)
    assert 'backend = "torch"' in project.read("pyproject.toml")


def test_in_a_subfolder_it_adds_to_the_table_above(project, monkeypatch):
    project.configure("exclude = ['old']")
    project.write({"part/pyproject.toml": "", "part/a.py": LEAK})
    monkeypatch.chdir("part")
    init(project, "--tensorflow=2.19", "--baseline", *FROM)
    assert (project.read("part/pyproject.toml"), project.codes()) == ("", [])
    assert (project.root / CONFIG).exists()


def installed_as(monkeypatch, record):
    class Distribution:
        def read_text(self, name):
            return record and json.dumps(record)

    monkeypatch.setattr(origin, "distribution", lambda name: Distribution())


def test_the_hook_comes_from_where_the_command_came_from(project, monkeypatch):
    installed_as(monkeypatch, {"url": ENTRY["repo"], "vcs_info": {"commit_id": "1234567"}})
    assert origin.repo_entry(origin.installed_from()) == ENTRY
    installed_as(monkeypatch, None)
    assert origin.repo_entry(origin.installed_from())["repo"] == "local"


@pytest.mark.git
def test_a_clone_gives_its_remote_once_the_commit_is_there(project, monkeypatch):
    installed_as(monkeypatch, {"url": project.root.as_uri(), "dir_info": {}})
    project.git("init", "--quiet")
    project.git("commit", "--quiet", "--allow-empty", "-m", "First")
    project.git("remote", "add", "origin", "https://name:token@example.org/leaks")
    commit = project.git("rev-parse", "HEAD").strip()
    assert origin.installed_from() == (project.root.as_uri(), commit)
    project.git("update-ref", "refs/remotes/origin/main", commit)
    assert origin.installed_from() == ("https://example.org/leaks", commit)


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": f"import os\nos.environ['KERAS_BACKEND'] = 'tensorflow'\n{LEAK}"},
        {"a.py": LEAK, "Dockerfile": "FROM python\nENV KERAS_BACKEND=tensorflow"},
        {"a.py": f"import gpflow\n{LEAK}"},
    ],
    ids=["the code", "a Dockerfile", "a package"],
)
def test_the_machines_back_end_does_not_overrule_the_projects(project, monkeypatch, files):
    project.write(files)
    monkeypatch.setenv("KERAS_BACKEND", "torch")
    init(project, *FROM)
    assert 'backend = "tensorflow"' in project.read("pyproject.toml")
    assert project.codes() == ["KLK101"]
