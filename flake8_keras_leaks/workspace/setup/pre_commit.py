"""Adds the hook to a .pre-commit-config.yaml, and keeps every other character of the file."""

from __future__ import annotations

import json
import re
from textwrap import indent
from typing import Any

import yaml

from flake8_keras_leaks.documents.text import line_end


def has_hook(text: str) -> bool:
    """Whether a hook runs the command or the plugin. Raises ValueError as `with_repo` does."""
    hooks = [hook for repo in _loaded(text).get("repos") or () for hook in repo.get("hooks") or ()]
    return any(
        re.search(r"keras[-_]leaks", str(hook.get(key)))
        for hook in hooks
        for key in ("id", "entry", "additional_dependencies")
    )


def with_repo(text: str, repo: dict[str, Any]) -> str:
    """Put a repository first in the list. Raises ValueError if the text is no configuration."""
    wanted = _loaded(text)
    wanted["repos"] = [repo, *(wanted.get("repos") or ())]
    start, end, addition = _change(text, repo)
    edited = text[:start] + addition.replace("\n", line_end(text)) + text[end:]
    if _loaded(edited) != wanted:
        raise ValueError("its list `repos` is in a form that takes no new entry")
    return edited


def _change(text: str, repo: dict[str, Any]) -> tuple[int, int, str]:
    """Return the start and end of what to replace, and the new text."""
    document = yaml.compose(text, yaml.SafeLoader)
    pairs = document.value if isinstance(document, yaml.MappingNode) else ()
    key, repos = next(((k, v) for k, v in pairs if k.value == "repos"), (None, None))
    closing = "\n" * (bool(text) and not text.endswith("\n"))
    if key is None or repos is None:
        return len(text), len(text), f"{closing}repos:\n{_block(repo, 2)}"
    if isinstance(repos, yaml.SequenceNode) and repos.flow_style:
        if repos.value or getattr(document, "flow_style", False):
            inside = repos.start_mark.index + 1
            return inside, inside, json.dumps(repo) + ", " * bool(repos.value)
        return key.end_mark.index + 1, repos.end_mark.index, f"\n{_block(repo, 2).rstrip()}"
    column = repos.start_mark.column if isinstance(repos, yaml.SequenceNode) else 2
    # Right below the key, so that a comment above the first entry stays with that entry.
    below = text.find("\n", key.end_mark.index) + 1
    if not below:
        return len(text), len(text), f"\n{_block(repo, column)}"
    return below, below, _block(repo, column)


def _block(repo: dict[str, Any], column: int) -> str:
    return indent(yaml.dump([repo], Dumper=_Indenting, sort_keys=False, width=1000), " " * column)


class _Indenting(yaml.SafeDumper):
    """Indents a list within a mapping, as pre-commit's own examples and yamllint do."""

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)


def _loaded(text: str) -> dict[str, Any]:
    try:
        document = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise ValueError(f"it is not valid YAML: {' '.join(str(error).split())}") from error
    repos = document.get("repos") or [] if isinstance(document, dict) else None
    if not _is_mappings(repos) or not all(_is_mappings(e.get("hooks") or []) for e in repos or ()):
        raise ValueError("it has no list `repos` of repositories, each with its `hooks`")
    return dict(document)


def _is_mappings(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)
