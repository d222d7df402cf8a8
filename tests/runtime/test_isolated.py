"""`isolated` with real processes. test_on_tensorflow.py shows that it cures XLA's leak."""

import multiprocessing
import os
import random
import signal
import subprocess
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from textwrap import dedent

import nbclient
import nbformat
import numpy as np
import optuna
import psutil
import pytest

from flake8_keras_leaks.runtime import isolated
from tools.proof.lab import Job

SLEEPER = """
import os, time
from flake8_keras_leaks.runtime import isolated

@isolated
def sleep():
    print(os.getpid(), flush=True)
    time.sleep(600)

sleep()
"""


@isolated
def process_id():
    """Documented."""
    return os.getpid()


def test_each_call_has_its_own_process_which_is_gone_afterwards():
    ids = [process_id(), process_id()]
    assert len({os.getpid(), *ids}) == 3
    assert not any(map(psutil.pid_exists, ids))
    assert (process_id.__name__, process_id.__doc__) == ("process_id", "Documented.")


def test_a_closure_a_method_and_a_nested_call():
    offset = [10]

    class Adder:
        @isolated
        def add(self, number, *, times):
            offset.append(0)
            return (number + offset[0]) * times, isolated(os.getppid)() == os.getpid()

    with pytest.warns(RuntimeWarning, match="added to `offset`"):
        assert Adder().add(1, times=2) == (22, True)
    assert offset == [10]


def test_results_that_stay_behind_in_the_worker_are_named(tmp_path):
    main = """
        import log
        from flake8_keras_leaks.runtime import isolated
        scores, widths = [], [1, 2]

        def note(score):
            scores.append(score)

        @isolated
        def train(settings, *, best):
            note(settings.pop("width") + widths[0])
            best["score"] = log.rows["first"] = 1
            return "done"

        print(train({"width": 1}, best={}), isolated(lambda: sorted(widths))())
    """
    run = run_project(tmp_path, log="rows = {}", main=main)
    assert run.stdout == "done [1, 2]\n"
    assert run.stderr.count("RuntimeWarning") == 1 and "main.py:15:" in run.stderr
    assert "added to `best`, `log.rows`, `scores`" in run.stderr


def test_an_exception_comes_back_with_its_traceback():
    @isolated
    def divide_in_worker():
        return 1 / 0

    with pytest.raises(ZeroDivisionError) as raised:
        divide_in_worker()
    assert "in divide_in_worker\n    return 1 / 0" in str(raised.value.__cause__)


def test_an_exception_that_cannot_be_copied_still_tells_what_and_where():
    class Diverged(Exception):
        def __init__(self, epoch, loss):
            super().__init__(f"{loss} in epoch {epoch}")

    @isolated
    def train():
        raise Diverged(3, "nan")

    with pytest.raises(RuntimeError, match="Diverged: nan in epoch 3") as raised:
        train()
    assert "in train\n" in "".join(traceback.format_exception(raised.value))


def test_what_cannot_be_copied_is_named():
    with pytest.raises(TypeError, match=r"cannot pickle '_thread\.lock'"):
        isolated(print)(threading.Lock())
    with pytest.raises(TypeError, match=r"cannot pickle '_thread\.lock'"):
        isolated(lambda: threading.Lock())()


def test_a_trial_whose_parameters_would_be_lost_is_refused():
    objective = isolated(lambda trial: trial.suggest_float("rate", 0, 1))
    with pytest.raises(TypeError, match="pass the values"):
        optuna.create_study().optimize(objective, n_trials=1)


@pytest.mark.posix
def test_a_killed_worker_is_an_error_and_the_next_call_works():
    with pytest.raises(BrokenProcessPool, match=r"(?s)memory.*SIGKILL"):
        isolated(lambda: os.kill(os.getpid(), signal.SIGKILL))()
    assert isolated(abs)(-1) == 1


@pytest.mark.parametrize("stop", ["kill", pytest.param("interrupt", marks=pytest.mark.posix)])
def test_no_process_outlives_the_caller(stop):
    with subprocess.Popen([sys.executable, "-c", SLEEPER], stdout=subprocess.PIPE) as caller:
        worker = psutil.Process(int(caller.stdout.readline()))
        caller.kill() if stop == "kill" else caller.send_signal(signal.SIGINT)
        try:
            caller.communicate(timeout=60)  # Each process that it started holds the pipe open.
        except subprocess.TimeoutExpired:
            worker.kill()
            raise


def test_a_script_needs_no_main_guard_and_prints_in_order(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from flake8_keras_leaks.runtime import isolated\n"
        "print('before')\nisolated(lambda: print('inside'))()\nprint('after')\n"
    )
    run = subprocess.run([sys.executable, script], capture_output=True, text=True, check=True)
    assert (run.stdout.split(), run.stderr) == (["before", "inside", "after"], "")


