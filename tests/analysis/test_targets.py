"""Which TensorFlow and which back end a file is checked for, and what `check` says of that."""

import json

import pytest

from flake8_keras_leaks.analysis.target import environments
from tests.support import CLEARS, installed, notebook

OPEN = "[project]\ndependencies = ['tensorflow>=2.10']"
LOCK = '[[package]]\nname = "tensorflow"\nversion = "2.17.1"\n'
POETRY = "[tool.poetry.dependencies]\ntensorflow = "
PIPFILE_LOCK = json.dumps({"default": {"tensorflow": {"version": "==2.12.0"}}})
CONDA_FILE = "https://example.org/linux-64/tensorflow-2.18.0-cpu_py312h69ecde4_1.conda"
SCRIPT = '# /// script \n# dependencies = [\n#   "{}",\n# ]\n# ///\n'
EXTRA = "[project.optional-dependencies]\nlegacy = ['tensorflow==2.13.1']"
ON_JAX = 'import os\nos.environ["KERAS_BACKEND"] = "jax"\n'


@pytest.fixture(autouse=True)
def nothing_installed(monkeypatch):
    monkeypatch.setattr(environments, "active", list)


def said(project, files, *arguments):
    """Such as "TensorFlow 2.15, from requirements.txt", or "unknown"."""
    project.write({"train.py": CLEARS, **files})
    lines = project.check(*arguments).stderr.splitlines()
    known = [line[len("Checked for ") : -1] for line in lines if line.startswith("Checked for")]
    return "; ".join(known + ["unknown" for line in lines if "is unknown" in line])


