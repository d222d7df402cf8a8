import pytest

from flake8_keras_leaks.analysis.engine import Linter
from flake8_keras_leaks.plugin import Plugin
from flake8_keras_leaks.project.settings import SettingsError, load_settings
from tests.plugin.support import LEAK, flake8, reported


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[tool.keras-leaks]\nbuilders = 'a.b'", "builders: expected a list"),
        ("[tool.keras-leaks]\nreleasers = ['a b']", "releasers: expected a dotted name"),
        ("[tool.keras-leaks]\ntensorflow = 2.20", "tensorflow: expected a version in quotes"),
        ("[tool.keras-leaks]\nbackend = 'pytorch'", 'backend: expected "tensorflow", "jax"'),
        ("[tool.keras-leaks]\nsource-roots = ['lib']", "source-roots: .*lib is not a folder"),
        ("[tool.keras-leaks]\nselect = ['E501']", "select: expected a code"),
        ("[tool.keras-leaks]\nrepeat = []", "unknown key 'repeat'"),
        ("[tool]\nkeras-leaks = 1", "must be a table"),
        ("tool = 'keras-leaks'", "must be a table"),
        ("[tool.keras-leaks", "cannot be read"),
        ("[tool.keras_leaks]", r"\[tool.keras_leaks\] would be ignored; write \[tool.keras-leaks"),
        ("[tool.keras-leaks]\n[tool.keras_leaks.per-file-ignores]", "would be ignored"),
        ("[tool.flake8-keras-leaks]", "would be ignored"),
        ("[tools.keras-leaks]", "would be ignored"),
        ("[Keras-Leaks]", "would be ignored"),
        ("[tool.keras-leaks]\nper-file-ignores = ['a.py']", "per-file-ignores: expected lines"),
        ("[tool.keras-leaks.per-file-ignores]\na.py = ['KLK1']", "expected lines"),
        ("[tool.keras-leaks.per-file-ignores]\n'a.py' = 'KLK1'", "expected a list"),
        ("[tool.keras-leaks.per-file-ignores]\n'a.py' = ['E501']", "expected a code"),
    ],
)
def test_bad_settings_name_the_file_and_the_cause(tmp_path, text, named):
    (tmp_path / "pyproject.toml").write_text(text)
    with pytest.raises(SettingsError, match=rf"pyproject\.toml.*{named}"):
        load_settings(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "latin-1"])
def test_a_file_that_is_not_utf_8_is_an_error(tmp_path, encoding):
    text = "[tool.keras-leaks]" + "# é" * (encoding == "latin-1")
    (tmp_path / "pyproject.toml").write_bytes(text.encode(encoding))
    with pytest.raises(SettingsError, match=r"pyproject\.toml.*save it as UTF-8"):
        load_settings(tmp_path)


def test_the_nearest_table_counts_up_to_the_root_of_the_repository(tmp_path):
    member = tmp_path / "repository" / "member"
    member.mkdir(parents=True)
    (tmp_path / "pyproject.toml").write_text("[tool.keras-leaks]\nbuilders = ['outer']")
    (member / "pyproject.toml").write_text("[dependency-groups]\nlint = ['flake8-keras-leaks']")
    assert load_settings(member).builders == ("outer",)
    (member.parent / ".git").touch()
    assert load_settings(member).builders == ()
    (member.parent / "pyproject.toml").write_text("[tool.keras-leaks]\nbuilders = ['root']")
    assert load_settings(member).builders == ("root",)
    (member / "pyproject.toml").write_text("[tool.keras-leaks]")
    assert load_settings(member).builders == ()


def test_settings_with_a_bom_and_crlf(tmp_path):
    text = "[tool.keras-leaks]\r\nbuilders = ['nets.bâtir']\r\n"
    (tmp_path / "pyproject.toml").write_bytes(text.encode("utf-8-sig"))
    assert load_settings(tmp_path).builders == ("nets.bâtir",)


def test_source_roots_are_relative_to_the_settings_file_and_the_option_replaces_them(tmp_path):
    for name in ("lib", "other", "scripts"):
        (tmp_path / name).mkdir()
    (tmp_path / "pyproject.toml").write_text("[tool.keras-leaks]\nsource-roots = ['lib']")
    scripts, other = str(tmp_path / "scripts"), str(tmp_path / "other")
    assert Linter().source_roots(scripts) == (str(tmp_path / "lib"),)
    assert Linter(source_roots=(other,)).source_roots(scripts) == (other,)


@pytest.mark.parametrize(
    ("option", "named"),
    [("backend=mxnet", 'expected "tensorflow", "jax"'), ("source-roots=lib", "is not a folder")],
)
def test_a_bad_option_of_flake8_names_the_cause(tmp_path, option, named):
    result = flake8(tmp_path, f"--keras-leaks-{option}")
    assert result.returncode and named in result.stdout + result.stderr
    assert "Traceback" not in result.stderr


def test_flake8_takes_the_back_end(tmp_path):
    (tmp_path / "a.py").write_text(LEAK)
    assert reported(flake8(tmp_path)) == ["a.py:9:13: KLK101"]
    assert reported(flake8(tmp_path, "--keras-leaks-backend=torch")) == []


def test_a_bad_setting_in_a_nested_project_stops_flake8_before_its_workers_start(tmp_path):
    for name in ("a", "nested", "z"):
        (tmp_path / name).mkdir()
        for number in range(20):
            (tmp_path / name / f"f{number}.py").write_text(LEAK)
    (tmp_path / "nested" / "pyproject.toml").write_text("[tool.keras-leaks]\nbuilder = []")
    result = flake8(tmp_path, "-j2", "--select=KLK1")
    assert result.returncode == 1 and "unknown key 'builder'" in result.stdout
    assert reported(result) == []
    assert len(reported(flake8(tmp_path, "-j2", "--extend-exclude=nested"))) == 40


def test_a_setting_that_goes_bad_during_a_run_is_a_finding(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.keras-leaks]\nbuilder = []")
    [(_, _, text, _)] = Plugin(None, [LEAK], str(tmp_path / "a.py")).run()
    assert text.startswith("KLK001") and "unknown key 'builder'" in text
