"""Puts values into `[tool.keras-leaks]`, and keeps every other character of the file."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping

from flake8_keras_leaks.documents.text import line_end
from flake8_keras_leaks.project.settings import TABLE, parse_toml

HEADER = re.compile(rf"""(?m)^[ \t]*\[\s*tool\s*\.\s*["']?{TABLE}["']?\s*\].*\n?""")
NEXT_HEADER = re.compile(r"(?m)^[ \t]*\[[^\n=,]*\][ \t\r]*(#.*)?$")


def with_settings(text: str, values: Mapping[str, str]) -> str:
    """Return the text with these settings.

    Raises ValueError if the text is not TOML, or has the table in a form that takes no line.
    """
    wanted = parse_toml(text)
    table = wanted.setdefault("tool", {}).setdefault(TABLE, {})
    changed = {key: value for key, value in values.items() if table.get(key) != value}
    if not changed:
        return text
    end = line_end(text)
    if not HEADER.search(text):
        text += (_closing(text, end) + end) * bool(text) + f"[tool.{TABLE}]{end}"
    for key, value in reversed(changed.items()):  # Each goes right below the header.
        text = _with_value(text, key, json.dumps(value, ensure_ascii=False), end)
    table.update(changed)
    try:
        if parse_toml(text) == wanted:
            return text
    except ValueError:
        pass
    lines = ", ".join(f"{key} = {json.dumps(value)}" for key, value in changed.items())
    raise ValueError(f"its table `tool.{TABLE}` has no header of its own; add {lines} to it")


def _with_value(text: str, key: str, value: str, end: str) -> str:
    header = HEADER.search(text)
    assert header
    following = NEXT_HEADER.search(text, header.end())
    assignment = re.compile(rf"""(?m)^[ \t]*["']?{key}["']?[ \t]*=[ \t]*("[^"\n]*"|'[^'\n]*')""")
    if old := assignment.search(text, header.end(), following.start() if following else len(text)):
        return text[: old.start(1)] + value + text[old.end(1) :]
    before, after = text[: header.end()], text[header.end() :]
    return f"{before}{_closing(before, end)}{key} = {value}{end}{after}"


def _closing(text: str, end: str) -> str:
    return "" if text.endswith("\n") else end
