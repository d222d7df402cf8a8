"""The program to run, and what its interpreter says about itself."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from flake8_keras_leaks import knowledge
from flake8_keras_leaks.analysis.target.versions import Versions
from flake8_keras_leaks.knowledge.targets import Version, parse_version
from flake8_keras_leaks.project.reads import Reads

CHILD = Path(__file__).parents[1] / "child"
FLASK_APP = re.compile(r"--app|-A")
PYTHON = re.compile(r"python[\d.]*(\.exe)?")


class CannotRun(Exception):
    """Signals that the program cannot be run. The message says what the user has to mend."""


class Invocation(NamedTuple):
    python: str
    script: str | None = None
    module: str | None = None
    arguments: tuple[str, ...] = ()
    command: str | None = None  # The path of a program such as uvicorn, which starts Python itself.
    notebook: dict[str, Any] | None = None  # If the script is one: see child/notebook.py.

    @property
    def is_notebook(self) -> bool:
        return (self.script or "").endswith(".ipynb")

    @property
    def name(self) -> str:
        return self.script or self.module or Path(self.command or "").stem


class PythonInfo(NamedTuple):
    tensorflow: Version | None  # None without it, or for a build that has no package metadata.
    entry_files: list[Path]
    counts_small_objects: bool  # See child/small_objects.py.


def invocation(words: tuple[str, ...], module: str | None, python: str | None) -> Invocation:
    """Return what to run for the words of a command line: a script, a module or a command."""
    first, arguments = ("", words) if module else (words[0], words[1:])
    if arguments and PYTHON.fullmatch(os.path.basename(first)):  # As in `watch -- python train.py`.
        python = python or (first if os.path.dirname(first) else None)
        rest = arguments[1:] if arguments[0] == "-u" else arguments
        if rest[1:] and rest[0] == "-m":
            return invocation(rest[2:], rest[1], python)
        if not rest or rest[0].startswith("-"):
            raise CannotRun("name a script or -m MODULE after python, with no other option")
        return invocation(rest, None, python)
    is_script = first.endswith((".py", ".ipynb")) or (os.path.isfile(first) and _is_python(first))
    folder = Path(first).absolute().parent if is_script else Path.cwd()
    python = os.path.expanduser(python or Versions(Reads()).interpreter(folder) or sys.executable)
    if module or is_script:
        return Invocation(python, first or None, module, arguments)
    beside = os.path.dirname(shutil.which(python) or python)
    folders = [beside, os.path.join(beside, "Scripts"), *os.get_exec_path()]
    if not (command := shutil.which(first, path=os.pathsep.join(folders))):
        raise CannotRun(f"{first}: no such file or command")
    return Invocation(python, None, None, arguments, command)


def _is_python(path: str) -> bool:
    """Whether a file without Python's suffix is to be run by Python all the same."""
    if not shutil.which(os.path.abspath(path)):
        return True
    with open(path, "rb") as file:
        return bool(re.match(rb"#!.*python", file.readline(256)))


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
    if program.is_notebook and not facts["has_ipython"]:
        raise CannotRun(f"a notebook needs IPython, which is not installed for {python}")
    if program.script is not None:
        files = [program.script]
    elif program.command:
        files = list(_files_for_a_runner(program))
    elif facts["module_files"]:
        files = [*facts["module_files"], *_files_for_a_runner(program)]
    else:
        raise CannotRun(f"{python} has no module named {program.module!r} that -m can run")
    version = facts["tensorflow"] and parse_version(facts["tensorflow"])
    paths = [Path(os.path.realpath(file)) for file in files]
    return PythonInfo(version, paths, facts["counts_small_objects"])


def _check_script(script: str) -> None:
    if not os.path.isfile(script):
        raise CannotRun(f"{script}: {'not a file' if os.path.exists(script) else 'no such file'}")


def _files_for_a_runner(program: Invocation) -> Iterator[str]:
    """Yield each Python file that the arguments of a runner name.

    Examples are `streamlit run app.py` and `uvicorn service.api:app`.
    """
    for argument in program.arguments:
        name = argument.rpartition("=")[2].partition(":")[0]
        for file in (argument, name, f"{name.replace('.', os.sep)}.py"):
            if file.endswith(".py") and os.path.isfile(file):
                yield file
    if program.name == "flask" and not any(map(FLASK_APP.match, program.arguments)):
        yield from filter(os.path.isfile, ("app.py", "wsgi.py"))  # Where it looks by default.
