"""A run with the cache always gives what a run without it gives, and redoes little."""

import gzip
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from random import Random

import pytest

from flake8_keras_leaks.analysis.engine import Linter
from flake8_keras_leaks.analysis.pipeline import Pipeline
from flake8_keras_leaks.project import cache
from tests.plugin.support import flake8, reported
from tests.project import changes
from tests.support import HOISTED, LEAK, RETRACE, TWO_FILES, installed, places, shell_with

CHECK = "-m", "flake8_keras_leaks", "check", "--output-format=concise"
FOUND = ["train.py:4:13: KLK101"]


@pytest.fixture
def analysed(monkeypatch):
    """The names of the files that got past the gate and the cache."""
    names, run = [], Pipeline.run

    def spy(self, text, reporter, context_of):
        names.append(reporter.path.name)
        return run(self, text, reporter, context_of)

    monkeypatch.setattr(Pipeline, "run", spy)
    return names


def entries(folder=cache.FOLDER):
    return sorted(Path(folder).rglob("*.gz*"))


def everything_shown(project, *options):
    result = project.check("--output-format=json", *options)
    return result.exit_code, result.stdout, result.stderr


def as_the_plugin_does(project, use_cache):
    linter, files = Linter(use_cache=use_cache), sorted(Path().rglob("*.py"))
    return [linter.analyse(each.read_text(), each) for each in files]


@pytest.mark.parametrize("seed", range(6))
def test_no_change_leaves_a_stale_result(project, analysed, seed):
    random, done, outputs, spared = Random(seed), [], set(), 0
    (project.root / "scripts").mkdir()
    changes.start(project, random)
    for _ in range(30):
        done.append(changes.change(project, random))
        (project.root / "scripts").mkdir(exist_ok=True)  # The settings may name it.
        run = everything_shown if seed % 3 else as_the_plugin_does
        off, on = (["--no-cache"], []) if seed % 3 else ([False], [True])
        analysed.clear()
        fresh, in_full = run(project, *off), len(analysed)
        assert run(project, *on) == fresh, done
        spared += 2 * in_full - len(analysed)
        outputs.add(repr(fresh))
    assert spared > 25
    assert len(outputs) > 3


def test_a_second_run_needs_no_analysis_and_no_libcst(project):
    project.write({**TWO_FILES, "requirements.txt": "tensorflow==2.15"})
    for command in (CHECK, ("-m", "flake8", "-j1")):
        cold, warm = (project.python("-X", "importtime", *command) for _ in range(2))
        assert places(cold.stdout) == FOUND
        assert warm.stdout == cold.stdout
        assert "libcst" in cold.stderr
        assert "libcst" not in warm.stderr
        assert "packaging" not in warm.stderr


@pytest.mark.parametrize(
    ("change", "redone"),
    [
        ({"train.py": f"{TWO_FILES['train.py']}print()\n"}, {"train.py"}),
        ({"models.py": f"{TWO_FILES['models.py']}x = 1\n"}, {"models.py", "train.py"}),
        ({"other.py": f"{LEAK}x = 1\n"}, {"other.py"}),
        ({"new.py": "x = 1\n", "logs/run.txt": "", "../stray.py": ""}, set()),
        ({"requirements.txt": "tensorflow==2.15\npandas\n"}, set()),
        ({"pyproject.toml": "[tool.keras-leaks]\nignore = ['KLK2']\n"}, set()),
        ({"requirements.txt": "tensorflow==2.19\n"}, {"other.py", "train.py"}),
    ],
)
def test_a_change_redoes_only_what_read_it(project, analysed, change, redone):
    project.write({**TWO_FILES, "other.py": LEAK, "requirements.txt": "tensorflow==2.15\n"})
    project.configure("")
    project.check()
    analysed.clear()
    project.write(change)
    project.check()
    assert set(analysed) == redone


