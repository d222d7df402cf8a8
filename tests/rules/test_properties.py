"""Ways to write the same program give the same codes."""

import ast
import keyword
import re
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.rules.rewrites import (
    REWRITES,
    hostile_strings,
    rewritten,
    unrelated_calls_at_the_top,
    with_hostile_comments,
)
from tests.rules.snippets import SNIPPETS, lint

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.too_slow],
)
each_snippet = pytest.mark.parametrize("snippet", SNIPPETS, ids=lambda snippet: snippet.name)
SINGLE_FILES = [s for s in SNIPPETS if list(s.files) == ["main.py"] and "opt_in" not in s.name]
single_files = st.sampled_from(SINGLE_FILES)
new_names = st.from_regex(r"[a-zé]{1,6}_[0-9]", fullmatch=True).filter(
    lambda name: not keyword.iskeyword(name)
)
SPELLINGS = [
    ("import keras", "keras"),
    ("import tensorflow as tf", "tf.keras"),
    ("from tensorflow import keras as k", "k"),
    ("import tensorflow.keras", "tensorflow.keras"),
    ("import tensorflow.compat.v2 as tf", "tf.keras"),
    ("import tf_keras", "tf_keras"),
    ("try:\n    import keras\nexcept ImportError:\n    from tensorflow import keras", "keras"),
    ("import tensorflow\nk = tensorflow.keras", "k"),
]
CREATIONS = [
    ("{k}.Sequential([{k}.layers.Dense(1)])", "KLK101"),
    ("{k}.models.load_model('m.keras')", "KLK103"),
    ("{k}.applications.ResNet50()", "KLK103"),
]
ENDINGS = [("", True), ("kept.append(model)", False), ("{k}.backend.clear_session()", False)]
HELPERS = [
    "def {new}():\n    return {old}\n",
    "{new} = lambda: {old}\n",
    "def {new}():\n    made = {old}\n" + "    print(1)\n" * 8 + "    return made\n",
    "class {new}_:\n    'Makes.'\n    def make(self): return {old}\n{new} = {new}_().make\n",
]


def codes(folder, files):
    return sorted(finding.code for finding in lint(folder, files))


def expected_codes(snippet):
    return sorted(code for _, _, code in snippet.expected)


def codes_of_rewritten(folder, snippet, rewrites, **options):
    opt_in = ["KLK9"] if snippet.name.startswith("opt_in") else []
    files = rewritten(snippet.files, rewrites, snippet.name)
    return sorted(finding.code for finding in lint(folder, files, opt_in=opt_in, **options))


@each_snippet
def test_rewrites_change_no_code(tmp_path, snippet):
    """All of them at once, in an order that differs from project to project."""
    rewrites = Random(snippet.name).sample(REWRITES, len(REWRITES))
    found = codes_of_rewritten(tmp_path, snippet, rewrites)
    assert found == expected_codes(snippet), smallest_failure(tmp_path, snippet, rewrites)


@each_snippet
def test_prose_and_unrelated_calls_change_no_message_and_no_fix(tmp_path, snippet):
    def advice(files):
        return [
            (
                each.code,
                re.sub(r"(line |:)\d+| \((via|see) .*?\)", "", each.message),
                each.help,
                [(remedy.action, remedy.releaser) for remedy in each.remedies],
            )
            for each in lint(tmp_path, files, opt_in=["KLK9"])
        ]

    hostile = rewritten(snippet.files, [hostile_strings, unrelated_calls_at_the_top], snippet.name)
    assert advice(with_hostile_comments(hostile)) == advice(snippet.files)


def smallest_failure(folder, snippet, rewrites):
    for rewrite in rewrites:
        fewer = [each for each in rewrites if each is not rewrite]
        if codes_of_rewritten(folder, snippet, fewer) != expected_codes(snippet):
            rewrites = fewer
    files = rewritten(snippet.files, rewrites, snippet.name)
    return "\n".join([f"After {[each.__name__ for each in rewrites]}:", *files.values()])


@each_snippet
def test_the_prefilter_changes_no_finding_in_a_rewritten_project(tmp_path, snippet):
    """A few of them, since one rewrite may get code walked that another would hide."""
    files = rewritten(snippet.files, Random(snippet.name).sample(REWRITES, 3), snippet.name)
    assert lint(tmp_path, files) == lint(tmp_path, files, prefilter=False)


@seeded
@given(single_files, new_names)
def test_renaming(tmp_path_factory, snippet, prefix):
    tree = ast.parse(snippet.files["main.py"])
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    # Parameters and attributes are named elsewhere too, and a name can be a rule's only evidence.
    fixed = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    fixed |= {node.attr for node in ast.walk(tree) if isinstance(node, ast.Attribute)}
    fixed |= {name for node in ast.walk(tree) for name in getattr(node, "names", ())}
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
    fixed |= {node.asname or node.name.partition(".")[0] for node in imports}
    assigned = {node.id for node in names if isinstance(node.ctx, ast.Store)} - fixed
    for node in names:
        node.id = f"{prefix}_{node.id}" if node.id in assigned else node.id
    files = {"main.py": ast.unparse(tree)}
    assert codes(tmp_path_factory.mktemp("p"), files) == expected_codes(snippet)


@seeded
@given(
    st.sampled_from(SPELLINGS),
    st.sampled_from(CREATIONS),
    st.sampled_from(ENDINGS),
    st.lists(st.tuples(st.sampled_from(HELPERS), st.booleans()), max_size=4),
)
def test_spelling_and_moving_the_creation(tmp_path_factory, spelling, creation, ending, moves):
    header, k = spelling
    files, text, made = {}, f"{header}\n", creation[0].format(k=k)
    for number, (helper, is_in_own_file) in enumerate(moves):
        text += helper.format(new=f"f{number}", old=made)
        made = f"f{number}()"
        if is_in_own_file:
            files[f"m{number}.py"], text = text, f"from m{number} import f{number}\n{header}\n"
    loop = f"kept = []\nfor i in range(9):\n    model = {made}\n    {ending[0].format(k=k)}\n"
    files["main.py"] = text + loop
    assert codes(tmp_path_factory.mktemp("p"), files) == [creation[1]] * ending[1]
