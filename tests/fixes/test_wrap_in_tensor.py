import json
import subprocess
import sys

import pytest

from tests.fixes.support import assert_fix, assert_no_fix, codes, fixed

PROGRAM = """\
import numpy as np
import tensorflow as tf

x = {x}
total = tf.Variable(0.0)

@tf.function
def compute(x, n):
    {body}

results = []
for step in range(1, 21):
    results.append(np.sum(compute(x, {argument})))
"""
FLOATS = "tf.ones((2, 3))"
# The function's body, its other argument, the changing argument, and the dtype that works.
CASES = [
    ("return x * n", FLOATS, "step", "float32"),
    ("return n / (x + 1)", FLOATS, "step", "float32"),
    ("return x * n", FLOATS, "0.5 ** step", "float32"),
    ("return x * tf.cast(n, tf.float32)", FLOATS, "step", None),
    ("return tf.multiply(x, n)", FLOATS, "step", "float32"),
    ("return tf.gather(x, n)", "tf.ones(30)", "step", None),
    ("return total.assign_add(n)", FLOATS, "step / 10", "float32"),
    ("return x * n", "np.ones(3)", "step / 10", "float64"),
    ("return x * n", "tf.ones(3, tf.float64)", "step / 10", "float64"),
    ("return x * n", "tf.ones(3, tf.float16)", "step", "float16"),
    ("return x * n", "np.ones(3).astype('float32')", "step / 10", "float32"),
    ("return tf.reduce_sum(x) + n", "tf.constant([1, 2])", "step", "int32"),
    ("return x + n", "tf.zeros(3, dtype=tf.int64)", "step", "int64"),
    ("return tf.cast(n, tf.float64)", FLOATS, "1_700_000_000_000 + step", None),
]
COMPARE = """
import json, sys
import numpy as np

for before, after in json.load(sys.stdin):
    exec(before, old := {})
    exec(after, new := {})
    np.testing.assert_array_equal(new["results"], old["results"], err_msg=after)
    print(*(each["compute"].experimental_get_tracing_count() for each in (old, new)))
"""


@pytest.mark.parametrize(("body", "x", "argument", "dtype"), CASES)
def test_the_dtype_follows_the_functions_use_of_the_number(tmp_path, body, x, argument, dtype):
    after = fixed(PROGRAM.format(body=body, x=x, argument=argument), tmp_path)
    tensor = f"tf.constant({argument}, dtype=tf.{dtype})" if dtype else f"tf.constant({argument})"
    assert after == PROGRAM.format(body=body, x=x, argument=tensor)
    assert not codes(after, tmp_path)


def test_on_tensorflow_each_fix_gives_the_same_results_with_one_trace(tmp_path):
    programs = [PROGRAM.format(body=body, x=x, argument=value) for body, x, value, _ in CASES]
    pairs = json.dumps([(program, fixed(program, tmp_path)) for program in programs])
    pairs = pairs.replace("range(1, 21)", "range(1, 4)")  # Tracing is slow.
    result = subprocess.run(
        [sys.executable, "-c", COMPARE], input=pairs, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.splitlines() == ["3 1"] * len(CASES)


@pytest.mark.parametrize(
    ("body", "x", "argument"),
    [
        ("return [x] * n", FLOATS, "step"),
        ("return sum(x for _ in range(n))", FLOATS, "step"),
        ("return tf.reshape(x, (n, -1))", FLOATS, "step"),
        ("return TABLE[n]", FLOATS, "step"),
        ("return x * math.sqrt(n)", FLOATS, "step"),
        ("return tf.identity(x, name=f'step_{n}')", FLOATS, "step"),
        ("return tf.gather(x, n) * n", FLOATS, "step"),
        ("return x * n", "np.random.RandomState(0).rand(3)", "step / 2"),
        ("return x * n", "tf.ones(3, kind)", "step / 2"),
        ("return x * n", "load()", "step / 2"),
        ("return x * 0.9**n", FLOATS, "step"),
        ("return x / n", FLOATS, "step"),
        ("m = tf.cast(n, tf.float32); return x**m", FLOATS, "step"),
        ("return x * n", "np.load('x.npy')", "step"),
        ("return x if n > 2 else 0", FLOATS, "step"),
        ("return x * (n - 1_700_000_000)", FLOATS, "2**31 + step"),
        ("return x", FLOATS, "10**step"),
        ("return x", FLOATS, "f'step {step}'"),
    ],
)
def test_offers_no_fix_where_a_tensor_may_raise_or_round_otherwise(tmp_path, body, x, argument):
    assert_no_fix(PROGRAM.format(body=body, x=x, argument=argument), tmp_path)


def test_a_keyword_for_a_method_in_another_file(tmp_path):
    (tmp_path / "agent.py").write_text(
        "import tensorflow as tf\n"
        "class Agent:\n"
        "    @tf.function\n"
        "    def act(self, state, noise):\n"
        "        return state + noise\n"
    )
    patch = """
        import numpy
        from agent import Agent
        import tensorflow as tf  #+
        agent = Agent()
        state = numpy.ones(3, "float32")
        for step in range(1, 1000):
            agent.act(state, noise=1 / step)  #-
            agent.act(state, noise=tf.constant(1 / step, dtype=tf.float32))  #+
    """
    assert_fix(patch, tmp_path)
