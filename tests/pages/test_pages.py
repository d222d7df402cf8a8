"""The recorded figures, and the pages that are made from them, are those of today's code."""

from copy import deepcopy

import pytest

from flake8_keras_leaks.knowledge.costs import COSTS, costs_of, sure_cures
from flake8_keras_leaks.knowledge.targets import parse_version
from flake8_keras_leaks.pages import figures, rule_page
from tools import measure
from tools.docs import screenshot, text
from tools.proof.claims import VERSIONS, On
from tools.proof.rules import proofs
from tools.proof.table import evidence
from tools.write_docs import DOCS, SCREENSHOT, plot_is_current

MEMORY = ("kept", "uncollected")
PROVE = "run `python -m tools.prove`"
WRITE = "run `python -m tools.write_docs`"
MEASURE = "run `python -m tools.measure --only-changed PYTHON`"

each_version = pytest.mark.parametrize("version", measure.all_recorded())


def recorded(version):
    return measure.all_recorded()[version]["scripts"]


def claims(version):
    return measure.claims_for(measure.target_of(version))


def test_each_run_of_releases_has_its_figures():
    assert sorted(map(parse_version, figures.versions())) == sorted(VERSIONS.values())


@each_version
def test_the_figures_are_from_the_scripts_as_they_are_now(version):
    digests = {name: measure.digest(claim) for name, claim in claims(version).items()}
    found = {name: run["digest"] for name, run in recorded(version).items()}
    assert found.items() <= digests.items(), MEASURE
    # Only the releases that a rule's page shows need the figures of each new sample.
    assert version not in figures.versions() or found == digests, PROVE


@each_version
def test_the_figures_bear_out_every_claim(version):
    on = On.of(measure.target_of(version))
    verdicts = {name: measure.recorded_verdicts(run) for name, run in recorded(version).items()}
    assert verdicts == {name: claims(version)[name].expected(on) for name in verdicts}


# Too little is measured on the oldest releases, so the table takes them to be like 2.10.
@pytest.mark.parametrize(
    "version", [v for v in measure.all_recorded() if On.of(measure.target_of(v)) is not On.OLDEST]
)
def test_the_table_of_costs_says_what_is_measured(version):
    target, compared = measure.target_of(version), 0
    for pattern, scripts in evidence(target.backend).items():
        for cure, name in scripts.items():
            if run := recorded(version).get(name):
                is_kept = costs_of(pattern, target) and cure not in sure_cures(pattern, target)
                assert any(measure.recorded_verdicts(run).get(c) for c in MEMORY) == bool(
                    is_kept
                ), name
                compared += 1
    assert compared


@pytest.mark.parametrize("cost", COSTS, ids=lambda cost: f"{cost.pattern.name} {cost.first}")
def test_each_cure_in_the_table_is_measured(cost):
    versions = [each for each in measure.all_recorded() if cost.applies_to(measure.target_of(each))]
    measured = {name for version in versions for name in recorded(version)}
    scripts = evidence(cost.backend)[cost.pattern]
    assert measured & set(scripts.values())
    assert {scripts[cure] for cure in cost.cures} <= measured


def test_the_pages_are_current():
    files = [DOCS / text.MEASUREMENTS, *DOCS.glob("rules/*")]
    on_disk = {file.relative_to(DOCS).as_posix(): file.read_text("utf-8") for file in files}
    assert on_disk == text.pages(), WRITE


def test_a_page_shows_only_cures_that_are_measured_to_work_on_every_version(monkeypatch):
    assert "+    release()" in rule_page("KLK101")
    assert "+    keras.backend.clear_session()" not in rule_page("KLK101")
    runs = deepcopy(figures.recorded())
    monkeypatch.setattr(figures, "recorded", lambda: runs)
    assert "```diff" in rule_page("KLK107")
    del runs["2.15"]["scripts"]["optimizer-in-loop/fixed_create_once"]
    assert "```diff" not in rule_page("KLK107")
    for each in runs.values():
        each["scripts"].clear()
    assert "has not been measured yet." in rule_page("KLK107")


@pytest.mark.parametrize("code", {proof.code: None for proof in proofs()})
def test_a_page_has_one_example_with_its_cost_and_a_cure(code):
    page = rule_page(code)
    assert (page.count("```python"), page.count("at most.\n"), "```diff" in page) == (1, 1, True)


def test_the_plot_is_current():
    assert plot_is_current(), WRITE


def test_the_screenshot_is_current():
    assert screenshot.is_current(SCREENSHOT), WRITE
