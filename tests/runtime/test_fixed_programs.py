"""Runs each program beside what `--fix --unsafe-fixes` makes of it. They must print the same."""

import re

import pytest

from tests.fixes.support import fixed, with_the_package
from tests.rules.snippets import SNIPPETS, write
from tests.runtime.support import FIXABLE, LEAKY

PROGRAMS = [each for each in SNIPPETS if each.name.startswith("fragile")]
# Where clearing is enough, and where only release() is. Either fix must be harmless anywhere.
TARGETS = [(2, 22), (2, 19)]
SEEDED = "import tensorflow\ntensorflow.keras.utils.set_random_seed(0)\n"
WEIGHTS = """
if "model" in globals():
    print([each.sum() for each in model.get_weights()])
"""


def outputs(lab, folder, variants):
    runs = []
    for number, files in enumerate(variants):
        (folder / str(number)).mkdir()
        write(folder / str(number), files | {"main.py": SEEDED + files["main.py"]})
        runs.append(lab.output_of(folder / str(number) / "main.py"))
    return [run.result() for run in runs]


def with_fixes(files, folder, version):
    write(with_the_package(folder), files)
    return {
        name: fixed(text, folder, tensorflow=version, name=name) for name, text in files.items()
    }


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_a_fragile_program_is_left_alone_or_prints_the_same(program, lab, tmp_path):
    variants = [program.files]
    for version in TARGETS:
        if (result := with_fixes(program.files, tmp_path, version)) not in variants:
            variants.append(result)
    if len(variants) > 1:
        original, *others = outputs(lab, tmp_path, variants)
        assert original and others == [original] * len(others)


def shortened(code):
    """To about four passes. Optuna's sampler has a seed of its own."""
    code = re.sub(r"(range\((1, )?|n_trials=|rand\(|\] \* )(100|200|1000)\b", r"\g<1>4", code)
    code = code.replace("1e-1, 25)", "1e-1, 2)")
    return code.replace("create_study()", "create_study(sampler=optuna.samplers.RandomSampler(0))")


@pytest.mark.parametrize("name", FIXABLE)
def test_a_fixed_sample_prints_the_same(name, lab, tmp_path):
    code = LEAKY[name].script.code
    results = (fixed(code, with_the_package(tmp_path), tensorflow=version) for version in TARGETS)
    sources = list(dict.fromkeys([code, *results]))
    original, *others = outputs(
        lab, tmp_path, [{"main.py": shortened(s) + WEIGHTS} for s in sources]
    )
    assert original and others
    assert others == [original] * len(others)
