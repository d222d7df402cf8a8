"""The cache is told of all that an analysis reads."""

import io
import os
import sys

import pytest

from flake8_keras_leaks.analysis.engine import Linter
from flake8_keras_leaks.project import reads
from tests.rules.snippets import SNIPPETS, write

PROJECTS = [each for each in SNIPPETS if len(each.files) > 1]
each_project = pytest.mark.parametrize("snippet", PROJECTS, ids=lambda snippet: snippet.name)


def scripts(snippet):
    return {name: text for name, text in snippet.files.items() if name.endswith(".py")}


def questions(linter, text, path):
    linter.reaches_keras(text, path)  # The gate runs each time, so its reads are not stored.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(linter._gate, "admits", lambda *_: True)
        with linter._sources.reads.recording() as recording:
            linter.check(text, path)
    # A file that was imported before it is linted has had its saved text read too.
    return set(reads.questions_in(recording)) - {("Sources._text", str(path))}


@each_project
def test_no_cache_hides_a_read_from_a_later_file(tmp_path, snippet):
    write(tmp_path, snippet.files)
    used = Linter()
    for name, text in scripts(snippet).items():
        used.check(text, tmp_path / name)
    for name, text in scripts(snippet).items():
        assert questions(used, text, tmp_path / name) == questions(Linter(), text, tmp_path / name)


@each_project
def test_the_disk_is_read_only_to_answer_a_question(tmp_path, monkeypatch, snippet):
    write(tmp_path, snippet.files)
    unnoted, noted = [], []

    def watched(function):
        def call(path=".", *arguments, **options):
            frame, stack = sys._getframe(), []
            while frame := frame.f_back:
                stack.append((frame.f_code.co_filename, frame.f_code.co_name))
            # The settings are a part of the key.
            is_noted = (reads.__file__, "answer") in stack or any(e[1] == "settings" for e in stack)
            if str(path).startswith(str(tmp_path)):
                (noted if is_noted else unnoted).append((path, stack[:5]))
            return function(path, *arguments, **options)

        return call

    for owner, name in [(io, "open"), *((os, e) for e in ("stat", "lstat", "listdir", "scandir"))]:
        monkeypatch.setattr(owner, name, watched(getattr(owner, name)))
    for name, text in scripts(snippet).items():
        Linter().check(text, tmp_path / name)
    assert noted
    assert not unnoted
