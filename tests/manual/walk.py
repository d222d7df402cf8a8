"""Follows a page of the manual as a reader would, in a copy of the examples."""

import os
import re
import shutil
import signal
import subprocess
import sysconfig
from contextlib import contextmanager, suppress
from pathlib import Path

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# What differs between runs. A place, such as app.py:12, has to be the same.
VARYING = [
    (r"\b[\d.,]+ (B|[KMG]iB)\b", "SIZE"),
    (r"[▁-█]+", "CURVE"),
    (r"\b[\d.]+s\b", "TIME"),
    (r"kernel cache|registered gradients", "CAUSE"),  # It depends on the TensorFlow.
    (r"[ \t]+", " "),
]


def is_shown(expected, output):
    """Whether the output is the page's text, in which `...` stands for anything."""
    for pattern, name in VARYING:
        expected, output = re.sub(pattern, name, expected), re.sub(pattern, name, output)
    pieces = re.split(r"\s*\.\.\.\s*", expected.strip())
    return bool(re.fullmatch(".*".join(map(re.escape, pieces)), output.strip(), re.DOTALL))


class Walk:
    def __init__(self, page, folder, examples="examples", replacements=()):
        text = (ROOT / "docs" / page).read_text(encoding="utf-8")
        for old, new in replacements:
            text = text.replace(old, new)
        self.steps = [
            (kind, step)
            for kind, block in BLOCK.findall(text)
            for step in (re.split(r"(?m)^\$ ", block)[1:] if kind == "console" else [block])
        ]
        self.folder = Path(shutil.copytree(ROOT / examples, folder / "walk"))
        path = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
        self.environment = {**os.environ, "PATH": path, "PYTHONUNBUFFERED": "1"}

    def take(self, kind):
        found, text = self.steps.pop(0)
        assert found == kind, text
        return text

    @contextmanager
    def running(self, step, status=0):
        """Run a command during the block, and then check it. Yield the file of its output."""
        command, _, expected = step.partition("\n")
        log = self.folder.with_name(f"{len(os.listdir(self.folder.parent))}.log")
        options = {"cwd": self.folder, "env": self.environment, "start_new_session": True}
        with open(log, "wb") as file:
            process = subprocess.Popen(
                command, shell=True, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options
            )
        try:
            yield log
            process.wait(timeout=300)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            output = log.read_text(encoding="utf-8")
            print(f"$ {command}\n{output}")  # pytest shows this if the test fails.
        assert process.returncode == status
        assert is_shown(expected, output), expected

    def run(self, status=0, step=None):
        """Run the page's next command, and return its output."""
        with self.running(step or self.take("console"), status) as log:
            pass
        return log.read_text(encoding="utf-8")

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def diff(self):
        """Return the text before and after the page's next diff."""
        lines = self.take("diff").splitlines(keepends=True)
        return ["".join(each[1:] for each in lines if each[0] != sign) for sign in "+-"]
