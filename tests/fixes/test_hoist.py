import re
from textwrap import dedent, indent

import pytest

from tests.fixes.support import assert_fix, fixed

SAFE = {
    "a named function": """
        import tensorflow as tf
        def norm(x):
            return tf.sqrt(tf.reduce_sum(x * x))
        compiled = tf.function(norm, jit_compile=True)  #+
        for batch in tf.ones((100, 3)):
            compiled = tf.function(norm, jit_compile=True)  #-
            print(compiled(batch))
    """,
    "a definition, with its comments and the text of its strings": '''
        import tensorflow as tf
        def main():
            # Doubles.  #+
            @tf.function  #+
            def twice(x):  #+
                """Twice  #+
                    as much."""  #+
                return x * 2  #+
            #+
            # Every batch.
            for batch in tf.ones((100, 3)):
                # Doubles.  #-
                @tf.function  #-
                def twice(x):  #-
                    """Twice  #-
                    as much."""  #-
                    return x * 2  #-
                print(twice(batch))
    ''',
    "out of two loops": """
        import tensorflow as tf
        twice = tf.function(lambda x: x * 2)  #+
        for epoch in range(100):
            for batch in tf.ones((100, 3)):
                twice = tf.function(lambda x: x * 2)  #-
                print(twice(batch))
    """,
}
UNSAFE = {
    "a load, since the file may change": """
        import keras
        model = keras.models.load_model(  #+
            "model.keras",  # The best one.  #+
        )  #+
        for batch in batches:
            model = keras.models.load_model(  #-
                "model.keras",  # The best one.  #-
            )  #-
            print(model.predict(batch))
    """,
    "a function that reads a constant": """
        import numpy as np, tensorflow as tf
        RATE = 0.5
        scale = tf.function(lambda x: x * RATE)  #+
        for step in range(100):
            scale = tf.function(lambda x: x * RATE)  #-
            print(scale(np.random.rand(8, 2)))
    """,
    "a load whose model goes to a helper that only runs it": """
        import keras, os
        def score(net, rows): return net.predict(rows)
        model = keras.models.load_model(PATH, compile=False)  #+
        for name in os.listdir("rows"):
            model = keras.models.load_model(PATH, compile=False)  #-
            print(score(model, name))
    """.replace("PATH", "'m.keras'"),
}


@pytest.mark.parametrize("patch", SAFE.values(), ids=SAFE)
def test_safe(tmp_path, patch):
    assert_fix(patch, tmp_path, safe=True)


@pytest.mark.parametrize("patch", UNSAFE.values(), ids=UNSAFE)
def test_unsafe(tmp_path, patch):
    assert_fix(patch, tmp_path)


