"""Living with a grid: owners who return, planned leaves, steering jobs, upgrades and clocks."""

import json
import shutil
from pathlib import Path

import pytest
from harness import BIN, wait_until
from models import GENTLE, Parity


def assert_no_step_redone(summary):
    assert (summary["rollbacks"], summary["steps_redone"]) == (0, 0)


@pytest.mark.sanitize
def test_a_desktop_steps_aside_for_its_owner_and_returns(grid, parity):
    owner = grid.folder / "owner"
    parity.launch()
    (desktop,) = grid.join("desktop", busy_when=f"test -e {owner}", **GENTLE)
    grid.until_working(["root", "desktop"])
    owner.touch()
    away = grid.until_working(["root"]).nodes["desktop"]
    assert (away["state"], bool(away["reason"])) == ("away", True)
    wait_until(lambda: not desktop.children(), "the worker and its memory are gone")
    owner.unlink()
    grid.until_working(["root", "desktop"])
    assert_no_step_redone(parity.finish())
    grid.dismiss()


def test_a_job_waits_and_says_why_while_every_owner_is_in(grid, parity):
    owner = grid.folder / "owner"
    parity.launch(busy_when=f"test -e {owner}")
    owner.touch()
    assert "no node has a device" in grid.until_state("waiting").job["reason"]
    owner.unlink()
    assert_no_step_redone(parity.finish())


def test_a_busy_test_that_cannot_run_counts_as_the_owner(grid):
    grid.found(busy_when=grid.folder / "missing")
    grid.until(lambda status: status.nodes["root"]["state"] == "away", "the node is away")


def test_leave_at_hands_over_in_time(grid, parity):
    parity.launch()
    (server,) = grid.join("server", leave_at="+9s", **GENTLE)
    server.exits(0, "leaving")
    grid.until_members(["root"])
    assert_no_step_redone(parity.finish())


@pytest.mark.parametrize("name", ["n1", "root"])
def test_a_drained_node_may_be_switched_off(grid, parity, name):
    grid.found(**GENTLE)
    grid.grow("n1", "n2", **GENTLE)
    grid.submit(parity.path)
    grid.until_working(grid.nodes)
    grid.ctl("drain", name, via="n2").exits()
    grid.kill(name)
    grid.until_working(set(grid.nodes) - {name})
    assert_no_step_redone(parity.finish())


@pytest.mark.sanitize
def test_pause_resume_cancel_and_forget(grid, parity):
    root = grid.found(**GENTLE)
    number = grid.submit(parity.path)
    grid.until_progress()
    grid.ctl("pause", number).exits()
    paused = json.loads(grid.ctl("jobs", json=True).exits().printed)
    step = grid.until_state("paused").job["step"]
    assert "paused" in str(paused)
    grid.ctl("fetch", number, now=True, output=grid.out).exits()
    parity.check(step, name=f"u.{step:08}.npy")
    grid.ctl("resume", number).exits()
    follower = grid.ctl("fetch", number, output=grid.out)
    assert grid.until_progress().job["step"] > step
    grid.ctl("forget", number).exits(2, "Cancel it first")
    grid.ctl("cancel", number).exits()
    follower.exits(1, "cancelled")
    grid.ctl("forget", number).exits()
    grid.until(lambda status: not status.jobs, "the job is off the list")
    wait_until(lambda: not list(root.state.glob("store/chunk-*")), "its data is deleted")
    grid.ctl("resume", number).exits(2, "is forgotten")
    grid.ctl("drain", "nobody").exits(2, "no node named nobody")
    grid.dismiss()


def test_a_second_job_says_what_it_waits_for_and_runs_next(grid, parity):
    grid.found(**GENTLE)
    first, other = grid.submit(parity.path), Parity(grid, "other", seed=1)
    grid.until_progress()
    client = grid.ctl("submit", other.path, set="steps=30", wait=True, output=grid.out)
    grid.until(lambda status: len(status.jobs) == 2 and str(first) in (status.job["reason"] or ""), "the second waits")
    grid.ctl("cancel", first).exits()
    client.exits(0)
    other.check(30)


def test_replacing_the_program_under_a_running_node_does_no_harm(grid, parity):
    program = Path(shutil.copy(BIN / "gridnode", grid.folder))
    grid.found(program=program)
    program.unlink()
    shutil.copy(shutil.which("false"), program)
    grid.submit(parity.path, set="steps=30", wait=True, output=grid.out)
    parity.check(30)


def test_a_wall_clock_that_jumps_changes_nothing(grid, parity):
    library = next(Path("/usr").glob("lib*/**/faketime/libfaketimeMT.so.1"), None)
    if not library:
        pytest.skip("libfaketime is not installed")
    clock = grid.folder / "clock"
    clock.write_text("+0")
    env = {"LD_PRELOAD": str(library), "FAKETIME_TIMESTAMP_FILE": str(clock), "FAKETIME_NO_CACHE": "1"}
    root = grid.found(parity.path, min_nodes=2, env=env | {"FAKETIME_DONT_FAKE_MONOTONIC": "1"}, **GENTLE)
    grid.join("n1", **GENTLE)
    grid.until_working(grid.nodes)
    for offset in "+30d", "-30d", "+0":
        clock.with_suffix(".new").write_text(offset)
        clock.with_suffix(".new").replace(clock)
        grid.until_checkpoint(after=grid.until_progress().job["step"])
        job = grid.until(lambda status: status.job["eta"], "there is a forecast").job
        assert 0 <= job["eta"]["low"] <= job["eta"]["seconds"] <= job["eta"]["high"]
        grid.grow(f"at{offset}", devices="none")
    days = {line[:6] for line in root.log.splitlines() if " joins from " in line}
    assert len(days) >= 3, "the clock did not jump"
    summary = parity.finish()
    assert_no_step_redone(summary)
    assert 0 < summary["seconds"] < 24 * 3600
