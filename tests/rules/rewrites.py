"""Ordinary edits that change nothing about what a program leaks.

Each takes a module's tree and a seeded `Random`, and changes the tree in place.
"""

import ast
import re
from random import Random

LOOPS = (ast.For, ast.AsyncFor, ast.While)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
JUMPS = (ast.Break, ast.Continue, ast.Return, ast.Raise)
TIMED = """
import functools
import time
def timed(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        started = time.perf_counter()
        outcome = function(*args, **kwargs)
        print(function.__name__, time.perf_counter() - started)
        return outcome
    return wrapper
"""
STOPWATCH = """
import contextlib
import time
@contextlib.contextmanager
def stopwatch():
    started = time.perf_counter()
    yield
    print(time.perf_counter() - started)
"""
PADDING = ["pass", "print('working')", "'A note.'", "unused = 1", "assert True", "logging.info('')"]
TRIES = [
    "try: pass\nfinally: print('done')",
    "try: pass\nexcept KeyboardInterrupt: raise",
    "try: pass\nexcept Exception as problem: print(problem)",
]
IMPORT_TRIES = [
    "try: pass\nexcept ImportError: raise SystemExit('a package is missing')",
    "try: pass\nexcept ImportError: print('a package is missing')",
]
# Each of these means something as code.
PROSE = [
    "print(history.model, histories[0].model, result['model'], trial.user_attrs.get('model'))",
    "study.optimize(objective, n_jobs=4)",
    "model.get_layer('dense_1'), logs['val_auc_1']",
    "os.chdir(folder); sys.path.append(folder); importlib.import_module('helpers')",
    "app.conf.worker_max_tasks_per_child = 1",
    "os.environ['KERAS_BACKEND'] = 'torch'; keras.config.set_backend('torch')",
    "TF_USE_LEGACY_KERAS=1 KERAS_BACKEND=torch python train.py",
    "%env KERAS_BACKEND=torch",
    "pip install tensorflow==2.15",
    "import streamlit; keras.backend.clear_session(); tf.random.set_seed(0)",
    "if __name__ == '__main__': tf.compat.v1.disable_eager_execution()",
]
UNRELATED_IMPORTS = """
import requests, torch
from IPython.display import clear_output
from sklearn.ensemble import RandomForestClassifier
from text_tools import assess, clean_paragraphs, count_seedlings, reset_platform
"""
UNRELATED_CALLS = [
    *("clean_paragraphs()", "clear_output()", "reset_platform('a')", "count_seedlings()"),
    *("RandomForestClassifier(n_jobs=4)", "requests.Session()", "torch.device('cpu')", "assess()"),
]


def nodes(tree, kinds):
    return [node for node in ast.walk(tree) if isinstance(node, kinds)]


def blocks(tree):
    """Each list of statements, with the node that has it."""
    return [
        (node, block)
        for node in ast.walk(tree)
        for field in ("body", "orelse", "finalbody")
        if isinstance(block := getattr(node, field, None), list) and block
    ]


def statement(text, body=None):
    node = ast.parse(text).body[0]
    if body:
        node.body = body
    return node


def call(function, *arguments):
    return ast.Call(statement(function).value, list(arguments), [])


def prepend(tree, text):
    futures = [node for node in tree.body if getattr(node, "module", "") == "__future__"]
    index = tree.body.index(futures[-1]) + 1 if futures else 0
    tree.body[index:index] = ast.parse(text).body


def timing_decorator(tree, random):
    for function in nodes(tree, FUNCTIONS):
        function.decorator_list.append(ast.Name("timed"))
    prepend(tree, TIMED)


def stop_file(tree, random):
    for loop in nodes(tree, LOOPS):
        check = statement("if os.path.exists('STOP'): break")
        loop.body.insert(random.choice([0, len(loop.body)]), check)
    prepend(tree, "import os")


def casts(tree, random):
    for node in nodes(tree, (ast.Assign, ast.Return)):
        if isinstance(node.value, ast.Call):
            node.value = call("typing.cast", ast.Constant("Any"), node.value)
    prepend(tree, "import typing")


def try_around_loop_bodies(tree, random):
    for loop in nodes(tree, LOOPS):
        loop.body = [statement(random.choice(TRIES), loop.body)]


def try_around_imports(tree, random):
    names = [alias.asname or alias.name for alias in nodes(tree, ast.alias)]
    # If an import may fail and go on, an earlier one of the same name is still in force.
    tries = IMPORT_TRIES if len(set(names)) == len(names) else IMPORT_TRIES[:1]
    for index, node in enumerate(tree.body):
        is_import = isinstance(node, ast.Import | ast.ImportFrom)
        if is_import and getattr(node, "module", "") != "__future__":
            tree.body[index] = statement(random.choice(tries), [node])


def padding(tree, random):
    for owner, block in blocks(tree):
        # One function gets long, since a helper's length must not matter.
        for _ in range(random.choice([1, 9]) if isinstance(owner, FUNCTIONS) else 1):
            last = len(block) - isinstance(block[-1], JUMPS)
            index = last if owner is tree else random.randint(0, last)
            block.insert(index, statement(random.choice(PADDING)))
    prepend(tree, "import logging")


