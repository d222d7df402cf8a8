"""Ties each piece of advice in a finding to the fixed sample that proves it."""

from __future__ import annotations

import re

from flake8_keras_leaks.findings import Finding

from .claims import Claim
from .rules import Proof, proofs

# The parts of a message or its help that advise nothing by themselves.
REMARKS = (
    r" (first in each \w+|too)\b",
    r", if every run may start from the same weights",
    r"clear_session\(\) (is not enough|would reset) [\w ]+",
    r"The fix takes release\(\) from one file, \S+ and so adds no dependency",
    r"Only the end of its process frees it",
    r"The numbers will differ from those before",
)
# These take their advice from one place, rules/helpers/discarded.py, so they share its proofs.
DISCARDED_MODEL = {"KLK101", "KLK102", "KLK103", "KLK105", "KLK108"}


def advised_fixes(finding: Finding, proof: Proof) -> list[Claim]:
    """Return the fixes that a finding advises. Raises LookupError if one has no sample."""
    said = f"{finding.message.rpartition('; ')[2]}. {finding.help}"
    rest, fixes = re.sub("|".join(REMARKS), "", said), []
    family = DISCARDED_MODEL if proof.code in DISCARDED_MODEL else {proof.code}
    # The example's own fix comes first, so that another's success cannot hide its failure.
    relatives = [each for each in proofs() if each.code in family]
    relatives.sort(key=lambda each: (each != proof, each.code != proof.code))
    offered = [(words, fix) for each in relatives for fix in each.fixes for words in fix.advice]
    for words, fix in sorted(offered, key=lambda each: -len(each[0])):  # One may begin another.
        if words in rest:
            rest = rest.replace(words, "")
            fixes.append(fix)
    if not fixes or re.sub(r"\b[Oo]r\b|[,. ]", "", rest):
        raise LookupError(
            f"no fix in {proof.code}'s proof.toml has the advice {rest!r}, in {said!r}"
        )
    return fixes
