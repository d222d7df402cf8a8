"""The package keeps to what docs/maintainers/architecture.md says of it."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "flake8_keras_leaks"
PAGE = (ROOT / "docs/maintainers/architecture.md").read_text(encoding="utf-8")


def test_every_path_on_the_page_exists():
    paths = re.findall(r"`([\w/]+(?:/|\.py|\.toml))`", PAGE)
    assert paths
    missing = [e for e in paths if not (ROOT / e).exists() and not any(PACKAGE.glob(f"**/{e}"))]
    assert missing == []


def test_every_folder_is_on_the_page_and_has_its_tests():
    folders = [each.parent.name for each in PACKAGE.glob("*/__init__.py")]
    assert folders
    assert [e for e in folders if f"`{e}/`" not in PAGE or not (ROOT / "tests" / e).is_dir()] == []


def test_no_class_name_has_two_meanings():
    files = (each for each in PACKAGE.rglob("*.py") if "samples" not in each.parent.parts)
    names = Counter(n for e in files for n in re.findall(r"(?m)^class (\w+)", e.read_text("utf-8")))
    assert names
    assert [name for name, count in names.items() if count > 1] == []
