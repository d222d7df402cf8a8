"""Runs three packages that build models, and shows that their findings and the advice are right.

pytest does not collect this file by itself, since the packages are large and pin their own
dependencies. docs/maintainers/knowledge.md has the command.
"""

import pytest

from flake8_keras_leaks.measure.child import meter
from flake8_keras_leaks.measure.judging import trend
from tests.rules.snippets import lint
from tests.runtime.support import PASSES
from tools.proof.lab import Job

# For each package: what comes before the loop, the line that makes a model, and its use.
PROGRAMS = {
    "transformers": (
        "import transformers\n"
        "config = transformers.BertConfig(\n"
        "    vocab_size=9, hidden_size=8, num_hidden_layers=1, num_attention_heads=1\n"
        ")\n"
        "tokens = np.ones((4, 8), 'int32')\n"
        "tiny = transformers.TFBertModel(config)\n"
        "tiny(tokens)\n"
        "tiny.save_pretrained('tiny')",
        "model = transformers.TFAutoModel.from_pretrained('tiny')",
        "model(tokens)",
    ),
    "mtcnn": (
        "from mtcnn import MTCNN\nimage = np.zeros((48, 48, 3), 'uint8')",
        "detector = MTCNN()",
        "detector.detect_faces(image)",
    ),
    "efficientnet": (
        "import efficientnet.tfkeras as efn",
        "model = efn.EfficientNetB0(weights=None)",
        "model.count_params()",
    ),
}
FORMS = {
    "leaky": "for _ in range(100):\n    {make}\n    {use}",
    "made once": "{make}\nfor _ in range(100):\n    {use}",
    "cleared": "for _ in range(100):\n    keras.backend.clear_session()\n    {make}\n    {use}",
    "released": (
        "from flake8_keras_leaks.runtime import release\n"
        "for _ in range(100):\n    release()\n    {make}\n    {use}"
    ),
}


def program(package, form):
    set_up, make, use = PROGRAMS[package]
    loop = FORMS[form].format(make=make, use=use)
    return f"import keras\nimport numpy as np\n{set_up}\n{loop}\n"


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("package", PROGRAMS)
def test_memory_grows_just_where_a_finding_says_so(package, form, lab, tmp_path):
    source = program(package, form)
    findings = lint(tmp_path, {"main.py": source}, tensorflow=lab.target.version)
    readings = lab.submit(Job(source, "for ", PASSES)).result()
    budget = trend.Budget(least=meter.THRESHOLD)
    growth = trend.trend_of([(n, int(each["bytes"])) for n, each in enumerate(readings, 1)], budget)
    print(f"{package}, {form}: {growth.bytes_per_pass / 1024:.0f} KiB per pass")

    is_leaky = form == "leaky"
    assert ["never released" in each.message for each in findings] == [True] * is_leaky
    assert growth.verdict == (trend.GROWS if is_leaky else trend.FLAT)
