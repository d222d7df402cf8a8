"""The child's entry: `python start.py PLAN`.

It loads this folder under a private name, so that the interpreter needs nothing installed and
the program can import none of it by accident.
"""

import importlib
import os
import sys
import types

PACKAGE = "_keras_leaks_child"


def start(function: str, plan_file: str) -> None:
    loaded_by_python = set(sys.modules)
    package = sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
    package.__path__ = [os.path.dirname(__file__)]
    getattr(importlib.import_module(f"{PACKAGE}.program"), function)(plan_file, loaded_by_python)


if __name__ == "__main__":
    start("main", sys.argv[1])
