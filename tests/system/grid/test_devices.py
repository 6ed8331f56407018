"""A machine with two devices, of which the first is unfit for the job."""

import re

import numpy as np
import pytest
from harness import BIN
from models import write_job

ONE = {"LD_PRELOAD": str(BIN / "tests/system/odd_card.so"), "ODD_CARD": "flushes"}
TWO = ONE | {"POCL_DEVICES": "pthread pthread"}


@pytest.fixture
def job(grid):
    """It needs 75 MiB, which is more than two devices have under the limit below, and less than one."""
    source = "STAGE(update) { NEXT(u) = u(0, 0) + 1; }"
    return write_job(grid.folder, shape=[2560, 2560], steps=2, fields={"u": {"value": 0}}, source=source)


def test_the_list_gives_each_devices_limits(grid):
    lines = grid.run("gridnode", "--list-devices", env=TWO).exits().printed.splitlines()
    assert [line[0] for line in lines] == ["0", " ", "1", " "]
    assert all(re.search(r"Portable Computing Language .*threads: \d+.*buffers of \d", line) for line in lines[1::2])
    assert ["no denormal floats" in line for line in lines[1::2]] == [True, False]


def test_check_goes_on_to_a_device_that_is_fit(grid, job):
    grid.run("gridctl", "check", job, env=ONE).exits(2, "has no denormal floats")
    assert "is valid and compiles" in grid.run("gridctl", "check", job, env=TWO).exits().printed


def test_the_memory_of_an_unfit_device_goes_to_the_other(grid, job):
    root = grid.start("root", job, memory="364M", env=TWO)
    root.exits(0, r"Lending device 0.* 30(\.0)? MiB for jobs.*no denormal", r"Lending device 1.* 30(\.0)? MiB for jobs")
    root.says(r"device 0 is skipped for this job: .*no denormal(.*\n)+.*device 1 has 20\d.* MiB for this job")
    assert np.all(np.load(grid.out / "u.npy") == 2)
