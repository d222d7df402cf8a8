"""Keeps results on disk, each with the questions that it rests on.

The cache only saves time, so whatever goes wrong with it counts as a miss. An entry is JSON under
gzip, whose checksum shows any damage.
"""

from __future__ import annotations

import gzip
import hashlib
import json
import os
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from flake8_keras_leaks.project.plain_data import from_plain, to_plain
from flake8_keras_leaks.project.reads import Question, Reads, questions_in

T = TypeVar("T")

FOLDER = ".keras_leaks_cache"
MOVED_TO = "KERAS_LEAKS_CACHE_DIR"
MOST_BYTES = 50_000_000
BLOCK = 4096  # What the smallest file takes on most disks.
ENTRY = re.compile(r"[0-9a-f]{32}\.json\.gz(\.\d+)?")  # With a process's number, half written.
MARKS = {".gitignore": "*\n", "CACHEDIR.TAG": "Signature: 8a477f597d28d172789f06886806bc55\n"}
PACKAGE = os.path.dirname(os.path.dirname(__file__))
NOT_READ_TO_LINT = {"__pycache__", "samples", "measure"}
LIBRARIES = ("libcst", "packaging")


class Key(NamedTuple):
    """Both have a `repr` that shows all of them."""

    slot: object  # A result replaces the one before it in its slot, so edits leave nothing behind.
    inputs: object  # All else that it was given.


class Cache:
    """`repository` is the folder that the cache goes in, unless the environment moves it."""

    def __init__(self, reads: Reads, repository: str) -> None:
        moved_to = os.environ.get(MOVED_TO)
        # The user's folder may have other things in it, which git must not come to ignore.
        self._folder = Path(moved_to or Path(repository, FOLDER), "findings")
        # A checkout could bring entries that hide its findings. Their author can know our paths
        # and versions, but not the moment at which we were installed.
        self._installed = None if moved_to else os.stat(PACKAGE).st_ctime_ns
        self._reads = reads
        self._digest_of_answer = cache(lambda question: _digest(reads.answer(question)))
        self._is_prepared = False

    def result(
        self,
        key: Key,
        compute: Callable[[], T],
        records: Iterable[type],
        is_lasting: Callable[[T], bool] = lambda result: True,
    ) -> T:
        """Return the stored result if it still holds, and else compute and store it."""
        # A hook has an environment of its own, and may have another version.
        file = self._folder / f"{_digest((key.slot, sys.prefix))}.json.gz"
        inputs = _digest((key.inputs, _our_version(), self._installed))
        with suppress(Exception):  # A missing or damaged entry can fail in any way.
            entry = json.loads(gzip.decompress(file.read_bytes()))
            if entry["inputs"] == inputs and entry["answers"] == self._answers(entry["questions"]):
                stored: T = from_plain(entry["result"], records)
                return stored
        with self._reads.recording() as recording:
            result = compute()
        if is_lasting(result):
            questions = _grouped(questions_in(recording))
            entry = {"inputs": inputs, "questions": questions, "answers": self._answers(questions)}
            with suppress(OSError):
                self._write(file, json.dumps(entry | {"result": to_plain(result)}))
        return result

    def _answers(self, groups: list[list[Any]]) -> str:
        return _digest("".join(map(self._digest_of_answer, _ungrouped(groups))))

    def _write(self, file: Path, text: str) -> None:
        if not self._is_prepared:
            self._prepare()
        partial = file.with_name(f"{file.name}.{os.getpid()}")
        try:
            with partial.open("xb") as stream:
                stream.write(gzip.compress(text.encode(), compresslevel=1))
            os.replace(partial, file)
        finally:
            partial.unlink(missing_ok=True)

    def _prepare(self) -> None:
        """Make the folder, and delete the oldest entries beyond the limit."""
        self._folder.mkdir(parents=True, exist_ok=True)
        for name, text in MARKS.items():
            mark = self._folder / name
            if not mark.is_symlink() and not (mark.exists() and mark.stat().st_size):
                mark.write_text(text, encoding="ascii")
        self._is_prepared = True
        entries = [(e.stat(), e) for e in self._folder.iterdir() if ENTRY.fullmatch(e.name)]
        total = 0
        for status, file in sorted(entries, key=lambda each: -each[0].st_mtime_ns):
            total += max(status.st_size, BLOCK)
            if total > MOST_BYTES:
                file.unlink(missing_ok=True)


def _grouped(questions: Iterable[Question]) -> list[list[Any]]:
    """Write once what many questions share, as the folder in which names were looked for."""
    groups: dict[Question, list[str]] = defaultdict(list)
    for question in questions:
        groups[question[:-1]].append(question[-1])
    return [[to_plain(start), ends] for start, ends in groups.items()]


def _ungrouped(groups: list[list[Any]]) -> Iterator[Question]:
    starts = from_plain(["list", *(start for start, _ in groups)])
    return ((*start, end) for start, (_, ends) in zip(starts, groups, strict=True) for end in ends)


@cache
def _our_version() -> str:
    """Return a digest of the linter's own files, since two commits can have one version number."""
    found = hashlib.sha256(repr([sys.version, *map(metadata.version, LIBRARIES)]).encode())
    for folder, folders, names in os.walk(PACKAGE):
        folders[:] = sorted(set(folders) - NOT_READ_TO_LINT)
        for name in sorted(names):
            with open(os.path.join(folder, name), "rb", buffering=0) as file:
                found.update(os.fsencode(name) + file.readall())
    return found.hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]
