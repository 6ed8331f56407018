"""More than 2^32 cells. Needs 14 GiB of memory and 13 GiB of disk: pytest tests/system -m large"""

import os
import shutil

import numpy as np
import pytest
from models import write_job

SHAPE = (1031, 2053, 2039)
MODULUS = 251  # a prime, so that an index cut to 32 bits gives another value
MOST_CLIENT_BYTES = 256 << 20


@pytest.mark.large
def test_cells_past_two_to_the_32_are_in_their_places(grid):
    source = f"STAGE(init) {{ NEXT(u) = CELL % {MODULUS}; }}  STAGE(update) {{ NEXT(u) = u(-1,0,0); }}"
    keys = {"steps": 2, "type": "u8", "radius": [1, 0, 0], "boundary": "periodic", "checkpoint": {"copies": 1}}
    job = write_job(grid.folder, shape=list(SHAPE), fields={"u": {}}, source=source, **keys)
    grid.found(memory="7G")
    grid.grow("n1", memory="7G")
    client = grid.ctl("submit", job, wait=True, output=grid.out)
    _, status, usage = os.wait4(client.popen.pid, 0)
    assert status == 0, client.log
    assert usage.ru_maxrss * 1024 < MOST_CLIENT_BYTES
    grid.kill(*grid.nodes)
    u = np.load(grid.out / "u.npy", mmap_mode="r")
    assert (u.shape, u.dtype, u.size > 2**32) == (SHAPE, np.uint8, True)
    ramp = (np.arange(u[0].size + MODULUS) % MODULUS).astype(np.uint8)
    for i, plane in enumerate(u):
        first = (i - 2) % SHAPE[0] * plane.size % MODULUS
        assert np.array_equal(plane.ravel(), ramp[first : first + plane.size]), f"plane {i}"
    for folder in grid.out, grid["root"].state, grid["n1"].state:
        shutil.rmtree(folder)
