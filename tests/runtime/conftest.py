import os

import pytest

from tests.conftest import OTHER_BACKENDS
from tests.runtime.support import PASSES
from tools.proof.claims import On
from tools.proof.lab import Lab

MOST_WORKERS = 4  # Each needs about 1 GB.


@pytest.fixture(scope="session")
def lab(request):
    is_under_xdist = hasattr(request.config, "workerinput")
    workers = 1 if is_under_xdist else min(os.cpu_count() or 1, MOST_WORKERS)
    with Lab(request.config.getoption("tensorflow_python"), workers) as lab:
        if not is_under_xdist:  # There, this process does not know which tests it will be given.
            start_selected_claims(lab, request.session.items)
        yield lab


@pytest.fixture(scope="session", params=OTHER_BACKENDS, ids=lambda backend: backend.value)
def other_lab(request):
    backend = request.param
    if not (python := request.config.getoption(f"{backend.value}_python")):
        pytest.skip(f"it needs --{backend.value}-python")
    with Lab(python, workers=1, backend=backend) as lab:
        yield lab


def start_selected_claims(lab, items):
    """So that every core is busy while the tests wait for their results one by one."""
    for item in items:
        claim = item.callspec.params.get("claim") if hasattr(item, "callspec") else None
        if claim and "lab" in item.fixturenames and On.of(lab.target) in claim.runs_on:
            for job in claim.jobs(PASSES).values():
                lab.submit(job)
