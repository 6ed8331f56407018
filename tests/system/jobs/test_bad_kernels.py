"""A kernel that goes wrong costs a worker or its own job, and never a node."""

import os
import signal

import numpy as np
import pytest
from models import assert_same_bits, write_job

SHAPE = [64, 50]
HANGS, CRASHES, TURNS_NAN, READS_TOO_FAR, BEHAVES = range(5)
# Scalars choose the fault, so that all these tests share one compile.
SOURCE = f"""
STAGE(update) {{
    NEXT(heat) = heat(0,0) + 1;
    if (STEP != when || I != 41 || J != 7)
        return;
    for (volatile int stuck = fate == {HANGS}; stuck;)
        ;
    if (fate == {CRASHES})
        *(volatile global int *)(size_t)(8 * J) = 1;
    if (fate == {TURNS_NAN})
        NEXT(heat) = NAN;
    if (fate == {READS_TOO_FAR})
        NEXT(heat) = heat(0, J - 4);
}}
"""


def doomed_job(grid, fate, when=37):
    scalars = {"fate": {"type": "i32", "value": fate}, "when": {"type": "i32", "value": when}}
    keys = {"shape": SHAPE, "steps": 100, "radius": 1, "boundary": "clamp", "fields": {"heat": {}}}
    return write_job(grid.folder, f"fate{fate}", scalars=scalars, source=SOURCE, **keys)


@pytest.mark.parametrize(("fate", "cause"), [(HANGS, "hangs"), (CRASHES, "(?i)segmentation|SIGSEGV")])
def test_the_job_fails_with_the_cause_and_the_grid_serves_the_next(grid, fate, cause):
    grid.found(timeout=1)
    grid.grow("n1")
    grid.ctl("submit", doomed_job(grid, fate), wait=True).exits(1, cause, r"steps \d+ and \d+")
    grid.until_members(["root", "n1"])
    grid.submit(doomed_job(grid, BEHAVES), wait=True, output=grid.out)
    assert_same_bits(grid.out / "heat.npy", np.full(SHAPE, 100, np.float32))


@pytest.mark.sanitize
def test_nan_fails_the_job_and_leaves_the_last_finite_state(grid):
    job = doomed_job(grid, TURNS_NAN)
    grid.found()
    grid.grow("n1")
    grid.submit(job, set="steps=30", wait=True, output=grid.out)
    failing = grid.ctl("submit", job, set="checkpoint.every=0.001s", wait=True, output=grid.out)
    failing.exits(1, "heat", r"41, ?7", "NaN")
    assert grid.until_state("failed").job["checkpoint_step"] == 37
    assert_same_bits(grid.out / "heat.00000037.npy", np.full(SHAPE, 37, np.float32))
    assert not (grid.out / "summary.json").exists()
    grid.dismiss()


def test_allow_nan_lets_it_through(grid):
    grid.start("root", doomed_job(grid, TURNS_NAN), set="allow_nan=true").exits(0)
    assert np.argwhere(np.isnan(np.load(grid.out / "heat.npy"))).tolist() == [[41, 7]]


@pytest.mark.parametrize(("when", "code"), [(0, 2), (1, 1), (37, 1)])
def test_a_read_past_the_radius_names_the_radius_needed(grid, when, code):
    grid.start("root", doomed_job(grid, READS_TOO_FAR, when)).exits(code, "heat", r"radius.* 3\b")
    assert not (grid.out / "heat.npy").exists()


def test_a_killed_worker_is_replaced(grid, parity):
    parity.launch("n1")
    (worker,) = grid["n1"].children()
    os.kill(worker, signal.SIGKILL)
    grid.until(lambda status: status.job["rollbacks"], "the job has gone back")
    grid.until_working(["root", "n1"])
    assert "lost n1" not in grid["root"].log
    parity.finish()


def test_a_kernel_that_crashes_only_on_the_made_up_input_of_its_trial_runs(grid):
    source = """STAGE(update) {
        if (pointer(0,0) != 7)
            *(volatile global int *)(size_t)(8 * J) = 1;
        NEXT(heat) = heat(0,0) + pointer(0,0);
    }"""
    fields = {"heat": {}, "pointer": {"type": "i32", "from": "sevens.npy", "constant": True}}
    job = write_job(grid.folder, arrays={"sevens.npy": np.full(SHAPE, 7, np.int32)}, steps=100, fields=fields, source=source)
    del grid.env["GRID_SPLIT"]
    root = grid.found(job, min_nodes=2)
    grid.join("n1")
    root.exits(0)
    assert_same_bits(grid.out / "heat.npy", np.full(SHAPE, 700, np.float32))
    assert grid.summary()["rollbacks"] == 0
    assert "a worker is lost" not in root.log + grid["n1"].log
