"""The recorded figures, and the pages that are made from them, are those of today's code."""

import re

import pytest

from flake8_keras_leaks.pages import figures
from tools import measure
from tools.docs import text
from tools.write_docs import DOCS, plot_is_current

from .support import VERSIONS

WRITE = "run `python -m tools.write_docs`"
MEASURE = "run `python -m tools.measure --only-changed PYTHON`"

each_version = pytest.mark.parametrize("on", VERSIONS, ids=lambda on: on.name)


def recorded(on):
    return figures.recorded()["{}.{}".format(*VERSIONS[on])]["scripts"]


def claims(on):
    return {claim.script.name: claim for claim in measure.all_claims() if on in claim.runs_on}


@each_version
def test_the_figures_are_from_the_scripts_as_they_are_now(on):
    digests = {name: measure.digest(claim) for name, claim in claims(on).items()}
    assert {name: run["digest"] for name, run in recorded(on).items()} == digests, MEASURE


@each_version
def test_the_figures_bear_out_every_claim(on):
    verdicts = {name: measure.recorded_verdicts(run) for name, run in recorded(on).items()}
    assert verdicts == {name: claim.expected(on) for name, claim in claims(on).items()}


def test_the_pages_are_current():
    files = [DOCS / "measurements.md", *DOCS.glob("rules/*")]
    on_disk = {file.relative_to(DOCS).as_posix(): file.read_text("utf-8") for file in files}
    assert on_disk == text.pages(), WRITE


def test_the_plot_is_current():
    assert plot_is_current(), WRITE


def test_every_link_leads_to_a_file():
    links = [
        (DOCS / name).parent / target
        for name, page in text.pages().items()
        for target in re.findall(r"\]\(([\w./-]+\.(?:md|svg))", page)
    ]
    assert links
    assert [link for link in links if not link.exists()] == []