@pytest.mark.parametrize(
    ("name", "text", "version"),
    [
        ("requirements.txt", "tensorflow==2.13.1  # pinned", "2.13"),
        ("requirements.txt", "TensorFlow_GPU~=2.10.0", "2.10"),
        ("requirements.txt", "tensorflow[and-cuda]>=2.4,<2.16", "2.15"),
        ("requirements.txt", "tensorflow==2.15.0.post1 \\\n  --hash=sha256:00", "2.15"),
        ("requirements.txt", "tensorflow==2.14.0+nv23.11", "2.14"),
        ("requirements.txt", "tensorflow==2.16.0rc0", "2.16"),
        ("requirements.txt", "tensorflow>=2.22", "2.22"),
        ("requirements.txt", "tensorflow==2.30.1", "2.30"),
        ("requirements.txt", "tensorflow\nkeras==2.15.0", "2.15"),
        ("requirements.txt", "keras<3", "2.15"),
        ("requirements.txt", "tf_keras~=2.18.0", "2.18"),
        ("requirements.txt", "tensorflow==2.19.0\nkeras==2.15.0", "2.19"),
        ("requirements.txt", "tensorflow-macos==2.13; os_name=='a'\ntensorflow==2.14", "2.14"),
        ("requirements.txt", "tensorflow>=2.4", None),
        ("requirements.txt", "tensorflow<2.11; os_name=='nt'\ntensorflow; os_name!='nt'", None),
        ("requirements.txt", "keras==3.9.0", None),
        ("requirements.txt", "tensorflow-hub==0.15.0\n# tensorflow==2.1", None),
        ("requirements.txt", "tensorflow==two", None),
        ("requirements-dev.txt", "tensorflow==2.12", "2.12"),
        ("requirements/base.txt", "tensorflow==2.12", "2.12"),
        ("pyproject.toml", "[project]\ndependencies = ['tensorflow<2.15']", "2.14"),
        ("pyproject.toml", f"{POETRY}'~2.12'", "2.12"),
        ("pyproject.toml", f"{POETRY}'^2.10, <2.16'", "2.15"),
        ("pyproject.toml", f"{POETRY}'2.11.* || 2.13.1'", "2.13"),
        ("pyproject.toml", f"{POETRY}'^2.12'", None),
        ("pyproject.toml", "[tool.poetry.group.a.dependencies]\ntensorflow={version='2.9'}", "2.9"),
        ("pyproject.toml", "[project]\ndependencies = ['tensorflow", None),
        ("uv.lock", LOCK, "2.17"),
        ("poetry.lock", LOCK.replace("\n", "\r\n"), "2.17"),
        ("Pipfile", "[packages]\ntensorflow = '==2.12.0'\nkeras = '*'", "2.12"),
        ("Pipfile.lock", PIPFILE_LOCK, "2.12"),
        ("Pipfile.lock", "[", None),
        ("setup.py", "NEEDS = ['tensorflow~=2.14.0']\nsetup(install_requires=NEEDS)", "2.14"),
        ("setup.cfg", "[options]\ninstall_requires =\n  numpy\n  tensorflow<2.13", "2.12"),
        ("environment.yml", "dependencies:\n  - conda-forge::tensorflow=2.10=gpu_0", "2.10"),
        ("environment.yaml", "dependencies:\n- pip:\n  - tensorflow==2.18.0  # new", "2.18"),
        ("Dockerfile", "FROM tensorflow/tensorflow:2.15.0-gpu-jupyter AS base", "2.15"),
        ("Dockerfile", "ARG TF=2.13.0\nFROM tensorflow/tensorflow:${TF}-gpu", "2.13"),
        ("Dockerfile", "FROM python\nRUN pip install -U \\\n 'tensorflow==2.19.*' && ls", "2.19"),
        ("Dockerfile", "FROM tensorflow/tensorflow:latest", None),
        ("docker/Dockerfile", "FROM tensorflow/tensorflow:2.15.0", "2.15"),
        ("docker/gpu/Dockerfile", "FROM tensorflow/tensorflow:2.15.0", "2.15"),
        (".devcontainer/Dockerfile", "FROM tensorflow/tensorflow:2.15.0", "2.15"),
        ("deploy/Dockerfile", "FROM tensorflow/tensorflow:2.15.0", "2.15"),
        ("pylock.gpu.toml", LOCK.replace("package", "packages"), "2.17"),
        ("pixi.toml", "[dependencies]\ntensorflow = '2.19.*'", "2.19"),
        ("pixi.toml", "[pypi-dependencies]\ntensorflow = {version = '>=2.16,<2.19'}", "2.18"),
        ("pixi.toml", "[target.linux-64.dependencies]\ntensorflow-gpu = '==2.17.0'", "2.17"),
        ("pyproject.toml", "[tool.pixi.dependencies]\ntensorflow = '2.19.*'", "2.19"),
        ("pixi.lock", f"packages:\n- conda: {CONDA_FILE}", "2.18"),
        ("pixi.lock", "- pypi: https://example.org/tensorflow-2.16.2-cp311-any.whl", "2.16"),
        ("conda-lock.yml", f"package:\n- name: tensorflow\n  url: {CONDA_FILE}", "2.18"),
        ("spec-file.txt", f"@EXPLICIT\n{CONDA_FILE}#00", "2.18"),
        ("requirements.txt", "# platform: win-64\ntensorflow=2.10.0=mkl_py39_0", "2.10"),
        ("package-list.txt", "tensorflow-base=2.10.0=mkl_py39_0", "2.10"),
        ("lab_gpu.yaml", "name: lab\ndependencies:\n  - tensorflow=2.12.0=gpu_0", "2.12"),
        ("steps.yaml", "steps:\n  - tensorflow==2.12.0", None),
        ("requirements.txt", "tensorflow-text==2.19.0", "2.19"),
        ("train.py", f"{SCRIPT.format('tensorflow==2.19.0')}{CLEARS}", "2.19"),
        ("pyproject.toml", f"{OPEN}\n{EXTRA}", None),
        ("pyproject.toml", f"{OPEN}\n{EXTRA.replace('tensorflow', 'keras')}", None),
        ("pyproject.toml", EXTRA, "2.13"),
        ("pyproject.toml", f"{EXTRA}\nnew = ['tensorflow==2.19.0']", "2.19"),
        ("pixi.toml", "dependencies.tensorflow='*'\nfeature.a.dependencies.tensorflow='2.9'", None),
        ("setup.py", "setup(a=['tensorflow'], extras_require={'a': ['tensorflow==2.9']})", None),
        ("Dockerfile", "FROM example/tensorflow:23.10-tf2-py3", None),
    ],
)
def test_each_kind_of_file(project, name, text, version):
    expected = f"TensorFlow {version}, from {name}" if version else "unknown"
    assert said(project, {name: text}) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
