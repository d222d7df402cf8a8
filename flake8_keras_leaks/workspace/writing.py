"""Replaces a file's content, so that neither an error nor a signal can lose what it held."""

from __future__ import annotations

import os
import shutil
import signal
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from flake8_keras_leaks.workspace.errors import WorkspaceError

ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")


def refuse_other_kinds(file: Path, kind: str, is_of_kind: Callable[[bytes], bool]) -> None:
    """Raise WorkspaceError unless an output file is new, empty, or of the kind to be written."""
    try:
        if not file.exists():
            return
        if file.is_file():
            data = file.read_bytes()
            # An empty file holds nothing to lose, unless it is code, such as an __init__.py.
            if is_of_kind(data) if data.strip() else file.suffix not in (".py", ".ipynb"):
                return
    except OSError as error:
        raise WorkspaceError(f"{file}: cannot be written: {error.strerror}") from error
    raise WorkspaceError(
        f"{file} exists and is not {kind}, so it was left as it is; "
        "name another file, or delete this one"
    )


def write_safely(path: Path, data: bytes) -> None:
    """Replace a file's content, keeping its mode, owner and links. An OSError changes nothing."""
    target = Path(os.path.realpath(path))
    with _signals_postponed():
        is_new = not target.exists()
        target.open("ab").close()  # Fails for a read-only file, which a rename would replace.
        try:
            if target.stat().st_nlink > 1 or not _replace(target, data):
                _overwrite(target, data)
        except OSError:
            if is_new:
                target.unlink()
            raise


def write_new(path: Path, data: bytes) -> None:
    """Write a file that is not there, or raise FileExistsError. An OSError leaves no file."""
    with _signals_postponed():
        file = path.open("xb")
        try:
            with file:
                file.write(data)
        except OSError:
            path.unlink()
            raise


def _replace(target: Path, data: bytes) -> bool:
    """Rename a copy over the file, which is atomic. Return False if that is not permitted."""
    try:
        descriptor, temporary = tempfile.mkstemp(dir=target.parent, prefix=".keras-leaks-")
    except PermissionError:
        return False
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(data)
        theirs, ours = target.stat(), os.stat(temporary)
        if (theirs.st_uid, theirs.st_gid) != (ours.st_uid, ours.st_gid):
            os.chown(temporary, theirs.st_uid, theirs.st_gid)
        shutil.copystat(target, temporary)  # The mode, and any access control list.
        os.utime(temporary)
        os.replace(temporary, target)
    except PermissionError:
        return False
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary)
    return True


def _overwrite(target: Path, data: bytes) -> None:
    """Write into the file itself, so that its hard links see the change."""
    old = target.read_bytes()

    def write_from(offset: int, content: bytes) -> None:
        with target.open("r+b") as file:
            file.seek(offset)
            file.write(content[offset:])

    try:
        write_from(len(old), data)  # The new end comes first, so a full disk harms no old byte.
        write_from(0, data)
    except OSError:
        os.truncate(target, len(old))
        write_from(0, old)
        raise
    os.truncate(target, len(data))


@contextmanager
def _signals_postponed() -> Iterator[None]:
    received: list[int] = []
    numbers = [getattr(signal, name) for name in ENDING_SIGNALS if hasattr(signal, name)]
    handlers = [signal.signal(each, lambda number, _: received.append(number)) for each in numbers]
    try:
        yield
    finally:
        for number, handler in zip(numbers, handlers, strict=True):
            signal.signal(number, handler)
        for number in received:
            signal.raise_signal(number)
