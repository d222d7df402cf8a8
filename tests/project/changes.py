"""A project whose findings rest on many files, and random changes to it."""

import os
import shutil

from tests.support import CLEARS, LEAK, installed, notebook

BUILDS = "import keras\ndef build():\n    return keras.Sequential([keras.layers.Dense(1)])\n"
BUILDERS = [
    BUILDS,
    f"# A comment moves the lines.\n{BUILDS}",
    BUILDS.replace("    return", "    keras.backend.clear_session()\n    return"),
    BUILDS.replace("Dense", "PReLU"),  # It has the same size, and may have the same time.
    "def build():\n    return 1\n",
    "def build(:\n",
]
LOOP = "import keras\n{}\nfor fold in range(9):\n    build(){}\n"
IMPORTS = [
    "from nets import build",
    "from nets import *",
    "from lib.nets import build",
    "import lib\nbuild = lib.nets.build",
    "from zoo import create as build",
    "import sys\nsys.path.insert(0, 'extra')\nfrom nets import build",
    "from importlib import import_module\nbuild = import_module(f'lib.n{name}').build",
]
SCRIPTS = [LOOP.format(each, use) for each in IMPORTS for use in ("", ".fit(x, y)")]
HANDLER = """\
import flask
from loading import load
app = flask.Flask(__name__)
@app.route("/")
def answer():
    return load().predict(x)
"""
LOADS = "import keras\ndef load():\n    return keras.models.load_model('m.keras')\n"
MARKDOWN = {"cell_type": "markdown", "metadata": {}, "source": ["Folds"]}
SETTINGS = [
    'tensorflow = "2.22"',
    'backend = "torch"',
    'builders = ["zoo.create"]',
    'source-roots = ["scripts"]',
    'extend-select = ["KLK9"]',
    'exclude = ["loading.py"]',
]
SCRIPTS_BESIDE = [
    "import os\nos.environ['KERAS_BACKEND'] = 'torch'\nimport use_2\n",
    "import keras\nkeras.utils.set_random_seed(1)\nimport use_2\n",
    "print('unrelated')\n",
]
VERSIONS = {
    "train.py": [*SCRIPTS, CLEARS],
    "scripts/search.py": [*SCRIPTS, CLEARS],
    "folds.ipynb": [notebook(*above, e) for e in (LEAK, SCRIPTS[0]) for above in ([], [MARKDOWN])],
    "app.py": [HANDLER],
    "loading.py": [LOADS, f"import os\n\n{LOADS}"],
    "run.py": SCRIPTS_BESIDE,
    "nets.py": BUILDERS,
    "nets/__init__.py": BUILDERS,
    "scripts/nets.py": BUILDERS,
    "extra/nets.py": BUILDERS,
    "src/nets.py": BUILDERS,
    "lib/nets.py": BUILDERS,
    "lib/__init__.py": ["", "from . import nets\n"],
    "scripts/__init__.py": [""],
    "scripts/keras.py": ["", BUILDS],
    "keras_release.py": ["print('mine')\n"],
    "pyproject.toml": [f"[tool.keras-leaks]\n{each}\n" for each in SETTINGS],
    "requirements.txt": ["tensorflow==2.15\n", "-r pins.txt\n", "flake8-keras-leaks\n"],
    "pins.txt": ["tensorflow==2.13\n", "tensorflow==2.22\n"],
    "scripts/requirements.txt": ["tensorflow==2.19\n", "keras>=3\njax\n"],
    "docker/Dockerfile": ["FROM tensorflow/tensorflow:2.16.1\n"],
    **{name: [text] for each in ("2.15.0", "2.22.0") for name, text in installed(each).items()},
}
AT_FIRST = ("train.py", "scripts/search.py", "folds.ipynb", "app.py", "loading.py", "lib/nets.py")


def start(project, random):
    names = (*AT_FIRST, *random.sample(sorted(VERSIONS), 5))
    project.write({name: random.choice(VERSIONS[name]) for name in names})
    # These never change, so what they find can change only by what they read.
    project.write({f"use_{number}.py": text for number, text in enumerate(SCRIPTS[1::2])})


def change(project, random):
    """Edits, adds, renames or deletes something, and says what."""
    name, kind = random.choice(sorted(VERSIONS)), random.random()
    path = project.root / name
    if kind < 0.6 or not path.exists():
        before = path.exists() and path.stat()
        project.write({name: random.choice(VERSIONS[name])})
        if before:  # As a copy, an archive or a coarse clock may leave it.
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        return f"wrote {name}"
    if kind < 0.8:
        other = random.choice([each for each in VERSIONS if VERSIONS[each] is VERSIONS[name]])
        (project.root / other).parent.mkdir(exist_ok=True)
        path.replace(project.root / other)
        return f"renamed {name} to {other}"
    if kind < 0.9 or path.parent == project.root:
        path.unlink()
        return f"deleted {name}"
    shutil.rmtree(path.parent)
    return f"deleted the folder of {name}"
