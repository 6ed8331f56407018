"""Workers whose memory goes bad, by tests/system/defect.c."""

import signal

import numpy as np
import pytest
from harness import BIN, wait_until
from models import GENTLE

EVERY = 500
OUTPUTS = [f"output.every={EVERY}", f"output.probes.corner={{field: u, points: [[0, 0]], every: {EVERY}}}"]


class Defect:
    def __init__(self, grid):
        self.trigger = grid.folder / "defect"
        self.env = {"LD_PRELOAD": str(BIN / "tests/system/defect.so"), "DEFECT_FILE": str(self.trigger)}


@pytest.fixture
def defect(grid):
    return Defect(grid)


def snapshots(grid):
    return {int(path.name.split(".")[1]): path for path in grid.out.glob("u.*.npy")}


def newest_snapshot_is_wrong(grid, parity):
    found = snapshots(grid)
    return found and (np.load(found[max(found)]) != parity.after(max(found))).any()


def check_outputs(grid, parity):
    steps = range(EVERY, grid.summary()["steps"] + 1, EVERY)
    assert sorted(snapshots(grid)) == list(steps)
    for step in steps:
        parity.check(step, name=snapshots(grid)[step].name)
    assert np.load(grid.out / "corner.npy")[:, 0].tolist() == [parity.after(step)[0, 0] for step in [0, *steps]]


def until_past(grid, step, via=None):
    grid.until(lambda status: status.job["state"] == "running" and status.job["step"] > step, "it is far on", via)


def test_a_worker_that_errs_now_and_then_is_barred_and_all_that_it_has_spoiled_is_replaced(grid, parity, defect):
    grid.found(**GENTLE)
    grid.grow("sound", **GENTLE)
    grid.grow("bad", env=defect.env, **GENTLE)
    client = grid.ctl("submit", parity.path, wait=True, output=grid.out, set=[*OUTPUTS, "verify=off"])
    grid.until_working(["root", "sound", "bad"])
    defect.trigger.touch()
    wait_until(lambda: newest_snapshot_is_wrong(grid, parity), "a wrong snapshot is in the folder")
    client.send(signal.SIGINT).exits(130)

    number = grid.submit(parity.path, set=OUTPUTS)
    grid["root"].says(rf"job {number}: device 0 \(.+\) of bad computed wrongly after step \d+, and is barred")
    grid.until_working(["root", "sound"])  # from its input, which no client is there to supply
    grid.until_checkpoint()
    grid.kill("root")
    grid.until_working(["sound"])
    nodes = grid.until_members(["sound", "bad"]).nodes
    assert (nodes["bad"]["state"], nodes["sound"]["state"]) == ("barred", "working")
    assert "gridctl trust bad" in nodes["bad"]["reason"]

    until_past(grid, max(snapshots(grid)))
    summary = parity.finish(sets=OUTPUTS)
    assert "are deleted, to be computed again" in grid.processes[-1].log
    assert "bad" not in [node["name"] for node in summary["nodes"]]
    check_outputs(grid, parity)


def test_a_lone_worker_that_errs_is_caught_and_its_job_waits_until_it_is_trusted(grid, parity, defect):
    root = grid.found(parity.path, env=defect.env, set=OUTPUTS, **GENTLE)
    wait_until(lambda: snapshots(grid), "a snapshot is in the folder")
    defect.trigger.touch()
    root.says("no healthy device is left: device 0 of root is barred")
    wait_until(lambda: not snapshots(grid), "the folder is emptied")
    defect.trigger.unlink()
    grid.ctl("trust", "nobody").exits(2, "no node named nobody")
    grid.ctl("trust", "root").exits(0)
    until_past(grid, EVERY)
    parity.finish()
    check_outputs(grid, parity)


def test_a_fetch_keeps_the_results_of_a_finished_job_that_nothing_would_compute_again(grid, parity, defect):
    root = grid.found(env=defect.env, **GENTLE)
    early = {"wait": True, "output": grid.out, "set": ["name=early", "steps=8"]}
    number = int(grid.ctl("submit", parity.path, **early).exits().printed)
    grid.submit(parity.path)  # it starts from the other's checkpoint
    defect.trigger.touch()
    root.says("and is barred")
    grid.ctl("fetch", number, output=grid.out).exits(1, "may be wrong too")
    parity.check(8)
    assert grid.summary()["steps"] == 8


def test_verify_full_catches_one_flipped_bit_and_keeps_the_checkpoint(grid, parity, defect):
    root = grid.found(parity.path, env=defect.env | {"DEFECT_ONCE": "1"}, set=[*OUTPUTS, "verify=full"], **GENTLE)
    checkpoint = grid.until_checkpoint(EVERY)
    defect.trigger.touch()
    root.says(r"of root computed wrongly after step \d+, and is barred\n")
    assert grid.until_state("waiting").job["checkpoint_step"] >= checkpoint
    defect.trigger.unlink()
    grid.ctl("trust", "root").exits(0)
    parity.finish()
    check_outputs(grid, parity)
