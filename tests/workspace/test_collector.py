import subprocess
import sys

# In a process of its own, because the collector's settings last.
SCRIPT = """
import weakref
from pathlib import Path
from flake8_keras_leaks.workspace import collector, workers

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
