from textwrap import dedent

import pytest

from flake8_keras_leaks.analysis.target import environments
from flake8_keras_leaks.findings import not_analysed
from flake8_keras_leaks.workspace.api import Workspace
from tests.fixes.support import assert_fix, assert_no_fix, fixed
from tests.rules.snippets import lint

IMPORT = "from keras_release import release"
TRAINS = """\
import keras
for width in range(100):
    keras.Sequential([keras.layers.Dense(width)]).fit(x, y)
"""


@pytest.mark.parametrize(
    ("version", "call"),
    [
        ((2, 13), "keras.backend.clear_session()"),
        ((2, 14), "release()"),
        ((2, 21), "release()"),
        ((2, 22), "keras.backend.clear_session()"),
        (None, "release()"),
    ],
)
def test_clearing_is_inserted_only_where_it_frees_the_model(tmp_path, monkeypatch, version, call):
    monkeypatch.setattr(environments, "active", list)
    assert fixed(TRAINS, tmp_path, tensorflow=version).splitlines()[-2] == f"    {call}"


@pytest.mark.parametrize("before", ["", "tf.random.set_seed(0)", "tf.random.shuffle(rows, 42)"])
@pytest.mark.parametrize("version", [(2, 9), (2, 13), (2, 19), (2, 22)])
def test_the_message_advises_the_call_that_the_fix_makes(tmp_path, version, before):
    source = f"import tensorflow as tf\n{before}\n{TRAINS}"
    [finding] = lint(tmp_path, {"train.py": source}, tensorflow=version)
    result = fixed(source, tmp_path, tensorflow=version)
    for call in ("clear_session()", "release()"):
        assert (call in finding.message) == (call in result)
    assert ("clear_session" in result) == (not before and version != (2, 19))
    assert ("isolated" in finding.message) == (result == source)


def test_release_is_not_inserted_where_it_is_not_proved(tmp_path):
    source = f"{TRAINS}study.optimize(objective, n_jobs=4)\n"
    assert_no_fix(source, tmp_path, tensorflow=(2, 9))


ON_2_19 = {
    "beside a clear_session() that is not enough": f"""
        import keras
        {IMPORT}  #+
        for width in range(100):
            release()  #+
            keras.backend.clear_session()
            keras.Sequential([keras.layers.Dense(width)]).fit(x, y)
    """,
    "one import for two loops": f"""
        import keras
        {IMPORT}  #+
        def build(): return keras.Sequential([keras.layers.Dense(1)])
        for fold in folds:
            release()  #+
            build().fit(*fold)
        def objective(trial):
            release()  #+
            return build().fit(x, y, epochs=trial.suggest_int("epochs", 1, 9))
    """,
    "the name is taken": f"""
        import keras
        {IMPORT} as release_memory  #+
        for release in releases:
            release_memory()  #+
            keras.Sequential([keras.layers.Dense(1)]).fit(*release)
    """,
    "the module is imported": """
        import keras
        from flake8_keras_leaks import runtime
        for fold in folds:
            runtime.release()  #+
            keras.Sequential([keras.layers.Dense(1)]).fit(*fold)
    """,
    "in a handler": f"""
        import flask, keras
        {IMPORT}  #+
        app = flask.Flask(__name__)
        @app.post("/fit")
        def fit():
            release()  #+
            return keras.Sequential([keras.layers.Dense(1)]).fit(x, y).history
    """,
}


@pytest.mark.parametrize("patch", ON_2_19.values(), ids=ON_2_19)
def test_fixes_on_2_19(tmp_path, patch):
    assert_fix(patch, tmp_path, tensorflow=(2, 19))


DISTURBED = {
    "mixed precision": ('keras.mixed_precision.set_global_policy("mixed_float16")', "[Dense(1)]"),
    "a layer from before": ("shared = Dense(8)", "[shared, Dense(1)]"),
    "another model's layers": ("base = keras.Sequential([Dense(8)])", "[*base.layers, Dense(1)]"),
    "an automatic name": ('METRIC = "val_auc_%d"', "[Dense(1)]"),
    "a global seed": ("keras.utils.set_random_seed(0)", "[Dense(1)]"),
    "Python's seed, which Keras draws on": ("__import__('random').seed(0)", "[Dense(1)]"),
    "an op's seed": ("noise = lambda: tf.random.normal((8, 2), seed=1)", "[Dense(1)]"),
    "a layer's seed by position": ("", "[Dense(1), keras.layers.Dropout(0.5, None, 7)]"),
    "threads": ("study.optimize(objective, n_jobs=4)", "[Dense(1)]"),
    "swish, which clearing does not free": ("", '[Dense(1, "swish")]'),
    "the name of clear_session is taken": ("del keras; def_ = clear_session = 1", "[Dense(1)]"),
}


@pytest.mark.parametrize(("before", "layers"), DISTURBED.values(), ids=DISTURBED)
def test_release_stands_in_for_clearing_on_the_newest_too(tmp_path, before, layers):
    patch = f"""
        import keras
        from keras import Sequential
        from keras.layers import Dense
        {IMPORT}  #+
        {before}
        for fold in folds:
            release()  #+
            Sequential({layers}).fit(*fold)
    """
    assert_fix(patch, tmp_path)


@pytest.mark.parametrize(
    ("releaser", "helpers", "added"),
    [
        ("infra.tidy", "def tidy(): pass", "from infra import tidy"),
        ("vendor.memory.tidy", "", "from vendor.memory import tidy"),
        ("infra.tidy", "def tidy(model): pass", IMPORT),
        ("infra.tidy", "import train\ndef tidy(): pass", IMPORT),
        ("infra.Pool.tidy", "class Pool:\n    def tidy(self): pass", IMPORT),
        ("tidy", "def tidy(): pass", IMPORT),
    ],
)
def test_the_projects_own_releaser_is_used_if_it_can_be_called(tmp_path, releaser, helpers, added):
    (tmp_path / "pyproject.toml").write_text(f"[tool.keras-leaks]\nreleasers = ['{releaser}']")
    (tmp_path / "infra.py").write_text(helpers)
    (tmp_path / "train.py").write_text(TRAINS)
    _, statement, _, call, _ = fixed(TRAINS, tmp_path, tensorflow=(2, 19)).splitlines()
    assert (statement, call) == (added, f"    {added.split()[-1]}()")


def test_a_releaser_in_the_same_file_needs_no_import(tmp_path):
    (tmp_path / "pyproject.toml").write_text("[tool.keras-leaks]\nreleasers = ['tidy']")
    patch = """
        import keras
        def tidy(): pass
        for width in range(100):
            tidy()  #+
            keras.Sequential([keras.layers.Dense(width)]).fit(x, y)
    """
    assert_fix(patch, tmp_path, tensorflow=(2, 19))


def test_a_fix_that_would_add_a_finding_is_not_made(tmp_path, monkeypatch):
    """The rules withhold the fixes that are known to do so, so the linter is made to object."""
    real = Workspace._analyse

    def objecting(workspace, document, *options):
        found = real(workspace, document, *options)
        added = [objection] * ("bad:\n    keras.backend" in document.code.source)
        return found._replace(findings=found.findings + added)

    source = dedent("""\
        import keras
        for width in good:
            print(keras.Sequential([keras.layers.Dense(width)]))
        for width in bad:
            print(keras.Sequential([keras.layers.Dense(width)]))
    """)
    objection = not_analysed(tmp_path / "train.py", "of the test")
    monkeypatch.setattr(Workspace, "_analyse", objecting)
    result = fixed(source, tmp_path)
    assert "good:\n    keras.backend.clear_session()" in result
    assert "bad:\n    release()" in result
