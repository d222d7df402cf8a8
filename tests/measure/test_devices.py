"""A device's memory beside the host's. No test may need a GPU, so a stand-in has its counters."""

import json

import pytest

from tests.measure.support import HELPERS, KIB, MIB

pytestmark = pytest.mark.linux

TORCH = """
from . import cuda


class Tensor:
    device, grad_fn = "cuda:0", None

    def __init__(self, mib):
        self.nbytes = mib << 20
        cuda.allocated += self.nbytes

    def __del__(self):
        cuda.allocated -= self.nbytes
"""
CUDA = """
allocated = 0
is_initialized, device_count = lambda: allocated > 0, lambda: 1
memory_allocated = lambda device: allocated
"""


@pytest.fixture
def on_a_device(project, monkeypatch):
    def on_a_device(body, *options):
        source = "import torch, helpers\nweights, outputs = torch.Tensor(9), []\n"
        source += "for step in range(20):\n" + "".join(f"    {line}\n" for line in body)
        files = {"site-packages/torch/__init__.py": TORCH, "site-packages/torch/cuda.py": CUDA}
        project.write({**files, "main.py": source, "helpers.py": HELPERS})
        monkeypatch.setenv("PYTHONPATH", str(project.root / "site-packages"))
        return project.run("watch", "main.py", *options)

    return on_a_device


def test_each_kind_of_memory_gets_its_own_leak_and_holder(on_a_device):
    body = "outputs.append(torch.Tensor(64))", "helpers.leak(200)"
    device, host = json.loads(on_a_device(body, "--output-format=json").stdout)
    assert (device["memory"], device["line"], device["holder"]) == ("device", 4, "outputs")
    assert (device["device_bytes_per_pass"], device["bytes_per_pass"]) == (64 * MIB, 0)
    assert (host["memory"], host["holder"]) == ("host", "helpers.kept")
    assert host["bytes_per_pass"] == pytest.approx(200 * KIB, rel=0.02)


def test_a_leak_on_the_device_alone_fails_the_run(on_a_device):
    result = on_a_device(["outputs.append(torch.Tensor(64))"])
    assert result.exit_code == 1 and "On the GPU" in result.stdout
    assert "main.py:4 keeps 64 MiB of GPU memory on each pass" in result.stdout


def test_what_waits_for_the_collector_on_the_device_is_reported(on_a_device):
    result = on_a_device(["model = [torch.Tensor(64)]", "model.append(model)"])
    assert result.exit_code == 0
    assert "main.py:3 leaves 64 MiB of garbage on the GPU on each pass" in result.stdout
