"""One measured run of the program: as it is, or with the fixes applied in memory."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from flake8_keras_leaks.documents.code import Code
from flake8_keras_leaks.findings import NOT_ANALYSED, Finding
from flake8_keras_leaks.measure.child.meter import INCONCLUSIVE
from flake8_keras_leaks.measure.confirm.plan import Plan
from flake8_keras_leaks.measure.confirm.sites import CodeByPath, after_fixes, is_changed, locate
from flake8_keras_leaks.measure.verdict import Verdict


def plan_as_it_is(findings: Sequence[Finding], sources: CodeByPath, passes: int) -> Plan:
    """Return the plan for the unchanged program. Each site has the index of its finding."""
    sites = {index: locate(finding, sources) for index, finding in enumerate(findings)}
    return Plan({index: site for index, site in sites.items() if site}, sources, passes)


def plan_with_fixes(
    plan: Plan, sources: CodeByPath, fixed_texts: Mapping[Path, str], passes: int
) -> tuple[Plan, set[int]]:
    """Return the plan for the fixed program, and the sites that a fix touches.

    The other sites are measured too, so that their growth is not attributed to a fixed one.
    """
    changed = {
        path: Code(text, path) for path, text in fixed_texts.items() if text != sources[path].source
    }
    fixed = {**sources, **changed}
    found = {index: after_fixes(site, fixed) for index, site in plan.sites.items()}
    sites = {index: site for index, site in found.items() if site}
    touched = {index for index, site in sites.items() if is_changed(plan.sites[index], site)}
    return Plan(sites, fixed, passes, changed), touched


def unmeasured(finding: Finding) -> Verdict:
    return Verdict(INCONCLUSIVE, "not analysed" if finding.code == NOT_ANALYSED else "no loop")
