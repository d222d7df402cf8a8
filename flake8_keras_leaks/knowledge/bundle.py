"""The packages' files as one JSON file, which is several times quicker to read than their TOML.

Only a wheel has it. It is keyed by each file's checksum, so it cannot be out of date. The build
runs this module by itself, so it imports no other of ours.
"""

from __future__ import annotations

import json
import sys
import zlib
from functools import cache
from pathlib import Path
from typing import Any

FILE = Path(__file__).with_name("bundle.json")


def parsed(data: bytes) -> dict[str, Any]:
    """Return the tables in the bytes of a package's file."""
    return _bundled().get(_key(data)) or _parse(data)


def text_for(folder: Path) -> str:
    files = [each.read_bytes() for each in sorted(folder.iterdir())]
    return json.dumps({_key(each): _parse(each) for each in files}, separators=(",", ":"))


@cache
def _bundled() -> dict[str, dict[str, Any]]:
    return json.loads(FILE.read_bytes()) if FILE.exists() else {}


def _key(data: bytes) -> str:
    return f"{len(data)}-{zlib.crc32(data)}"


def _parse(data: bytes) -> dict[str, Any]:
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib
    tables: dict[str, Any] = tomllib.loads(data.decode())
    return tables
