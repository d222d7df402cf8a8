"""The child's entry: `python start.py PLAN`.

It loads this folder under a private name, so that the interpreter needs nothing installed and
the program can import none of it by accident.
"""

import importlib
import os
import sys
import types

PACKAGE = "_keras_leaks_child"

if __name__ == "__main__":
    loaded_by_python = set(sys.modules)
    package = sys.modules[PACKAGE] = types.ModuleType(PACKAGE)
    package.__path__ = [os.path.dirname(__file__)]
    importlib.import_module(f"{PACKAGE}.program").main(sys.argv[1], loaded_by_python)
