"""The globals of the project's modules, which an isolated function sees as its caller set them.

The worker imports a module and describes its variables. The caller sends those that differ, so
whatever is unchanged keeps its identity, as a sentinel must.
"""

from __future__ import annotations

import enum
import functools
import hashlib
import os
import pathlib
import sys
import sysconfig
import types
from collections.abc import Iterable
from typing import Any, NamedTuple, Tuple

from . import pickling

Path = Tuple[Any, ...]  # A module's name, and the attributes and keys below it.


class Summary(NamedTuple):
    kind: str  # The name of the type.
    digest: bytes | None  # None if the value cannot be copied.
    has_generator: bool = False


def project_modules() -> set[str]:
    """Return the imported modules that are neither the main script nor part of a library."""
    return {name for name, module in sys.modules.copy().items() if _is_the_projects(module)}


def _is_the_projects(module: object) -> bool:
    attributes = vars(module) if type(module) is types.ModuleType else {}
    file, name = attributes.get("__file__"), attributes.get("__name__", "")
    is_ours = name in ("__main__", "__mp_main__") or name.startswith(__package__)
    return isinstance(file, str) and not is_ours and not _is_installed(os.path.dirname(file))


@functools.lru_cache(maxsize=None)
def _is_installed(folder: str) -> bool:
    """Whether a folder is in the standard library, or in a place where an installer has been."""
    real = pathlib.Path(os.path.realpath(folder))
    # On Windows, the standard library's compiled modules have a folder of their own.
    folders = sysconfig.get_path("stdlib"), os.path.join(sys.base_exec_prefix, "DLLs")
    standard = [pathlib.Path(os.path.realpath(each)) for each in folders]
    return any(
        each.name in ("site-packages", "dist-packages")
        or each in standard
        or (str(each) in map(os.path.realpath, sys.path) and any(each.glob("*.dist-info")))
        for each in (real, *real.parents)
    )


def summarise(modules: Iterable[str]) -> dict[Path, Summary]:
    found: dict[Path, Summary] = {}
    for name in modules:
        _summarise_members(sys.modules[name], (name,), found, set())
    return found


def _summarise_members(owner: Any, path: Path, found: dict[Path, Summary], seen: set[int]) -> None:
    seen.add(id(owner))
    for key, value in list(_members(owner).items()):
        if isinstance(key, str) and (key.startswith("__") or key == "_abc_impl"):
            continue
        if isinstance(owner, type) and hasattr(type(value), "__get__"):
            continue  # It is a method, or the like.
        is_defined_here = callable(value) and getattr(value, "__module__", None) == path[0]
        if is_defined_here and getattr(value, "__name__", None) == key:
            summary, has_members = Summary("definition", b""), isinstance(value, type)
        else:
            summary = _summary(value)
            is_own = _is_the_projects(sys.modules.get(type(value).__module__))
            has_members = summary.digest is None and (isinstance(value, dict) or is_own)
        found[(*path, key)] = summary
        if has_members and id(value) not in seen and not isinstance(value, enum.EnumMeta):
            _summarise_members(value, (*path, key), found, seen)


def _members(owner: Any) -> Any:
    return owner if isinstance(owner, dict) else getattr(owner, "__dict__", {})


def _summary(value: object) -> Summary:
    generators: list[Any] = []
    try:
        digest = hashlib.sha256(pickling.dumps(value, generators)).digest()
    except Exception:
        return Summary(type(value).__name__, None)
    return Summary(type(value).__name__, digest, bool(generators))


def changes(modules: Iterable[str], workers: dict[Path, Summary]) -> dict[Path, Any]:
    """Return the caller's values that differ from the worker's.

    What cannot be copied, such as a lock, stays as the worker's own import has made it. Raises
    TypeError if the import has made nothing of that type.
    """
    changed: dict[Path, Any] = {}
    for path, ours in summarise(modules).items():
        theirs, value = workers.get(path), _value(path)
        if isinstance(value, types.ModuleType) and value.__name__ == ".".join(map(str, path)):
            continue  # Sending a submodule would import it, whether or not it is needed.
        if ours.digest is None and (not theirs or theirs.kind != ours.kind):
            raise TypeError(
                f"{'.'.join(map(str, path))} cannot be copied to an isolated function, because "
                f"its {ours.kind} cannot be pickled: make it in the function"
            )
        # The caller has to learn how far the worker draws from a generator.
        if ours.digest and (ours != theirs or ours.has_generator):
            changed[path] = value
    return changed


def apply(changed: dict[Path, Any]) -> None:
    for path, value in changed.items():
        owner = _value(path[:-1])
        if isinstance(owner, dict):
            owner[path[-1]] = value
        else:
            setattr(owner, path[-1], value)


def _value(path: Path) -> Any:
    return functools.reduce(lambda owner, key: _members(owner)[key], path[1:], sys.modules[path[0]])
