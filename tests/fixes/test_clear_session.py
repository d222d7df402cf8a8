import pytest

from tests.fixes.support import assert_fix, assert_no_fix


@pytest.mark.parametrize(
    ("imports", "prefix", "call"),
    [
        ("import keras", "keras.", "keras.backend.clear_session"),
        ("import keras as k", "k.", "k.backend.clear_session"),
        ("import tensorflow as tf", "tf.keras.", "tf.keras.backend.clear_session"),
        ("import tensorflow.keras", "tensorflow.keras.", "tensorflow.keras.backend.clear_session"),
        ("from tensorflow import keras", "keras.", "keras.backend.clear_session"),
        ("import tf_keras, keras", "tf_keras.", "tf_keras.backend.clear_session"),
        ("from keras import Sequential, layers, backend as K", "", "K.clear_session"),
        ("import keras; from keras.backend import clear_session as reset", "keras.", "reset"),
        ("import tensorflow as tf; from keras import *", "", "tf.keras.backend.clear_session"),
    ],
)
def test_is_spelled_as_the_file_imports_keras(tmp_path, imports, prefix, call):
    patch = f"""
        {imports}
        for width in range(100):
            {call}()  #+
            print({prefix}Sequential([{prefix}layers.Dense(width)]))
    """
    assert_fix(patch, tmp_path)


FIXES = {
    "an import is added after the others": """
        import os
        os.environ["KERAS_BACKEND"] = "tensorflow"
        from tensorflow.keras.layers import Dense
        from tensorflow.keras.models import (
            Sequential,  # The simple one.
        )
        from tensorflow.keras.backend import clear_session  #+

        for width in range(100):
            clear_session()  #+
            print(Sequential([Dense(width)]))
        for width in range(200):
            clear_session()  #+
            print(Sequential([Dense(width)]))
    """,
    "a file that imports late still does": """
        def build():
            import keras
            return keras.Sequential([keras.layers.Dense(1)])

        def search():
            import time
            from keras.backend import clear_session  #+
            while time.time() < DEADLINE:
                clear_session()  #+
                print(build())
    """,
    "Keras is not imported sooner than it was": """
        import os
        def build(*_):
            import keras
            return keras.Sequential([keras.layers.Dense(1)])

        os.environ["KERAS_BACKEND"] = "tensorflow"
        def search():
            if wide:
                from keras.backend import clear_session  #+
                for width in range(100):
                    clear_session()  #+
                    print(build())
            from keras.backend import clear_session  #+
            for depth in range(100):
                clear_session()  #+
                print(build())
    """,
    "nor for a trial": """
        import optuna
        def build():
            import keras
            return keras.Sequential([keras.layers.Dense(1)])

        def objective(trial):
            from keras.backend import clear_session  #+
            clear_session()  #+
            # The smaller the better.
            return build().count_params()
        optuna.create_study().optimize(objective, n_trials=100)
    """,
    "named, and not called": """
        import keras
        for width in range(100):
            print(keras.Sequential([keras.layers.Dense(width)]))
            keras.backend.clear_session  #-
            keras.backend.clear_session()  #+
    """,
    "named through a Keras that has two imports": """
        try:
            from tensorflow import keras
        except ImportError:
            import keras
        for width in range(100):
            keras.backend.clear_session  #-
            keras.backend.clear_session()  #+
            print(keras.Sequential([keras.layers.Dense(width)]))
    """,
    "named where not every pass comes": """
        import keras
        for width in range(100):
            keras.backend.clear_session()  #+
            if keras.Sequential([keras.layers.Dense(width)]).count_params() > limit:
                continue
            keras.backend.clear_session
    """,
    "a name that is shadowed is not used": """
        import keras
        from keras import backend as K

        def search(K):
            for fold in range(K):
                keras.backend.clear_session()  #+
                print(keras.Sequential([keras.layers.Dense(1)]))
    """,
    "comments stay with their statements": """
        import keras
        for width in range(100):  # Widths.
            keras.backend.clear_session()  #+
            # The model.
            model = keras.Sequential([keras.layers.Dense(width)])
            del model
    """,
    "after an import in the loop": """
        for width in range(100):
            import keras
            keras.backend.clear_session()  #+
            print(keras.Sequential([keras.layers.Dense(width)]))
    """,
    "a loop on one line": """
        import keras
        def build(): return keras.Sequential([keras.layers.Dense(1)])
        for _ in range(100): print(build())  #-
        for _ in range(100): keras.backend.clear_session(); print(build())  #+
    """,
    "once for two models": """
        import keras
        for width in range(100):
            keras.backend.clear_session()  #+
            print(keras.Sequential([keras.layers.Dense(width)]))
            print(keras.Sequential([keras.layers.Dense(2 * width)]))
    """,
    "in a trial, after its docstring": '''
        import keras, optuna
        def objective(trial):
            """One trial."""
            keras.backend.clear_session()  #+
            return keras.Sequential([keras.layers.Dense(1)]).count_params()
        optuna.create_study().optimize(objective, n_trials=100)
    ''',
    "a load of another file on each pass": """
        import keras
        for path in paths:
            keras.backend.clear_session()  #+
            model = keras.models.load_model(path)
            print(model.predict(x))
    """,
}


@pytest.mark.parametrize("patch", FIXES.values(), ids=FIXES)
def test_fixes(tmp_path, patch):
    assert_fix(patch, tmp_path)


def test_clears_the_keras_that_the_other_file_builds_with(tmp_path):
    (tmp_path / "models.py").write_text(
        "import tf_keras as keras\ndef build(): return keras.Sequential([keras.layers.Dense(1)])\n"
    )
    patch = """
        import keras
        from models import build
        from tf_keras.backend import clear_session  #+
        for _ in range(100):
            clear_session()  #+
            print(build())
    """
    assert_fix(patch, tmp_path)


UNFIXED = {
    "graph mode": """
        import tensorflow as tf
        tf.compat.v1.disable_eager_execution()
        teacher = tf.keras.Sequential([tf.keras.layers.Dense(1)])
        for width in range(100):
            print(tf.keras.Sequential([tf.keras.layers.Dense(width)]), teacher.predict(x))
    """,
    "a comprehension": """
        import keras
        sizes = [keras.Sequential([keras.layers.Dense(n)]).count_params() for n in range(100)]
    """,
    "XLA, which no call frees": """
        import keras
        for width in range(100):
            model = keras.Sequential([keras.layers.Dense(width)])
            model.compile("adam", "mse", jit_compile=True)
            model.fit(x, y)
    """,
}


@pytest.mark.parametrize("source", UNFIXED.values(), ids=UNFIXED)
def test_offers_no_fix(tmp_path, source):
    assert_no_fix(source, tmp_path)