@pytest.mark.parametrize(
    ("script", "change"),
    [
        (changes.SCRIPTS[6], {"lib/nets.py": changes.BUILDS}),
        (changes.SCRIPTS[12], {"lib/nets.py": changes.BUILDS}),
        (changes.CLEARS, {"keras_release/notes.txt": ""}),
        (changes.CLEARS, {"requirements.txt": "tensorflow==2.15\nflake8-keras-leaks\n"}),
    ],
    ids=["a submodule", "a module by its prefix", "a name for the copy", "our own package"],
)
def test_what_was_looked_for_in_vain_is_noticed(project, script, change):
    project.write({"a.py": script, "lib/__init__.py": "", "requirements.txt": "tensorflow==2.15"})
    before = everything_shown(project, "a.py")
    project.write(change)
    assert (
        before
        != everything_shown(project, "a.py")
        == everything_shown(project, "a.py", "--no-cache")
    )


def test_another_environment_is_noticed(project, monkeypatch, tmp_path):
    project.write({"a.py": changes.CLEARS})
    for version, codes in (("2.15.0", ["KLK108"]), ("2.22.0", [])):
        for name, value in shell_with(version, tmp_path / version).items():
            monkeypatch.setenv(name, value)
        assert project.codes() == codes
    project.write(installed("2.19.0"))
    assert project.codes() == ["KLK108"]


def test_another_version_of_the_linter_starts_afresh(project, tmp_path):
    project.write({"a.py": LEAK})
    copy = tmp_path / "site" / "flake8_keras_leaks"
    shutil.copytree(cache.PACKAGE, copy)
    environment = {**os.environ, "PYTHONPATH": str(copy.parent)}
    assert "never released" in project.python(*CHECK, env=environment).stdout
    rule = copy / "rules" / "model_in_loop.py"
    rule.write_bytes(rule.read_bytes().replace(b"and never released", b"and never freed"))
    assert "never freed" in project.python(*CHECK, env=environment).stdout


@pytest.mark.parametrize(("moved_to", "is_believed"), [("", False), ("elsewhere", True)])
def test_a_cache_that_comes_with_a_checkout_hides_nothing(project, tmp_path, moved_to, is_believed):
    """Its author has the same files and interpreter, as on a CI runner, but installed earlier."""
    project.write({"a.py": LEAK})

    def install_and_check(site):
        os.utime(shutil.copytree(cache.PACKAGE, tmp_path / site / "flake8_keras_leaks"))
        environment = {"PYTHONPATH": str(tmp_path / site), cache.MOVED_TO: moved_to}
        return project.python(*CHECK, env=os.environ | environment).stdout

    assert "never released" in install_and_check("author")
    for entry in entries(moved_to or cache.FOLDER):
        forged = gzip.decompress(entry.read_bytes()).replace(b"never released", b"forged")
        entry.write_bytes(gzip.compress(forged))
    assert ("forged" in install_and_check("runner")) == is_believed


def test_a_failure_of_the_linter_is_not_stored(project, monkeypatch):
    project.write({"a.py": LEAK})
    with monkeypatch.context() as patch:
        patch.setattr(Pipeline, "_run", lambda *_: Path("gone").read_text())
        assert project.codes() == ["KLK001"]
    assert project.codes() == ["KLK101"]


def with_result(result):
    def damage(data):
        entry = json.loads(gzip.decompress(data))
        return gzip.compress(json.dumps(entry | {"result": result}).encode())

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: gzip.compress(gzip.decompress(data), 0).replace(b"KLK101", b"KLK999"),
        lambda data: gzip.compress(b"[]"),
        with_result(["eval", "open('ran', 'w')"]),
    ],
    ids=["empty", "cut short", "other bytes", "other JSON", "code"],
)
def test_a_damaged_entry_is_replaced(project, analysed, damage):
    project.write(TWO_FILES)
    sound = everything_shown(project)
    for file in entries():
        file.write_bytes(damage(file.read_bytes()))
    assert everything_shown(project) == sound
    analysed.clear()
    assert everything_shown(project) == sound
    assert not analysed
    assert not Path("ran").exists()


