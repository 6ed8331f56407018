"""Runs examples on other OpenCL drivers, inside the sandbox, and compares their bits with those of the system's.

GRID_TEST_VENDORS lists the drivers' folders of .icd files, with colons between them. tools/other-pocl sets it.
"""

import os
from hashlib import sha256

import pytest
from harness import ROOT, Grid

pytestmark = pytest.mark.drivers

# The last has so many steps that the GPU driver fuses them, and its `until` ends it early.
JOBS = {
    "heat": ("heat", "shape=[30, 40, 100]", "steps=100"),
    "channel": ("channel", "shape=[4, 16, 32]", "steps=100"),
    "ising": ("ising", "shape=[128, 128]", "steps=50"),
    "fused": ("heat", "shape=[24, 40, 100]", "steps=1000000", "monitor.until=heat < 2000000"),
}


def run(grid, job, env, threads):
    """Gives a hash of each of its arrays and its monitor."""
    name, *settings = JOBS[job]
    root = grid.start("root", ROOT / "examples" / name / f"{name}.yaml", set=settings, env=env, threads=threads)
    assert "kernels can use" not in root.exits(0).log
    files = [*grid.out.glob("*.npy"), *grid.out.glob("*.csv")]
    return {path.name: sha256(path.read_bytes()).hexdigest() for path in files}


@pytest.fixture(scope="module", params=JOBS)
def reference(request, tmp_path_factory):
    grid = Grid(tmp_path_factory.mktemp("reference"))
    try:
        return request.param, run(grid, request.param, {}, 1)
    finally:
        grid.close()


@pytest.mark.parametrize("driver", ["cpu", "gpu"])
@pytest.mark.parametrize("vendors", os.environ.get("GRID_TEST_VENDORS", "/etc/OpenCL/vendors").split(":"))
def test_the_bits_are_the_same(grid, reference, vendors, driver):
    job, expected = reference
    # One thread takes PoCL's basic device, and two its threaded one.
    threads = 1 if job in ("heat", "ising") else 2
    found = run(grid, job, {"OCL_ICD_VENDORS": vendors, "GRID_DRIVER": driver, "GRID_KERNEL_CACHE": ""}, threads)
    assert expected
    assert found == expected
    assert any(grid["root"].state.glob("cache/**/gn_fused")) == (job == "fused" and driver == "gpu")