def run_project(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.py").write_text(dedent(text))
    return subprocess.run([sys.executable, "main.py"], cwd=folder, capture_output=True, text=True)


def test_the_projects_modules_are_as_the_caller_has_set_them(tmp_path):
    config = """
        import threading
        RATE, MISSING, connection = 1, object(), None
        shared = {"lock": threading.Lock(), "depth": 1}
        class Options:
            width = 1
        def is_missing(value=MISSING):
            return value is MISSING
    """
    main = """
        import config, helpers, unused
        from flake8_keras_leaks.runtime import isolated

        @isolated
        def train():
            import helpers
            late = helpers.RATE, helpers.added
            nested = config.shared["depth"], config.Options.width
            return config.RATE, *nested, config.is_missing(), late

        config.RATE, config.shared["depth"], config.Options.width = 2, 3, 4
        helpers.RATE, helpers.added = 5, 6
        print(train())
        config.connection = config.threading.Lock()
        train()
    """
    helpers, unused = "from config import RATE", "print('imported')"
    run = run_project(tmp_path, config=config, helpers=helpers, unused=unused, main=main)
    assert run.stdout.splitlines() == ["imported", "(2, 3, 4, True, (5, 6))"]
    assert "TypeError: config.connection cannot be copied" in run.stderr


def test_random_sequences_go_on_as_in_one_process(tmp_path):
    helpers = "import numpy as np\nnp.random.seed(1)\nrng = np.random.default_rng(2)"
    main = """
        import random, numpy as np, helpers
        from random import randrange
        from flake8_keras_leaks.runtime import isolated

        random.seed(0)
        own = np.random.RandomState(3)

        @{}
        def draw():
            import helpers
            shared = random.random(), randrange(99), np.random.rand()
            return shared, helpers.rng.random(), own.rand()

        print(draw(), draw(), random.random(), np.random.rand(), helpers.rng.random(), own.rand())
    """
    plain, apart = (
        run_project(tmp_path, helpers=helpers, main=main.format(decorator)).stdout
        for decorator in ("(lambda function: function)", "isolated")
    )
    assert plain and apart == plain


def test_calls_that_overlap_do_not_draw_the_same_numbers():
    draw = isolated(lambda _: random.random())
    rng = np.random.default_rng()
    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(draw, range(2)))) == 2
        with pytest.raises(RuntimeError, match="a generator of its own"):
            list(pool.map(isolated(lambda _: rng.random()), range(2)))


def test_in_a_worker_of_a_pool():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(process_id) not in (os.getpid(), pool.apply(os.getpid))


def test_in_a_notebook(tmp_path):
    cells = [
        "from flake8_keras_leaks.runtime import isolated\nrate = 3",
        "def helper(n):\n    return n * rate\n\n@isolated\ndef train(n):\n    return helper(n)",
        "[train(n) for n in (1, 2)]",
        "try:\n    train(None)\nexcept TypeError as error:\n    print(error.__cause__)",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbclient.execute(notebook, cwd=tmp_path, timeout=120)
    assert notebook.cells[2].outputs[-1].data["text/plain"] == "[3, 6]"
    assert "in helper\n    return n * rate" in notebook.cells[3].outputs[-1].text


@pytest.mark.cure
def test_an_error_of_tensorflow_comes_back_after_the_caller_has_run_tensorflow_too(lab):
    source = """
import tensorflow as tf
from tensorflow import keras
from flake8_keras_leaks.runtime import isolated

rows = tf.ones((2, 3))
@tf.function
def doubled(value):
    return 2 * value if tf.reduce_sum(value) > 0 else value  # AutoGraph needs this line's text.

@isolated
def multiply():
    return tf.matmul(keras.layers.ReLU()(doubled(rows)), rows)
try:
    multiply()
except tf.errors.InvalidArgumentError as error:
    assert "in multiply" in str(error.__cause__)
else:
    raise AssertionError("it did not raise")
"""
    lab.submit(Job(source, repeated=None)).result()


@pytest.mark.cure
def test_keras_has_the_callers_seeds_and_policy_and_a_history_comes_back(lab):
    source = """
import numpy as np
import tensorflow as tf
from tensorflow import keras
from flake8_keras_leaks.runtime import isolated

x = np.ones((4, 3), "float32")

class Twice(keras.layers.Layer):
    def call(self, inputs):
        return 2 * inputs

def train():
    model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1), Twice()])
    model.compile("sgd", "mse")
    return model.fit(x + tf.random.normal([3]), x[:, :1], verbose=0)

def results(function):
    keras.utils.set_random_seed(0)
    first, second = function(), train()
    assert isinstance(first, keras.callbacks.History)
    return first.history, second.history, first.epoch, first.model(x).numpy().tolist()

keras.mixed_precision.set_global_policy("float64")
assert results(isolated(train)) == results(train)
"""
    lab.submit(Job(source, repeated=None)).result()


def test_a_sequence_that_cannot_go_on_is_named(lab):
    source = """
import tensorflow as tf
from flake8_keras_leaks.runtime import isolated

@tf.function
def noise():
    return tf.random.normal([])

@isolated
def draw():
    errors = []
    for each in (noise, lambda: tf.random.shuffle([1, 2], seed=42)):
        try:
            each(), each()
        except RuntimeError as error:
            errors.append(str(error))
    return errors

tf.random.set_seed(0)
assert draw() == []
traced, eager = draw()
assert "tf.function noise()" in traced and "random_shuffle(seed=42)" in eager
"""
    lab.submit(Job(source, repeated=None)).result()
