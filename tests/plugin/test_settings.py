import pytest

from flake8_keras_leaks.engine import Linter
from flake8_keras_leaks.findings import Action
from flake8_keras_leaks.settings import SettingsError, load_settings
from flake8_keras_leaks.target import NEWEST_MEASURED, declared_version

from .support import LEAK


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[tool.keras-leaks]\nbuilders = 'a.b'", "builders: expected a list"),
        ("[tool.keras-leaks]\nreleasers = ['a b']", "releasers: expected a dotted name"),
        ("[tool.keras-leaks]\ntensorflow = 2.20", "tensorflow: expected a version in quotes"),
        ("[tool.keras-leaks]\nselect = ['E501']", "select: expected a code"),
        ("[tool.keras-leaks]\nrepeat = []", "unknown key 'repeat'"),
        ("[tool]\nkeras-leaks = 1", "must be a table"),
        ("tool = 'keras-leaks'", "must be a table"),
        ("[tool.keras-leaks", "cannot be read"),
    ],
)
def test_bad_settings_name_the_file_and_the_cause(tmp_path, text, named):
    (tmp_path / "pyproject.toml").write_text(text)
    with pytest.raises(SettingsError, match=rf"pyproject\.toml.*{named}"):
        load_settings(tmp_path)


def test_settings_with_a_bom_and_crlf(tmp_path):
    text = "[tool.keras-leaks]\r\nbuilders = ['nets.bâtir']\r\n"
    (tmp_path / "pyproject.toml").write_bytes(text.encode("utf-8-sig"))
    assert load_settings(tmp_path).builders == ("nets.bâtir",)


@pytest.mark.parametrize(
    ("name", "text", "version"),
    [
        ("requirements.txt", "tensorflow==2.13.1  # pinned", (2, 13)),
        ("requirements.txt", "TensorFlow_GPU~=2.10.0", (2, 10)),
        ("requirements.txt", "tensorflow[and-cuda]>=2.4,<2.16", (2, 15)),
        ("requirements.txt", "tensorflow==2.15.0 \\\n  --hash=sha256:00", (2, 15)),
        ("requirements.txt", "tensorflow>=2.4", NEWEST_MEASURED),
        ("requirements.txt", "tensorflow-hub==0.15.0\n# tensorflow==2.1", NEWEST_MEASURED),
        ("requirements.txt", "-r requirements.txt\n-r base.txt", (1, 15)),
        ("pyproject.toml", "[project]\ndependencies = ['tensorflow<2.15']", (2, 14)),
        ("pyproject.toml", "[tool.poetry.dependencies]\ntensorflow = '~2.12'", (2, 12)),
        ("pyproject.toml", "[tool.poetry.dependencies]\ntensorflow = '^2.12'", NEWEST_MEASURED),
        ("pyproject.toml", "[project]\ndependencies = ['tensorflow", NEWEST_MEASURED),
    ],
)
def test_declared_version(tmp_path, name, text, version):
    (tmp_path / "base.txt").write_text("tensorflow==1.15.5")
    (tmp_path / name).write_text(text)
    assert declared_version(tmp_path) == version


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_requirements_as_tools_write_them(tmp_path, encoding):
    (tmp_path / "requirements.txt").write_bytes("tensorflow==2.9\r\n# é\r\n".encode(encoding))
    assert declared_version(tmp_path) == (2, 9)


@pytest.mark.parametrize(
    ("version", "helps"), [((2, 15), False), ((2, 21), False), ((2, 22), True)]
)
def test_clearing_is_advised_only_where_it_frees_a_trained_model(tmp_path, version, helps):
    (finding,) = Linter(version).check(LEAK + "    model.fit(x, y)\n", tmp_path / "a.py")
    assert ("call keras.backend.clear_session()" in finding.message) == helps
    assert any(remedy.action is Action.CLEAR_SESSION for remedy in finding.remedies) == helps
