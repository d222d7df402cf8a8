"""Where pre-commit can get this very release from. The project is not on PyPI."""

from __future__ import annotations

import json
import re
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import url2pathname

from flake8_keras_leaks.workspace import git

# For an installation that came from no repository. It runs the command that is on PATH.
LOCAL_HOOK = {
    "id": "keras-leaks",
    "name": "keras-leaks",
    "entry": "keras-leaks check --quiet --force-exclude",
    "language": "system",
    "types_or": ["python", "jupyter"],
    "require_serial": True,
    "verbose": True,
}


class Repository(NamedTuple):
    url: str
    revision: str


def repo_entry(origin: Repository | None) -> dict[str, Any]:
    if origin is None:
        return {"repo": "local", "hooks": [LOCAL_HOOK]}
    return {"repo": origin.url, "rev": origin.revision, "hooks": [{"id": "keras-leaks"}]}


def installed_from() -> Repository | None:
    """Return the repository and commit that the installer has recorded, as PEP 610 asks."""
    record = json.loads(distribution("flake8-keras-leaks").read_text("direct_url.json") or "{}")
    if commit := record.get("vcs_info", {}).get("commit_id"):
        return Repository(record["url"], commit)
    if "dir_info" in record:
        clone = Path(url2pathname(urlsplit(record["url"]).path))
        with suppress(git.GitError):
            if git.is_repository(clone):
                return Repository(
                    _remote_of(clone) or clone.as_uri(), _ask(clone, "rev-parse", "HEAD")
                )
    return None


def _remote_of(clone: Path) -> str | None:
    """Return the URL of a remote that has the clone's commit, which the whole team can reach."""
    if branch := _ask(clone, "branch", "--remotes", "--contains", "HEAD"):
        url = _ask(clone, "remote", "get-url", branch.partition("/")[0])
        return re.sub(r"^(https?://)[^/]*@", r"\1", url)  # A token must not be committed.
    return None


def _ask(clone: Path, *arguments: str) -> str:
    return git.run(clone, *arguments).stdout.decode(errors="replace").strip()
