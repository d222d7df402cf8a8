import subprocess
import sys

# In a process of its own, because the collector's settings last.
SCRIPT = """
import weakref
from collections import deque
from flake8_keras_leaks import collector

class Node:
    def __init__(self):
        self.parent = self

recent, roots = deque(maxlen=5), []
for file in range(400):
    recent.append([Node() for _ in range(5_000)])
    roots.append(weakref.ref(recent[-1][0]))
    collector.between_files()
print(sum(root() is not None for root in roots))
"""


def test_trees_that_outlive_their_file_do_not_pile_up():
    alive = int(subprocess.check_output([sys.executable, "-c", SCRIPT]))
    assert 5 <= alive < 50