def test_requirements_as_tools_write_them(project, encoding):
    files = {"requirements.txt": "tensorflow==2.9\r\n# é\r\n".encode(encoding)}
    assert said(project, files) == "TensorFlow 2.9, from requirements.txt"


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"pyproject.toml": OPEN, "uv.lock": LOCK}, "2.17, from uv.lock"),
        ({"pyproject.toml": OPEN, "setup.py": "'tensorflow<2.19'"}, "2.18, from setup.py"),
        (
            {"requirements.txt": "-r requirements.txt\n-c a/b.txt", "a/b.txt": "tensorflow==1.15"},
            "1.15, from a/b.txt",
        ),
        (
            {
                "requirements.txt": "tensorflow==2.19",
                "Dockerfile": "FROM tensorflow/tensorflow:2.9",
            },
            "2.19, from requirements.txt",
        ),
        ({"pyproject.toml": OPEN, **installed("2.19.1")}, "2.19, as installed in .venv"),
        (
            installed("2.10.1", "tensorflow_gpu", "venv/Lib/site-packages"),
            "2.10, as installed in venv",
        ),
        ({"uv.lock": LOCK, **installed("2.19.1")}, "2.17, from uv.lock"),
        ({"setup.py": "'tensorflow<2.16'", **installed("2.19.1")}, "2.15, from setup.py"),
        ({"setup.py": "'tensorflow<2.16'", **installed("2.12.0")}, "2.12, as installed in .venv"),
        (
            {"pyproject.toml": "[tool.keras-leaks]\ntensorflow = '2.13'", "uv.lock": LOCK},
            "2.13, from pyproject.toml",
        ),
    ],
)
def test_what_several_places_say(project, files, expected):
    assert said(project, files) == f"TensorFlow {expected}"


def test_a_folder_has_its_own_version_or_that_of_the_repository(project):
    files = {
        ".git/HEAD": "",
        "requirements.txt": "tensorflow==2.22.0",
        "old/requirements.txt": "tensorflow==2.15.0",
        "old/train.py": CLEARS,
        "plots/requirements.txt": "matplotlib",
        "plots/train.py": CLEARS,
    }
    assert said(project, files, "old", "plots") == (
        "TensorFlow 2.15, from old/requirements.txt; TensorFlow 2.22, from requirements.txt"
    )
    assert project.found() == ["old/train.py:4:5: KLK108"]


@pytest.mark.parametrize(
    ("command", "version"),
    [
        ("!pip install -q tensorflow==2.15.0 numpy", "2.15"),
        ('%pip install "tensorflow < 2.14"', "2.13"),
        ("!{sys.executable} -m pip install tensorflow-cpu==2.12", "2.12"),
        ("%conda install -y tensorflow=2.11", "2.11"),
        ("# !pip install tensorflow==2.15.0", None),
    ],
)
def test_what_a_notebook_installs_comes_first(project, command, version):
    files = {"a.ipynb": notebook(command, CLEARS), "uv.lock": LOCK}
    expected = f"{version}, from a.ipynb" if version else "2.17, from uv.lock"
    assert said(project, files, "a.ipynb") == f"TensorFlow {expected}"


def test_an_exported_notebook_installs_too(project):
    source = f"get_ipython().system('pip install tensorflow==2.15')\n{CLEARS}"
    assert said(project, {"train.py": source}) == "TensorFlow 2.15, from train.py"


