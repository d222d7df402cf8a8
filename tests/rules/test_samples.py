"""Holds the linter's word on each sample to what the sample is claimed to cost.

This needs no TensorFlow, so it covers every version. test_on_tensorflow.py proves the claims.
"""

import re
from pathlib import Path

import pytest

from flake8_keras_leaks.analysis.target import environments
from flake8_keras_leaks.findings import START, Finding
from flake8_keras_leaks.knowledge.targets import Target
from flake8_keras_leaks.rules import all_rules
from tests.runtime.support import findings
from tools.proof.advice import advised_fixes
from tools.proof.claims import VERSIONS
from tools.proof.rules import proofs

CODES = [code for code, rule in all_rules().items() if rule.check]
CLAIMS_MEMORY = re.compile(r"\bkeeps\b|\bholds\b|released|not free|freed|pile up")

each_version = pytest.mark.parametrize("on", VERSIONS, ids=lambda on: on.name)
each_proof = pytest.mark.parametrize("proof", proofs(), ids=lambda proof: proof.leaky.script.name)


@pytest.fixture
def lint(on, tmp_path):
    return lambda claim: findings(claim.script.code, tmp_path, Target(VERSIONS[on]))


def works(fix, on):
    return on in fix.runs_on and not any(fix.expected(on).values())


@pytest.mark.parametrize("rule", all_rules().values(), ids=all_rules())
def test_every_rule_has_a_summary_and_a_page(rule):
    assert rule.summary and "\n" not in rule.summary
    headings = [line[3:] for line in rule.sections.splitlines() if line.startswith("## ")]
    assert headings == ["The problem", "The cure", "What stays quiet"]


@pytest.mark.parametrize("code", CODES)
def test_every_rule_has_a_proof(code):
    assert code in {proof.code for proof in proofs()}


@each_proof
def test_a_proof_has_a_cost_and_a_cure_for_it(proof):
    costly = [on for on in VERSIONS if any(proof.leaky.expected(on).values())]
    assert any(works(fix, on) for on in costly for fix in proof.fixes)
    assert all(fix.runs_on for fix in proof.fixes)


@each_version
@each_proof
def test_a_leaky_sample_gets_its_code_once(proof, on, lint):
    """Where it costs nothing it may go free, and a test below holds its message to that."""
    codes = [finding.code for finding in lint(proof.leaky)]
    assert codes == [proof.code] or not (codes or any(proof.leaky.expected(on).values()))


@each_version
@each_proof
def test_a_fix_that_works_is_clean_and_clearing_in_vain_is_flagged(proof, on, lint):
    for fix in proof.fixes:
        codes = [finding.code for finding in lint(fix)]
        if works(fix, on):
            assert codes == [], fix.script.name
        elif fix.script.name.endswith("clear_session") and fix.expected(on)["kept"]:
            assert codes == ["KLK108"], fix.script.name


@each_version
@each_proof
def test_every_fix_that_a_message_advises_works_on_that_version(proof, on, lint):
    for claim in (proof.leaky, *proof.fixes):
        for finding in lint(claim):
            for fix in advised_fixes(finding, proof):
                assert works(fix, on), finding.message


@each_version
@each_proof
def test_a_message_speaks_of_memory_only_where_memory_is_lost(proof, on, lint):
    costs = proof.leaky.costs.items()
    loses_memory = any(cost.total == "bytes" and on in where for cost, where in costs)
    for finding in lint(proof.leaky):
        assert loses_memory or not CLAIMS_MEMORY.search(finding.message)


@each_proof
def test_with_an_unknown_version_the_advice_works_on_every_one(proof, tmp_path, monkeypatch):
    monkeypatch.setattr(environments, "active", list)
    for finding in findings(proof.leaky.script.code, tmp_path, Target()):
        fixes = advised_fixes(finding, proof)
        for on in VERSIONS:
            assert all(works(fix, on) for fix in fixes if on in fix.runs_on), finding.message
            assert any(on in fix.runs_on for fix in fixes), finding.message


def test_advice_with_no_sample_is_refused():
    finding = Finding("KLK101", "a model is built; build it once", Path(), START, help="Or reboot.")
    with pytest.raises(LookupError, match="reboot"):
        advised_fixes(finding, proofs()[0])
