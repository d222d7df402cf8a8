"""Reads the small projects in projects/.

`### name` starts a project, and `--- path` one of its files (main.py until then). A line that ends
in `# KLK101` must get that finding, and no other line may get any. What stands before the first
project of a file is put at the top of each main.py.
"""

import re
from pathlib import Path
from typing import NamedTuple

from flake8_keras_leaks.analysis.engine import Linter

MARK = re.compile(r"# (KLK\d{3}(?: KLK\d{3})*)$")


class Snippet(NamedTuple):
    name: str
    files: dict

    @property
    def expected(self):
        return sorted(
            (path, number, code)
            for path, text in self.files.items()
            for number, line in enumerate(text.splitlines(), 1)
            if (mark := MARK.search(line))
            for code in mark[1].split()
        )


def read_snippets():
    for file in sorted(Path(__file__).with_name("projects").glob("*.txt")):
        prelude, *projects = re.split(r"^### ", file.read_text(encoding="utf-8"), flags=re.M)
        for project in projects:
            name, _, text = project.partition("\n")
            main, *others = re.split(r"^--- (.*)\n", text, flags=re.M)
            files = {"main.py": prelude + main} if main.strip() else {}
            files.update(zip(others[::2], others[1::2], strict=True))
            yield Snippet(f"{file.stem}: {name}", files)


def write(folder, files):
    (folder / "setup.cfg").touch()
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text, encoding="utf-8")


def lint(folder, files, **options):
    write(folder, files)
    linter = Linter(**options)
    return [
        finding
        for path, text in files.items()
        if path.endswith(".py") and not text.startswith("# Does not parse")
        for finding in linter.check(text, folder / path)
    ]


def marks(folder, findings):
    return sorted((f.path.relative_to(folder).as_posix(), f.span.line, f.code) for f in findings)


SNIPPETS = list(read_snippets())