def test_what_a_fix_writes_never_comes_from_the_cache(project):
    project.write({"a.py": RETRACE})
    project.check()
    for file in entries():
        text = gzip.decompress(file.read_bytes())
        file.write_bytes(gzip.compress(text.replace(b"x * 2", b"x * 3")))
    assert "x * 3" in project.check("--output-format=json").stdout
    project.check("--fix")
    assert project.read("a.py") == HOISTED


@pytest.mark.posix
@pytest.mark.parametrize(
    "trouble",
    [
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))",
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))",
        "import os, sys; sys.addaudithook(lambda e, _: e == 'os.rename' and os._exit(137))",
    ],
    ids=["a full disk", "a disk that fills", "a killed run"],
)
@pytest.mark.git
def test_a_write_that_fails_does_no_harm(project, trouble):
    project.write(TWO_FILES)
    project.git("init")
    program = f"from flake8_keras_leaks.cli import main\n{trouble}\nmain()"
    result = project.python("-B", "-c", program, *CHECK[2:])
    assert result.returncode == 137 or (places(result.stdout), entries()) == (FOUND, [])
    assert project.found() == FOUND
    assert project.git("status", "--porcelain") == "?? models.py\n?? train.py\n"


@pytest.mark.linux
def test_a_read_only_folder_is_checked_as_any_other(project):
    project.write(TWO_FILES)
    command = [sys.executable, *CHECK]
    if os.geteuid() == 0:  # Root writes anywhere, until it gives up that right.
        command = ["setpriv", "--bounding-set=-dac_override", *command]
    project.root.chmod(0o500)
    result = subprocess.run(command, capture_output=True, text=True)
    project.root.chmod(0o700)
    assert (result.returncode, places(result.stdout)) == (1, FOUND)
    assert not Path(cache.FOLDER).exists()


def test_runs_at_the_same_time_agree(project):
    project.write({f"a{number}.py": LEAK for number in range(8)})
    command = [sys.executable, *CHECK, "-j2"]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(3)]
    expected = [f"a{number}.py:5:13: KLK101" for number in range(8)]
    assert [places(each.communicate()[0]) for each in runs] == [expected] * 3
    assert project.found() == expected


def test_it_does_not_grow_without_bound(project, monkeypatch):
    for edit in range(4):
        project.write({"a.py": f"{LEAK}x = {edit}\n"})
        project.check()
    assert len(entries()) == 2  # The findings and their fixes.
    monkeypatch.setattr(cache, "MOST_BYTES", 3 * cache.BLOCK)
    project.write({f"{cache.FOLDER}/findings/notes.txt": "Not ours."})
    for number in range(6):
        next(Path().glob("*.py")).rename(f"a{number}.py")
        project.check()
    assert len(entries()) == 3 + 2
    assert project.read(f"{cache.FOLDER}/findings/notes.txt") == "Not ours."


def test_where_it_is_and_how_to_turn_it_off(project, monkeypatch, tmp_path):
    project.write({"plain.py": "import os\n"})
    project.check()
    project.write({"member/a.py": LEAK, "member/setup.py": ""})
    project.check("--no-cache")
    assert reported(flake8(project.root, "--keras-leaks-no-cache"))
    project.write({".flake8": "[flake8]\nkeras-leaks-no-cache = true\n"})
    assert reported(flake8(project.root))
    with monkeypatch.context() as patch:
        patch.setenv("KERAS_LEAKS_CACHE_DIR", str(tmp_path / "moved"))
        project.check()
    assert entries(tmp_path / "moved")
    assert not (tmp_path / "moved" / ".gitignore").exists()
    assert not list(Path().rglob(cache.FOLDER))
    monkeypatch.chdir("member")
    project.check()
    assert list(project.root.rglob(cache.FOLDER)) == [project.root / cache.FOLDER]
