"""`keras-leaks init`."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from pathlib import Path

import click

from flake8_keras_leaks.cli import options
from flake8_keras_leaks.cli.check_command import CheckCommand
from flake8_keras_leaks.cli.errors import Failure
from flake8_keras_leaks.cli.formats.patches import show_patch
from flake8_keras_leaks.documents.files import document_of, read_within_limit
from flake8_keras_leaks.knowledge.targets import Backend, Target, Version
from flake8_keras_leaks.project.settings import ProjectRoots, Settings, load_settings
from flake8_keras_leaks.workspace.api import Options, Workspace
from flake8_keras_leaks.workspace.discovery import FileFinder
from flake8_keras_leaks.workspace.display import counted, printable, shown_path
from flake8_keras_leaks.workspace.git import repository_root
from flake8_keras_leaks.workspace.setup import pre_commit, survey
from flake8_keras_leaks.workspace.setup.origin import Repository, installed_from, repo_entry
from flake8_keras_leaks.workspace.setup.pyproject import with_settings
from flake8_keras_leaks.workspace.writing import write_safely

BASELINE = "keras-leaks-baseline.json"
BOM = "\ufeff"


@click.command(short_help="Set a project up, so that every machine gives the same findings.")
@click.option(
    "--tensorflow",
    metavar="VERSION",
    callback=options.tensorflow_version,
    help="Record this version.  [default: what is declared, or installed]",
)
@click.option(
    "--backend",
    type=options.BACKENDS,
    callback=options.backend,
    help="Record this back end.  [default: the one that Keras would take]",
)
@click.option(
    "--baseline/--no-baseline",
    default=None,
    help="Accept today's findings.  [default: ask, on a terminal]",
)
@click.option("--repo", metavar="URL", help="Where pre-commit gets the hook from. Needs --rev.")
@click.option("--rev", metavar="COMMIT", help="The hook's commit or tag. Needs --repo.")
def init(
    tensorflow: Version | None,
    backend: Backend | None,
    baseline: bool | None,
    repo: str | None,
    rev: str | None,
) -> None:
    """Record the TensorFlow version and the back end in pyproject.toml, and add the hook.

    If there are findings, it offers a baseline. It prints each change, keeps what is already set,
    and runs none of your code.
    """
    if (repo is None) != (rev is None):
        raise click.UsageError("--repo and --rev go together")
    root = _project_root()
    values = _target_values(root, load_settings(root), tensorflow, backend)
    edits = [
        _Edit(root / "pyproject.toml", lambda text: with_settings(text, values)),
        _hook(repository_root(root) or root, Repository(repo, rev) if repo and rev else None),
    ]
    for edit in edits:  # Both have been worked out, so a refusal leaves neither half done.
        edit.write()
    status, has_new_baseline = _offer_baseline(root, baseline)
    if edits[1].is_a_change:
        _say("Run `pre-commit install` in each clone to turn the hook on.")
    is_changed = has_new_baseline or any(each.is_a_change for each in edits)
    _say("Commit these changes." if is_changed else "Nothing was changed.")
    sys.exit(status)


class _Edit:
    """A change to a file in UTF-8, which may not be there yet."""

    def __init__(self, path: Path, change: Callable[[str], str]) -> None:
        self._path = path
        try:
            self._old = path.read_bytes() if path.exists() else None
            text = (self._old or b"").decode()
            self._new = (BOM * text.startswith(BOM) + change(text.removeprefix(BOM))).encode()
        except ValueError as error:
            raise Failure(f"{shown_path(path)}: was not changed: {error}") from error
        self.is_a_change = self._new != (self._old or b"")

    def write(self) -> None:
        if self.is_a_change:
            write_safely(self._path, self._new)
            show_patch(self._old, self._new, self._path)


def _project_root() -> Path:
    """Return the folder to set up. One with a table wins, as a new table would hide that one."""
    root = Path(ProjectRoots()[os.getcwd()])
    folder = load_settings(root).folder
    return folder if folder.is_absolute() else root


def _target_values(
    root: Path, settings: Settings, version: Version | None, backend: Backend | None
) -> dict[str, str]:
    values = {}
    if version:
        values["tensorflow"] = "{}.{}".format(*version)
    if backend:
        values["backend"] = backend.value
    targets = _targets(root, settings, Options(tensorflow=version, backend=backend))
    answers = {"tensorflow": survey.version_of(targets), "backend": survey.backend_of(targets)}
    for key, (value, why_not) in answers.items():
        if key in values or getattr(settings, key):
            continue
        if value:
            values[key] = value
        elif why_not:
            _say(f"Warning: `{key}` was not recorded, as {why_not}. To set it, pass --{key}.")
    return dict(sorted(values.items(), reverse=True))


def _targets(root: Path, settings: Settings, given: Options) -> dict[Path, Target]:
    """Return that of each Keras file that has these settings, or else that of a new one."""
    workspace, targets = Workspace(given), {}
    for path in FileFinder().find([root], force_exclude=False):
        try:
            data = read_within_limit(path)
        except OSError as error:
            _say(f"Warning: {shown_path(path)} was left out: {error.strerror}")
            continue
        document = document_of(data, path)
        if workspace.settings(path) == settings and workspace.reaches_keras(document):
            targets[path] = None if document.is_unreadable else workspace.target(document)
    if not any(targets.values()):
        targets = {root: workspace.target(document_of(b"import keras", root / "__main__.py"))}
    return {path: target for path, target in targets.items() if target}


def _hook(folder: Path, given: Repository | None) -> _Edit:
    def change(text: str) -> str:
        if pre_commit.has_hook(text):
            return text
        origin = given or installed_from()
        if origin is None:
            _say("The hook runs the keras-leaks on PATH, as this one came from no repository.")
        elif not given and origin.url.startswith(("file:", "/")):
            _say("The hook's `repo` is on this machine. For a team, give it a shared URL.")
        return pre_commit.with_repo(text, repo_entry(origin))

    return _Edit(folder / ".pre-commit-config.yaml", change)


def _offer_baseline(root: Path, is_wanted: bool | None) -> tuple[int, bool]:
    """Return the exit status, and whether a baseline was written."""
    recorded = load_settings(root).baseline
    if is_wanted is False or (recorded and recorded.exists()):
        return 0, False
    run = CheckCommand(Options())
    run.check_paths([root])
    count = sum(len(each.diagnostics) for each in run.results)
    if not (count or recorded):
        return 0, False
    found = f"`keras-leaks check` has {counted(count, 'finding')} here."
    if is_wanted is None and not recorded:
        if sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
            is_wanted = click.confirm(f"{found} Accept them, and fail only on new ones?", err=True)
        else:
            _say(f"{found} To fail only on new ones, run `keras-leaks init --baseline`.")
        if not is_wanted:
            return 0, False
    file = recorded or root / BASELINE
    status = run.write_baseline(Path(shown_path(file)))
    if file.exists() and not recorded:
        values = {"baseline": BASELINE}
        _Edit(root / "pyproject.toml", lambda text: with_settings(text, values)).write()
    return status, file.exists()


def _say(text: str) -> None:
    click.echo(printable(text), err=True)
