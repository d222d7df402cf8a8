"""The recorded figures, and the pages that are made from them, are those of today's code."""

import re

import pytest

from flake8_keras_leaks.pages import figures, samples
from flake8_keras_leaks.settings import parse_version
from tools import measure
from tools.docs import text
from tools.proof.claims import VERSIONS, On
from tools.write_docs import DOCS, plot_is_current

from .support import linter

WRITE = "run `python -m tools.write_docs`"
MEASURE = "run `python -m tools.measure --only-changed PYTHON`"

each_version = pytest.mark.parametrize("version", measure.all_recorded())


def recorded(version):
    return measure.all_recorded()[version]["scripts"]


def claims(version):
    return measure.claims_for(parse_version(version))


def test_each_run_of_releases_has_its_figures():
    assert sorted(map(parse_version, figures.versions())) == sorted(VERSIONS.values())


@each_version
def test_the_figures_are_from_the_scripts_as_they_are_now(version):
    digests = {name: measure.digest(claim) for name, claim in claims(version).items()}
    assert {name: run["digest"] for name, run in recorded(version).items()} == digests, MEASURE


@each_version
def test_the_figures_bear_out_every_claim(version):
    on = On.of(parse_version(version))
    verdicts = {name: measure.recorded_verdicts(run) for name, run in recorded(version).items()}
    assert verdicts == {name: claim.expected(on) for name, claim in claims(version).items()}


@each_version
def test_clearing_is_advised_on_just_the_releases_where_it_is_measured_to_work(version, tmp_path):
    cleared = recorded(version)["model-in-loop/fixed_clear_session"]["costs"]["kept"]
    source = samples.sample("model-in-loop/leaky").code
    [finding] = linter(parse_version(version)).check(source, tmp_path / "a.py")
    assert ("clear_session()" in finding.message) != cleared["costly"]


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
