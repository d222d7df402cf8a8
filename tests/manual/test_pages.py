"""The manual is short and whole, and no link in any page is broken."""

import re

import pytest

from flake8_keras_leaks import cli
from tests.manual.walk import BLOCK, ROOT

MANUAL = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
REFERENCES = {"check": "command", "init": "command", "watch": "confirm", "confirm": "confirm"}


def prose(page):
    return BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings}


def test_the_manual_can_be_read_in_half_an_hour():
    assert sum(len(page.read_text(encoding="utf-8").split()) for page in MANUAL) <= 9000


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_leads_to_its_file_and_heading(page):
    broken = []
    for name, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", prose(page)):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []


@pytest.mark.parametrize(("command", "page"), REFERENCES.items())
def test_every_option_is_in_the_reference(command, page):
    parameters = cli.main.get_command(None, command).params
    options = [each.opts[0] for each in parameters if each.opts[0].startswith("-")]
    words = re.findall(r"[\w-]+", (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8"))
    assert options and [each for each in options if each not in words] == []
