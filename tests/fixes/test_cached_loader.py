from textwrap import dedent, indent

import pytest

from flake8_keras_leaks.knowledge.targets import Backend
from tests.fixes.support import assert_fix, assert_no_fix, fixed
from tests.rules.snippets import lint

FIXED = {
    "two handlers share a loader": """
        import flask, keras
        import functools  #+
        app = flask.Flask(__name__)
        #+
        #+
        @functools.lru_cache(maxsize=None)  #+
        def cached_model():  #+
            return keras.models.load_model("m.keras")  #+
        #+
        #+
        @app.post("/a")
        def a():
            flask.request.files["f"].save("uploads/image.png")
            model = keras.models.load_model("m.keras")  #-
            model = cached_model()  #+
            return model.predict(rows()).tolist()
        @app.post("/b")
        def b():
            return keras.models.load_model("m.keras").predict(rows()).tolist()  #-
            return cached_model().predict(rows()).tolist()  #+
    """,
    "a local import, a local path and the set-up": """
        import os
        from functools import lru_cache
        #+
        #+
        @lru_cache(maxsize=None)  #+
        def cached_net(text, path):  #+
            from keras.models import model_from_json  #+
            net = model_from_json(text)  #+
            net.load_weights(path)  # The best.  #+
            return net  #+
        #+
        #+
        def view(request):
            from keras.models import model_from_json
            folder = os.path.dirname(__file__)
            with open("m.json") as file:
                text = file.read()
            net = model_from_json(text)  #-
            net = cached_net(text, os.path.join(folder, 'w.h5'))  #+
            net.load_weights(os.path.join(folder, "w.h5"))  # The best.  #-
            return django.http.JsonResponse(net.predict(request.GET))
        import django.http, keras
    """,
    "a page, with a download at first use": """
        import os, gdown, keras, streamlit as st
        PATH = "m.keras"
        if not os.path.exists(PATH):
            gdown.download(URL, PATH)
        #+
        #+
        @st.cache_resource(show_spinner=False)  #+
        def cached_train_model():  #+
            return keras.models.load_model(PATH)  #+
        #+
        #+
        model = keras.models.load_model(PATH)  #-
        model = cached_train_model()  #+
        st.write(model.predict(rows))
    """,
}


@pytest.mark.parametrize("patch", FIXED.values(), ids=FIXED)
def test_fixes(tmp_path, patch):
    assert_fix(patch, tmp_path)


SERVER = """\
import flask, keras, os, shutil, subprocess
app = flask.Flask(__name__)
PATH = "models/m.keras"
def prune(net):
    net.set_weights([each * 0.9 for each in net.get_weights()])
@app.post("/predict")
def predict():
{}
@app.post("/other")
def other():
{}
"""
LOAD = "model = keras.models.load_model(PATH)\n"
RUN = "return model.predict(rows())"


def server(predict=LOAD + RUN, other="pass"):
    return SERVER.format(indent(predict, "    "), indent(other, "    "))


REPLACES = [
    "trained.save(PATH)",
    "trained.save('./models/m.keras')",
    "flask.request.files['f'].save(os.path.join('models', flask.request.args['name']))",
    "trained.fit(x, y, callbacks=[keras.callbacks.ModelCheckpoint(chosen())])",
    "shutil.copy(chosen(), PATH)",
    "open(PATH, 'wb').write(flask.request.data)",
    "bucket.fetch('latest', PATH)",
]


@pytest.mark.parametrize("other", REPLACES)
def test_a_file_that_the_program_replaces_is_not_to_be_loaded_once(tmp_path, other):
    assert_no_fix(server(other=other), tmp_path)
    [finding] = lint(tmp_path, {"train.py": server(other=other)})
    assert finding.message.endswith("; keep it until its file changes")


@pytest.mark.parametrize(
    "other",
    [
        "pass",
        "flask.request.files['f'].save(os.path.join('uploads', flask.request.args['name']))",
        "trained.save('models/another.keras')",
        "return str(os.path.exists(PATH))",
    ],
)
def test_other_files_do_not_matter(tmp_path, other):
    assert "model = cached_model()" in fixed(server(other=other), tmp_path)


@pytest.mark.parametrize(
    ("predict", "other"),
    [
        (f"model = keras.models.load_model(flask.request.args['name'])\n{RUN}", "pass"),
        (f"model = keras.models.load_model(max(os.listdir('models')))\n{RUN}", "pass"),
        (f"{LOAD}prune(model)\n{RUN}", "pass"),
        (f"{LOAD}model.load_weights(flask.request.args['name'])\n{RUN}", "pass"),
        (f"{LOAD}model.layers[0].rate = 0\n{RUN}", "pass"),
        (f"{LOAD}return model(rows(), training=True)", "pass"),
        (f"own = {{}}\nmodel = keras.models.load_model(PATH, own)\n{RUN}", "pass"),
        (f"model = keras.Sequential([keras.layers.Dense(1)])\n{RUN}", "pass"),
        (LOAD + RUN, "global PATH\nPATH = flask.request.args['name']"),
        (f"{LOAD}return model.evaluate(rows())", "pass"),
        (LOAD + RUN, "import random\nrandom.seed(0)\nreturn random.random()"),
        (LOAD + RUN, "subprocess.run(['python', 'train.py'])"),
        (LOAD + RUN, "keras.layers.LSTM(4, stateful=True)"),
        (LOAD + RUN, "__import__('tensorflow').compat.v1.disable_eager_execution()"),
    ],
)
def test_no_fix_without_proof(tmp_path, predict, other):
    assert_no_fix(server(predict, other), tmp_path)


def test_no_fix_on_jax_whose_models_cannot_serve_two_threads(tmp_path):
    assert fixed(server(), tmp_path, backend=Backend.JAX) == server()


def test_another_page_may_train_the_model(tmp_path):
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages" / "retrain.py").write_text("import streamlit\nmodel.save('m.keras')")
    page = "import keras, streamlit as st\nst.write(keras.models.load_model('m.keras')(x))\n"
    assert_no_fix(page, tmp_path)


def test_a_loader_in_another_file_is_cached_there(project):
    helper = dedent("""\
        import keras
        def classify(rows):
            return keras.models.load_model("m.keras").predict(rows)
    """).replace("\n", "\r\n")
    app = server("return helper.classify(1)", "return helper.classify(2)")
    project.write({"helper.py": helper, "app.py": f"import helper\n{app}"})
    fix = project.json("app.py")[0]["fix"]
    assert (fix["edits"], fix["other_file"]["path"]) == ([], "helper.py")
    assert "+++ helper.py" in project.check("app.py", "--diff", "--unsafe-fixes").stdout
    assert project.check("app.py", "--fix", "--unsafe-fixes").exit_code == 0
    assert project.read("helper.py").count("def cached_model():\r\n") == 1
    assert project.read("app.py") == f"import helper\n{app}"


def test_an_excluded_file_is_not_edited(project):
    helper = "import keras\ndef classify(): return keras.models.load_model('m.keras').predict(1)\n"
    project.configure("exclude = ['helper.py']")
    project.write({"helper.py": helper, "app.py": "import helper\n" + server("helper.classify()")})
    assert project.check("--fix", "--unsafe-fixes").exit_code == 1
    assert project.read("helper.py") == helper
