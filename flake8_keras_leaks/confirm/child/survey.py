"""`python survey.py [MODULE]` prints what the parent must know before it lints and runs.

It imports neither TensorFlow nor the program. Python 3.6 can parse it, to learn that it is too old.
"""

import json
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import find_spec


def tensorflow_version() -> "str | None":
    from importlib.metadata import PackageNotFoundError, version

    for name in ("tensorflow", "tensorflow-cpu", "tensorflow-macos", "tensorflow-rocm", "tf-nightly"):
        try:
            return version(name)
        except PackageNotFoundError:
            continue
    return None


def module_files(module: str) -> "list[str]":
    """The files that `python -m` would run: each package's __init__.py, then the module."""
    top, *rest = module.split(".")
    spec = find_spec(top) if top else None
    files = []
    while spec is not None:
        if spec.origin:
            files.append(spec.origin)
        if spec.submodule_search_locations is None:
            return [] if rest else files
        name = rest.pop(0) if rest else "__main__"
        spec = PathFinder.find_spec(name, list(spec.submodule_search_locations))
    return []


if __name__ == "__main__":
    facts: "dict[str, object]" = {"python": sys.version_info[:2]}
    if sys.version_info[:2] >= (3, 8):  # noqa: UP036
        facts["tensorflow"] = tensorflow_version()
        sys.path.insert(0, os.getcwd())
        facts["has_tensorflow"] = find_spec("tensorflow") is not None
        facts["module_files"] = module_files(sys.argv[1]) if sys.argv[1:] else []
    print(json.dumps(facts))
