"""Whatever the layout, a fixed file parses, keeps its comments and needs no second run."""

import ast
import re
from textwrap import indent

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fixes.support import codes, fixed

IMPORTS = [
    ("import tensorflow as tf", "tf.keras."),
    ("import tensorflow as tf\nimport keras", "keras."),
    ("import tensorflow as tf\nfrom tensorflow.keras import Sequential, layers, models", ""),
]
LEAKS = [
    "größe = {keras}Sequential([{keras}layers.Dense(step)])\nprint(größe)",
    "print('🙂', {keras}Sequential([\n  {keras}layers.Dense(1),\n]))",
    "model = {keras}models.load_model('a.keras')\nmodel.predict(x)",
    "model = {keras}models.load_model(f'{{step}}.keras')\nmodel.predict(x)",
    "twice = tf.function(lambda x: x * 2)\ntwice(x)",
    "@tf.function\ndef thrice(x):\n    return x * 3\nthrice(x)",
    "print('🙂', scale(x, (step)))",
    "scale(x, n=step /\n  10)",
]
AROUND = [
    "{}",
    "def main():\n{}",
    "class Search:\n    async def run(self):\n    {}",
    "if __name__ == '__main__':\n{}",
    "for epoch in range(50):\n{}",
]
BETWEEN = ["", "", "", "\n", "\f\n", "{indent}# note {number}\n", "# note {number}\n"]


@st.composite
def programs(draw):
    imports, keras = draw(st.sampled_from(IMPORTS))
    text = f"{imports}\n@tf.function\ndef scale(x, n):\n    return x * n\n"
    for around in draw(st.lists(st.sampled_from(AROUND), min_size=1, max_size=2)):
        leaks = draw(st.lists(st.sampled_from(LEAKS), min_size=1, max_size=3))
        body = "\n".join(leaks).format(keras=keras)
        loop = "for step in range(100):\n" + indent(body, "    ")
        depth = around.count("\n")
        text += around.replace("    {}", "{}").format(indent(loop, "    " * depth)) + "\n"
    lines = []
    for number, line in enumerate(text.splitlines()):
        between = draw(st.sampled_from(BETWEEN))
        lines.append(between.format(indent=re.match(" *", line)[0], number=number) + line)
    text = "\n".join(lines) + draw(st.sampled_from(["\n", "", "  # note 999"]))
    return text.replace("    ", draw(st.sampled_from(["    ", "  ", "\t"])))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(source=programs(), newline=st.sampled_from(["\n", "\r\n", "\r"]), unsafe=st.booleans())
def test_every_fix_parses_and_converges(tmp_path_factory, source, newline, unsafe):
    folder = tmp_path_factory.mktemp("program")
    result = fixed(source, folder, unsafe=unsafe)
    ast.parse(result)
    assert fixed(result, folder, unsafe=unsafe) == result
    assert sorted(re.findall(r"# note \d+", result)) == sorted(re.findall(r"# note \d+", source))
    assert result.endswith("\n") == source.endswith("\n")
    assert len(codes(result, folder)) <= len(codes(source, folder)) - unsafe * (result != source)
    saved = source.replace("\n", newline)
    assert fixed(saved, folder, unsafe=unsafe) == result.replace("\n", newline)
