import gc
import subprocess
import sys
import weakref

import pytest

from flake8_keras_leaks.analysis import collector, engine
from flake8_keras_leaks.analysis.engine import Linter
from flake8_keras_leaks.analysis.interpreter.timeline import Effect
from flake8_keras_leaks.analysis.modules import outline_of
from flake8_keras_leaks.analysis.pipeline import Pipeline
from tests.support import LEAK, TWO_FILES

# In a process of its own, because the collector's settings last.
SCRIPT = """
import weakref
from pathlib import Path
from flake8_keras_leaks.analysis import collector
from flake8_keras_leaks.workspace import workers

class Node:
    def __init__(self):
        self.parent = self

class LongWalks:
    def check_file(self, path):
        nodes = [Node() for _ in range(2 * collector.NEW_OBJECTS)]
        return weakref.ref(nodes[0])

roots = list(workers._check_each(LongWalks(), [Path("a.py")] * 5))
print(sum(root() is not None for root in roots))
"""


def test_what_a_long_walk_made_is_freed_before_the_next_file():
    alive = int(subprocess.check_output([sys.executable, "-c", SCRIPT]))
    assert alive == 1


@pytest.mark.parametrize("was_on", [True, False])
def test_a_check_pauses_the_collector_and_leaves_it_as_it_was(tmp_path, monkeypatch, was_on):
    def state():
        return gc.isenabled(), gc.get_threshold(), gc.get_freeze_count()

    during = []
    monkeypatch.setattr(Pipeline, "_run", lambda *_: during.append(gc.isenabled()) or 1 / 0)
    gc.enable() if was_on else gc.disable()
    before = state()
    Linter().check(LEAK, tmp_path / "a.py")
    after = state()
    gc.enable()
    assert (during, after) == ([False], before)


def test_a_long_run_lets_go_of_the_packages_that_it_has_left(project, monkeypatch):
    monkeypatch.setattr(engine, "MOST_CHARACTERS_KEPT", 0)
    project.write({f"{folder}/{name}": TWO_FILES[name] for folder in "ab" for name in TWO_FILES})
    linter, text = Linter(), TWO_FILES["train.py"]
    first = linter.check(text, project.root / "a" / "train.py")
    outline = weakref.ref(outline_of(str(project.root / "a" / "models.py"), TWO_FILES["models.py"]))
    linter.check(text, project.root / "a" / "train.py")
    assert outline()
    assert linter.check(text, project.root / "b" / "train.py")
    assert not outline()
    assert linter.check(text, project.root / "a" / "train.py") == first


def test_a_long_check_does_not_hold_all_of_its_walks(project, monkeypatch):
    monkeypatch.setattr(collector, "MOST_NEW_OBJECTS_IN_A_PAUSE", 0)
    project.write(TWO_FILES)
    source = "import keras, models\n"
    for number in range(5):
        source += f"def test_{number}():\n    for fold in range(9):\n"
        source += f"        models.run_fold({number}), keras.Sequential()\n"
    models, alive, apply_rules = [], [], Pipeline._apply_rules

    def spy(self, timeline, context, reporter):
        alive.append(sum(each() is not None for each in models))
        models.extend(weakref.ref(each.value) for each in timeline.events[Effect.BUILD][-1:])
        apply_rules(self, timeline, context, reporter)

    monkeypatch.setattr(Pipeline, "_apply_rules", spy)
    assert len(Linter().check(source, project.root / "tests.py")) == len(models) == 5
    assert max(alive) <= 1
    assert not any(each() for each in models)
