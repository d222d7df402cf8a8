"""The program to run, and what its interpreter says about itself."""

from __future__ import annotations

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.knowledge.targets import Version, parse_version

CHILD = Path(__file__).with_name("child")


class CannotRun(Exception):
    """Signals that the program cannot be run. The message says what the user has to mend."""


class Invocation(NamedTuple):
    python: str
    script: str | None = None
    module: str | None = None
    arguments: tuple[str, ...] = ()
    notebook: dict[str, Any] | None = None  # If the script is one: see child/notebook.py.


class PythonInfo(NamedTuple):
    tensorflow: Version | None  # None without it, or for a build that has no package metadata.
    entry_files: list[Path]
    counts_small_objects: bool  # See child/small_objects.py.


def query_python(program: Invocation) -> PythonInfo:
    python = program.python
    if program.script is not None:
        _check_script(program.script)
    builds = ",".join(knowledge.distributions("builds"))
    command = [python, str(CHILD / "python_info.py"), builds, *filter(None, [program.module])]
    try:
        answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise CannotRun(f"cannot start {python}: {error.strerror}") from error
    try:
        facts = json.loads(answer.stdout.splitlines()[-1])  # A sitecustomize may print too.
        supported = facts["supported"]
    except (LookupError, TypeError, ValueError) as error:
        cause = answer.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise CannotRun(f"{python} does not answer as Python 3 would. {cause}".strip()) from error
    if not supported:
        raise CannotRun(f"{python} is too old: the probes need Python 3.8 or later")
    if (program.script or "").endswith(".ipynb") and not facts["has_ipython"]:
        raise CannotRun(f"a notebook needs IPython, which is not installed for {python}")
    if program.script is not None:
        files = [program.script]
    elif facts["module_files"]:
        files = [*facts["module_files"], *_files_for_a_runner(program.arguments)]
    else:
        raise CannotRun(f"{python} has no module named {program.module!r} that -m can run")
    version = facts["tensorflow"] and parse_version(facts["tensorflow"])
    paths = [Path(os.path.realpath(file)) for file in files]
    return PythonInfo(version, paths, facts["counts_small_objects"])


def _check_script(script: str) -> None:
    if not os.path.isfile(script):
        raise CannotRun(f"{script}: {'not a file' if os.path.exists(script) else 'no such file'}")


def _files_for_a_runner(arguments: tuple[str, ...]) -> Iterator[str]:
    """Yield each Python file that the arguments of a runner name.

    Examples are `-m streamlit -- run app.py` and `-m uvicorn -- service.api:app`.
    """
    for argument in arguments:
        name = argument.rpartition("=")[2].partition(":")[0]
        for file in (argument, name, f"{name.replace('.', os.sep)}.py"):
            if file.endswith(".py") and os.path.isfile(file):
                yield file