def test_a_project_without_keras_is_told_no_version(project):
    assert said(project, {"train.py": "import os\n"}) == ""


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"train.py": ON_JAX + CLEARS}, "Keras on JAX, from train.py"),
        (
            {"train.py": f"os.environ.setdefault('KERAS_BACKEND', 'torch')\n{CLEARS}"},
            "Keras on PyTorch, from train.py",
        ),
        ({"train.py": f"import boot\n{CLEARS}", "boot.py": ON_JAX}, "Keras on JAX, from boot.py"),
        ({"scripts/main.py": f"{ON_JAX}import train"}, "Keras on JAX, from scripts/main.py"),
        ({"another_program.py": ON_JAX}, "unknown"),
        ({"train.py": f'# os.environ["KERAS_BACKEND"] = "jax"\n{CLEARS}'}, "unknown"),
        ({"train.py": f'if os.environ["KERAS_BACKEND"] == "jax": pass\n{CLEARS}'}, "unknown"),
        ({"train.py": f'"""Run it with KERAS_BACKEND=jax."""\n{CLEARS}'}, "unknown"),
        (
            {"train.py": f"get_ipython().run_line_magic('env', 'KERAS_BACKEND=jax')\n{CLEARS}"},
            "Keras on JAX, from train.py",
        ),
        ({"train.py": f'os.environ.get("KERAS_BACKEND", "jax")\n{CLEARS}'}, "unknown"),
        ({"train.py": ON_JAX + ON_JAX.replace("jax", "tensorflow") + CLEARS}, "unknown"),
        ({"train.py": f"{ON_JAX}from tensorflow {CLEARS}"}, "Keras on JAX, from train.py"),
        ({"train.py": ON_JAX + CLEARS.replace("import", "import tf_keras as")}, "unknown"),
        ({"train.py": f"import keras\n{ON_JAX}{CLEARS}"}, "unknown"),
        ({"train.py": f"import tensorflow\n{ON_JAX}{CLEARS}"}, "unknown"),
        ({"train.py": f"import nets\n{ON_JAX}{CLEARS}", "nets.py": "import keras"}, "unknown"),
        ({"train.py": f"{CLEARS}import boot", "boot.py": ON_JAX}, "unknown"),
        ({"main.py": f"import train\n{ON_JAX}"}, "unknown"),
        ({"train.py": f"def f(): import keras\n{ON_JAX}{CLEARS}"}, "Keras on JAX, from train.py"),
        ({"train.py": f"{CLEARS}keras.config.set_backend('jax')"}, "Keras on JAX, from train.py"),
        (
            {"train.py": ON_JAX + CLEARS, "requirements.txt": "tensorflow==2.15"},
            "TensorFlow 2.15, from requirements.txt",
        ),
        (
            {"train.py": ON_JAX + CLEARS, "requirements.txt": "tensorflow==2.15\nkeras==3.0.0"},
            "Keras on JAX, from train.py",
        ),
        ({"Dockerfile": "FROM a\nENV A=1 KERAS_BACKEND='jax'"}, "Keras on JAX, from Dockerfile"),
        ({"Dockerfile": "FROM a\nENV KERAS_BACKEND torch"}, "Keras on PyTorch, from Dockerfile"),
        ({"Dockerfile": "FROM a\nRUN KERAS_BACKEND=jax pytest"}, "unknown"),
        (
            {"env.yml": "dependencies: []\nvariables:\n  KERAS_BACKEND: jax"},
            "Keras on JAX, from env.yml",
        ),
        ({"requirements.txt": "keras\ntorch\nkeras-hub"}, "unknown"),
        ({"requirements.txt": "keras\njax", "train.py": f"from tensorflow {CLEARS}"}, "unknown"),
        ({"requirements.txt": "keras\njax[cpu]"}, "Keras on JAX, from requirements.txt"),
        ({"requirements.txt": "keras>=3\ntorch"}, "Keras on PyTorch, from requirements.txt"),
        ({"requirements.txt": "keras\ntorch\ntensorflow"}, "unknown"),
        ({"requirements.txt": "torch"}, "unknown"),
        ({"requirements.txt": "keras==2.15\ntorch"}, "TensorFlow 2.15, from requirements.txt"),
        (
            {"pyproject.toml": "[tool.keras-leaks]\nbackend='torch'", "train.py": ON_JAX + CLEARS},
            "Keras on PyTorch, from pyproject.toml",
        ),
    ],
)
def test_the_back_end(project, files, expected):
    assert said(project, files, "train.py") == expected


def test_a_notebook_can_set_the_back_end_with_a_magic(project):
    files = {"a.ipynb": notebook("%env KERAS_BACKEND=jax", CLEARS)}
    assert said(project, files, "a.ipynb") == "Keras on JAX, from a.ipynb"


def test_a_magic_below_the_import_is_too_late(project):
    files = {"a.ipynb": notebook("!ls\n!ls", "import keras", "%env KERAS_BACKEND=jax", CLEARS)}
    assert said(project, files, "a.ipynb") == "unknown"


def test_another_programs_dockerfile_does_not_count(project):
    files = {"api/Dockerfile": "FROM tensorflow/tensorflow:2.15.0", "api/app/main.py": ""}
    assert said(project, files, "train.py") == "unknown"


def test_a_setting_that_a_pin_rules_out_is_pointed_out(project):
    project.configure("tensorflow = '2.22'")
    project.write({"train.py": CLEARS, "requirements.txt": "tensorflow>=2.16"})
    assert project.check("--quiet").stderr == ""
    project.write({"requirements.txt": "tensorflow==2.19.1"})
    assert project.check("--quiet").stderr == (
        "Warning: pyproject.toml says TensorFlow 2.22, which requirements.txt rules out.\n"
    )


def test_the_back_end_on_the_command_line_wins(project):
    files = {"train.py": ON_JAX + CLEARS}
    assert said(project, files, "--backend=torch") == "Keras on PyTorch, from the command line"
    assert (project.codes(), project.codes("--backend=torch")) == (["KLK108"], [])
