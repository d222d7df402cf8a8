"""The plan that tells the child which code to watch."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from flake8_keras_leaks.measure.child.instrument import SCRIPT
from flake8_keras_leaks.measure.child.loading import is_installed
from flake8_keras_leaks.measure.child.sampler import DENSE_PASSES
from flake8_keras_leaks.measure.judging.join import LeakSite
from flake8_keras_leaks.measure.running.program import Invocation, PythonInfo
from flake8_keras_leaks.measure.running.stopping import PATIENCE
from flake8_keras_leaks.project.settings import ProjectRoots


def plan_for(
    program: Invocation,
    python: PythonInfo,
    sites: Sequence[LeakSite],
    passes_wanted: int | None,
    fixed_texts: Mapping[str, str],
) -> dict[str, Any]:
    requests: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for region, statement, _ in sites:
        requests[region.origin][0].append(region.line)
        if statement:
            requests[statement.path][1].append(statement.first)
    files = [*map(str, python.entry_files), *requests]
    is_rerun = any(site.region.kind == SCRIPT for site in sites)
    return {
        "folders": _project_folders(program, files),
        "requests": requests,
        "fixed_texts": fixed_texts,
        "has_runner": not program.script or program.is_notebook or is_rerun,
        "dense_passes": passes_wanted or DENSE_PASSES,
        # After these passes the program waits to hear whether it is to stop.
        "checkpoints": [passes_wanted * (n + 1) for n in range(PATIENCE)] if passes_wanted else [],
        "counts_small_objects": python.counts_small_objects,
    }


def _project_folders(program: Invocation, files: Sequence[str]) -> list[str]:
    """Return the folders whose files get probes: those of the files, and their projects' roots.

    With `flask run` the entry is a library's, and the project is where the command is run.
    """
    roots = ProjectRoots()
    folders = [os.path.dirname(file) for file in files if program.script or not is_installed(file)]
    folders += [] if program.script else [os.getcwd()]
    found = [*folders, *(roots[folder] for folder in folders if not is_installed(folder))]
    return [os.path.realpath(folder) for folder in dict.fromkeys(found)]