LOAD = "it = keras.models.load_model(path)\n"
WRAP = "it = tf.function(lambda x: x * rate)\n"
BY_CONFIG = "it = tf.function(lambda x: x * config['rate'])\n"
STAYS = {
    "the path changes": f"path = f'{{step}}.keras'\n{LOAD}it.predict(x)",
    "the path is looked up": "it = keras.models.load_model(latest(path))\nit.predict(x)",
    "the model is trained": f"{LOAD}it.fit(x, y)",
    "the model is trained by a helper": f"{LOAD}train(it)",
    "the model's weights are set": f"{LOAD}it.layers[0].set_weights(w)\nit.predict(x)",
    "the file is written": f"other.save(path)\n{LOAD}it.predict(x)",
    "the file is replaced": f"download(url, path)\n{LOAD}it.predict(x)",
    "a callback may write the file": f"other.fit(x, y, callbacks=[saver])\n{LOAD}it.predict(x)",
    "the folder changes": f"os.chdir(folders[step])\n{LOAD}it.predict(x)",
    "it waits for another program": f"time.sleep(60)\n{LOAD}it.predict(x)",
    "a command runs": f"os.system('make')\n{LOAD}it.predict(x)",
    "it is given the step": "it = tf.function(lambda x, n: x * n)\nit(x, step)",
    "it is given a new shape": "it = tf.function(lambda x: x * 2)\nit(tf.ones(100)[:step])",
    "the model is deleted": f"{LOAD}it.predict(x)\ndel it",
    "only some passes load": f"if step > 5:\n    {LOAD}    it.predict(x)",
    "a guard comes first": f"if not ready():\n    continue\n{LOAD}it.predict(x)",
    "a failure is caught": f"try:\n    {LOAD}    it.predict(x)\nexcept OSError:\n    pass",
    "a device is chosen": f"with tf.device(gpu):\n    {LOAD}    it.predict(x)",
    "it closes over the loop's variable": "it = tf.function(lambda x: x * step)\nit(x)",
    "it closes over a changing value": f"{WRAP}it(x)\nrate *= 0.9",
    "it does so through a helper": "it = tf.function(scaled)\nit(x)\nrate *= 0.9",
    "a default takes the loop's variable": "it = tf.function(lambda x, n=step: x * n)\nit(x)",
    "a list that it reads grows": f"{WRAP}it(x)\nrate.append(1)",
    "layers are unfrozen": f"{WRAP}it(x)\nlayer.trainable = True",
    "the name is read first": f"print(it)\n{WRAP}it(x)",
    "a helper changes the weights": f"{LOAD}prune(it)\nit.predict(x)",
    "it is called in training mode": f"{LOAD}it(x, training=True)",
    "a helper saves over the file": f"refresh()\n{LOAD}it.predict(x)",
    "unknown code runs": f"{LOAD}it.predict(company.next_batch())",
    "a helper changes what it reads": f"{BY_CONFIG}it(x)\ndecay()",
    "a helper changes it by another name": f"{BY_CONFIG}it(x)\nhalve(config)",
    "a helper rebinds what it reads": "it = tf.function(lambda x: x * warmth)\nit(x)\nanneal()",
    "tracing draws a number": "it = tf.function(lambda x: x + np.random.rand())\nit(x)",
    "a helper that it calls does": "it = tf.function(lambda x: x + jitter())\nit(x)",
    "an object that it calls may": "it = tf.function(lambda x: x + rng.normal())\nit(x)",
    "it has a random op": "it = tf.function(lambda x: x + tf.random.normal([]))\nit(x)",
    "tracing prints": "it = tf.function(lambda x: print(x))\nit(x)",
    "the argument is unknown": "it = tf.function(lambda x: x * 2)\nit(batches[step])",
    "the rows differ in length": "it = tf.function(lambda x: x * 2)\nfor row in ragged: it(row)",
    "a seed is set": f"np.random.seed(step)\n{LOAD}it.predict(x)",
    "the policy changes": f"keras.mixed_precision.set_global_policy(names[step])\n{LOAD}it(x)",
    "a hook runs": f"{LOAD}it.predict(x)\nfor hook in hooks: hook()",
    "a generator replaces the file": f"for _ in rounds:\n    {LOAD}    it.predict(x)",
    "it reads an array": "it = tf.function(lambda a: a * x)\nit(x)\nnp.add(x, 1, out=x)",
    "it reads a setting": "it = tf.function(lambda a: tf.cast(a, keras.backend.floatx()))\nit(x)",
    "it has a list as a default": "it = tf.function(lambda a, k=[]: a * len(k))\nit(x)",
    "its argument is its last result": "it = tf.function(lambda a: tf.tile(a, [2, 1]))\nx = it(x)",
    "its argument is a list that grows": "it = tf.function(tf.add_n)\nit(ragged)\nragged.append(x)",
    "its argument is masked": "it = tf.function(lambda a: a * 2)\nit(x[x > step])",
    "it shares its line": "a = step; it = tf.function(lambda x: x)\nit(x)",
}


def in_a_loop(body):
    return dedent("""
        import company, keras, os, time, numpy as np, tensorflow as tf
        path = "model.keras"
        rate = 0.5
        warmth = 1.0
        config = {"rate": 1.0}
        rng = np.random.default_rng()
        x = np.ones((4, 2))
        ragged = [np.ones(n) for n in range(50)]
        def prune(net):
            for weight in net.weights: weight.assign(weight * 0.9)
        def refresh(): os.replace("next.keras", path)
        def refreshing():
            while True: yield refresh()
        rounds = refreshing()
        def decay(): config["rate"] /= 2
        def halve(options): options["rate"] /= 2
        def jitter(): return np.random.rand()
        def anneal():
            global warmth
            warmth /= 2
        def train(model): model.fit(x, y)
        def scaled(x): return x * rate
        for step in range(100):
    """) + indent(f"{body}\n", "    ")


@pytest.mark.parametrize("body", [f"{LOAD}it.predict(x)", f"{WRAP}it(x)", f"{BY_CONFIG}it(x)"])
def test_the_loop_below_is_no_obstacle_by_itself(tmp_path, body):
    assert "\nit = " in fixed(in_a_loop(body), tmp_path)


@pytest.mark.parametrize("body", STAYS.values(), ids=STAYS)
def test_stays_in_the_loop(tmp_path, body):
    source = in_a_loop(body)
    lines = fixed(source, tmp_path).splitlines(keepends=True)
    without_freeing = (line for line in lines if not re.search("clear_session|release", line))
    assert "".join(without_freeing) == source