def with_around_loop_bodies(tree, random):
    for loop in nodes(tree, LOOPS):
        loop.body = [statement("with contextlib.nullcontext(): pass", loop.body)]
    prepend(tree, "import contextlib")


def annotations(tree, random):
    shared = {name for node in nodes(tree, (ast.Global, ast.Nonlocal)) for name in node.names}
    for owner, block in blocks(tree):
        for index, node in enumerate(block):
            match node:
                # In a class, an annotation may make a field.
                case ast.Assign([ast.Name(name)]) if not isinstance(owner, ast.ClassDef):
                    if name not in shared:
                        block[index] = ast.AnnAssign(
                            *node.targets, ast.Name("object"), node.value, 1
                        )


def named_results(tree, random):
    for _, block in blocks(tree):
        for node in [each for each in block if isinstance(each, ast.Return) and each.value]:
            assignment = statement("returned = None")
            assignment.value, node.value = node.value, ast.Name("returned")
            block.insert(block.index(node), assignment)


def progress_bars(tree, random):
    for loop in nodes(tree, ast.For):
        # In a trace a progress bar is a cost of its own, since it hides a dataset from AutoGraph.
        if isinstance(loop.iter, ast.Call) and ast.unparse(loop.iter.func) == "range":
            loop.iter = call("progress", loop.iter)
    prepend(tree, "from tqdm import tqdm as progress")


def enumerated_loops(tree, random):
    for loop in nodes(tree, ast.For):
        if isinstance(loop.iter, ast.Call) and ast.unparse(loop.iter.func) == "range":
            loop.target = ast.Tuple([ast.Name("position"), loop.target])
            loop.iter = call("enumerate", loop.iter)


def optional_imports(tree, random):
    for index, node in enumerate(tree.body):
        match node:
            case ast.Import([ast.alias(name, alias)]) if "." not in name:
                text = f"try: pass\nexcept ImportError: {alias or name} = None"
                tree.body[index] = statement(text, [node])


def timed_blocks(tree, random):
    for function in nodes(tree, FUNCTIONS):
        function.body = [statement("with stopwatch(): pass", function.body)]
    prepend(tree, STOPWATCH)


def main_guard(tree, random):
    for index, node in enumerate(tree.body):
        if isinstance(node, LOOPS):
            tree.body[index] = statement("if __name__ == '__main__': pass", [node])


def verbose_flag(tree, random):
    for function in nodes(tree, FUNCTIONS):
        function.args.kwonlyargs.append(ast.arg("chatty"))
        function.args.kw_defaults.append(ast.Constant(False))
        function.body.insert(0, statement("if chatty: print('called')"))


def unused_helper(tree, random):
    prepend(tree, "def total_of(rows):\n    return sum(len(row) for row in rows)")


def hostile_strings(tree, random):
    text = "\n".join(["Notes.", *PROSE, ""])
    for function in nodes(tree, FUNCTIONS):
        function.body.insert(0, ast.Expr(ast.Constant(text)))
    prepend(tree, f"print({text!r})")
    tree.body.insert(0, ast.Expr(ast.Constant(text)))  # A docstring keeps its lines.


def unrelated_calls_at_the_top(tree, random):
    prepend(tree, UNRELATED_IMPORTS + "\n".join(UNRELATED_CALLS))


def unrelated_calls_in_loops(tree, random):
    """These change no code, though nothing is then moved out of a loop that is not all known."""
    for loop in nodes(tree, LOOPS):
        loop.body[:0] = map(statement, UNRELATED_CALLS)
    prepend(tree, UNRELATED_IMPORTS)


def with_hostile_comments(files):
    """The comments come last, so that no line moves."""
    comments = "".join(f"# {each}\n" for each in PROSE)
    return {path: text + comments * bool(_is_code(path, text)) for path, text in files.items()}


REWRITES = [
    *(timing_decorator, stop_file, casts, try_around_loop_bodies, try_around_imports, padding),
    *(with_around_loop_bodies, annotations, named_results, main_guard, verbose_flag, unused_helper),
    *(progress_bars, enumerated_loops, optional_imports, timed_blocks),
    *(hostile_strings, unrelated_calls_at_the_top, unrelated_calls_in_loops),
]


def rewritten(files, rewrites, seed):
    """Each file is also laid out anew, with other indents and with comments inside calls."""
    return {
        path: _rewritten(text, rewrites, seed) if _is_code(path, text) else text
        for path, text in files.items()
    }


def _is_code(path, text):
    return path.endswith(".py") and text.strip() and not text.startswith("# Does not parse")


def _rewritten(text, rewrites, seed):
    tree = ast.parse(text)
    for rewrite in rewrites:
        # A seed for each, so that a rewrite that fails among others does the same on its own.
        rewrite(tree, Random(f"{seed} {rewrite.__name__}"))
    text, random = ast.unparse(ast.fix_missing_locations(tree)), Random(seed)
    indent = random.choice(["\t", "  ", " " * 8])
    text = re.sub(r"(?m)^(    )+", lambda match: indent * (len(match[0]) // 4), text)
    if random.random() < 0.5:
        text = re.sub(r"(?m)^([^'\"\n(]*\()", r"\1  # for x in y: (\n", text)
    return f"{text}\n"
