"""Ctrl-C, the death of Python, and the bar on a terminal."""

import os
import re
import signal
import sys
from pathlib import Path

import gridnode
import numpy as np
import pytest
from harness import wait_until
from samples import ROLL, U0, rolled

ENDLESS = ROLL | {"steps": 2 * 10**9, "output": {"every": 100_000}}


def start(grid, /, popen=None, **options):
    """Returns once the job has written a snapshot."""
    np.save("u0.npy", U0)
    script = f"import gridnode; gridnode.run({ENDLESS}, fields={{'u': 'u0.npy'}}, output='out', **{options})"
    # A test run in the background inherits Ctrl-C ignored.
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); " + script
    python = grid.spawn([sys.executable, "-c", script], "python", **popen or {})
    wait_until(lambda: not python.is_running or list(grid.out.glob("u.*.npy")), "there is a snapshot")
    assert python.is_running, python.log
    return python


def living_in(session):
    """Zombies do not count: reaping an orphan is up to init."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, _, _, its_session = path.read_text().rpartition(")")[2].split()[:4]
        except OSError:
            continue
        found += [path] * (int(its_session) == session and state != "Z")
    return found


def test_ctrl_c_pauses_and_the_next_call_carries_on(grid):
    ours, theirs = os.openpty()
    python, seen = start(grid, {"stderr": theirs}), b""
    os.close(theirs)
    while not re.search(rb"\[[#-]{20}\] +\d+% job: step \d+", seen):
        seen += os.read(ours, 4096)
    (node,) = python.children()
    os.killpg(python.popen.pid, signal.SIGINT)
    while b"KeyboardInterrupt" not in seen:
        seen += os.read(ours, 4096)
    python.exits(-signal.SIGINT)
    os.close(ours)
    assert not living_in(node)
    paused_at = int(re.search(rb"paused at step (\d+)", seen)[1])
    with pytest.warns(UserWarning, match="is not complete"):
        so_far = gridnode.open("out")
    np.testing.assert_array_equal(so_far.u, rolled(int(so_far.step)))
    done = gridnode.run(ENDLESS, fields={"u": U0}, set={"steps": paused_at + 3}, output="out")
    np.testing.assert_array_equal(done.u, rolled(paused_at + 3))
    assert grid.summary()["resumed_from"] == paused_at


@pytest.mark.long
def test_ctrl_c_pauses_a_job_on_a_grid_too(grid):
    address = grid.found().address
    start(grid, grid=address).send(signal.SIGINT).exits(-signal.SIGINT, "is paused")
    job = grid.status().job
    assert job["state"] == "paused"
    done = gridnode.run(ENDLESS, fields={"u": U0}, set={"steps": job["step"] + 3}, output="out", grid=address)
    np.testing.assert_array_equal(done.u, rolled(job["step"] + 3))


def test_no_process_outlives_a_killed_python(grid):
    python = start(grid)
    (node,) = python.children()
    assert len(living_in(node)) > 1
    python.kill()
    wait_until(lambda: not living_in(node), "the node and its worker have ended")
