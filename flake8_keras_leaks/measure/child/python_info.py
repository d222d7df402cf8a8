"""`python python_info.py BUILDS [MODULE]` prints what the parent needs before it lints and runs.

BUILDS has the names of TensorFlow's distributions, with commas between them.

It imports neither TensorFlow nor the program. Python 3.6 can run it, to learn that it is too old.
"""

import json
import os
import re
import runpy
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec


def tensorflow_version(builds: "list[str]") -> "str | None":
    from importlib.metadata import PackageNotFoundError, version

    for name in builds:
        try:
            release = re.match(r"\d+\.\d+", version(name))
            return release[0] if release else None
        except PackageNotFoundError:
            continue
    return None


def module_files(module: str) -> "list[str]":
    """Return the files that `python -m` would run: each package's __init__.py, then the module."""
    top, *rest = module.split(".")
    spec = find_spec(top) if top else None
    files = []
    while spec is not None:
        if spec.origin:
            files.append(spec.origin)
        if spec.submodule_search_locations is None:
            return [] if rest else files
        # Under its last name alone, since the packages above it have not been imported.
        name = rest.pop(0) if rest else "__main__"
        spec = PathFinder.find_spec(name, list(spec.submodule_search_locations))
    return []


if __name__ == "__main__":
    facts: "dict[str, object]" = {"supported": sys.version_info >= (3, 8)}
    if facts["supported"]:
        facts["has_ipython"] = find_spec("IPython") is not None
        facts["tensorflow"] = tensorflow_version(sys.argv[1].split(","))
        pools = runpy.run_path(os.path.join(os.path.dirname(__file__), "small_objects.py"))
        facts["counts_small_objects"] = pools["pool_reader"]() is not None
        if not getattr(sys.flags, "safe_path", False):
            sys.path[0] = os.getcwd()
        facts["module_files"] = module_files(sys.argv[2]) if sys.argv[2:] else []
    print(json.dumps(facts))
