"""Nodes die, freeze, leave and join, and no bit of the result changes."""

import os
import shutil
import signal
import subprocess
import time

import pytest
from harness import new_address, wait_until
from models import GENTLE

# For tests of silence: long enough that a loaded machine does not look dead.
TIMEOUT_S = 2
SIX = [f"n{n}" for n in range(1, 7)]

SLOW_SYNC = """
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
/* Files only. A folder is synced after its drafts are renamed, so a stall there would leave none to wait for. */
static void stall(int fd) {
    struct stat status;
    while (!fstat(fd, &status) && S_ISREG(status.st_mode) && !access(getenv("STALL_WHILE"), F_OK)) usleep(20000);
}
int fsync(int fd) { stall(fd); return syscall(SYS_fsync, fd); }
int fdatasync(int fd) { stall(fd); return syscall(SYS_fdatasync, fd); }
"""


def inner_node(status):
    return next(name for name in status.nodes if name != status.root and status.children(name))


def losses(grid):
    return [line.split(" lost ")[1].split(":")[0] for line in grid["root"].log.splitlines() if " lost n" in line]


@pytest.fixture
def stall(grid):
    """Gives a file, and an environment in which no file reaches the disk while that file exists."""
    library, flag = grid.folder / "slow_sync.so", grid.folder / "stall"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=SLOW_SYNC, text=True, check=True)
    return flag, {"LD_PRELOAD": str(library), "STALL_WHILE": str(flag)}


@pytest.mark.sanitize
def test_the_children_of_a_crashed_parent_are_adopted(grid, parity):
    victim = inner_node(parity.launch("n1", "n2", "n3", fanout=2))
    saved = grid.until_checkpoint()
    grid.kill(victim)
    status = grid.until_working(set(grid.nodes) - {victim})
    assert status.job["checkpoint_step"] >= saved
    summary = parity.finish()
    assert summary["rollbacks"] == 1
    assert summary["bytes"]["checkpoint"] > 0
    grid.dismiss()


def test_a_paused_node_is_the_only_one_dropped_and_comes_back(grid, parity):
    victim = inner_node(parity.launch(*SIX, fanout=2, timeout=TIMEOUT_S))
    grid[victim].send(signal.SIGSTOP)
    time.sleep(3 * TIMEOUT_S)
    grid.until_working(set(grid.nodes) - {victim})
    grid[victim].send(signal.SIGCONT)
    status = grid.until_working(grid.nodes)
    assert (status.root, status.term, losses(grid)) == ("root", 1, [victim])
    parity.finish()


def test_a_paused_root_comes_back_under_its_heir(grid, parity):
    parity.launch("n1", "n2", timeout=TIMEOUT_S)
    grid.until_checkpoint()
    grid["root"].send(signal.SIGSTOP)
    heir = grid.until_working(["n1", "n2"], via="n1").root
    grid["root"].send(signal.SIGCONT)
    assert grid.until_working(grid.nodes).root == heir
    parity.finish()


def test_a_parent_that_restarts_inside_the_timeout_is_noticed(grid, parity):
    victim = inner_node(parity.launch("n1", "n2", "n3", "n4", fanout=2, timeout=3600))
    grid.kill(victim)
    grid.join(victim, **GENTLE)
    grid.until(lambda status: status.job["rollbacks"], "the job has gone back")
    grid.until_working(grid.nodes)
    parity.finish()


@pytest.mark.parametrize("moment", [pytest.param("stepping", marks=pytest.mark.sanitize), "saving"])
def test_one_new_root_takes_over(grid, parity, stall, moment):
    flag, env = stall
    parity.launch("n1", "n2", "n3", env=env if moment == "saving" else None)
    saved = grid.until_checkpoint()
    flag.touch()
    if moment == "saving":
        wait_until(lambda: list(grid["root"].state.glob("store/draft-*")), "the root is writing")
    grid.kill("root")
    flag.unlink()
    status = grid.until_working(["n1", "n2", "n3"])
    assert {grid.until_members(["n1", "n2", "n3"], via=name).root for name in status.nodes} == {status.root}
    assert status.term == 2
    assert status.job["checkpoint_step"] >= saved
    parity.finish(via="n3")
    grid.dismiss()


def test_losing_every_copy_is_explained_and_falls_back_to_the_input(grid, parity):
    """Of four nodes that hold two copies, one cannot have all that three had."""
    parity.launch("n1", "n2", "n3", timeout=TIMEOUT_S)
    grid.until_checkpoint()
    grid.kill("n1", "n2", "n3")
    grid["root"].says(r"waiting.*checkpoint at step \d+ is missing.* for n\d")
    grid.until_working(["root"])
    assert parity.finish()["steps_redone"] > 0


def test_a_second_loss_during_recovery(grid, parity):
    parity.launch("n1", "n2", "n3", timeout=TIMEOUT_S)
    grid.until_checkpoint()
    grid["n2"].send(signal.SIGSTOP)
    grid.kill("n1")
    grid["root"].says("is recovering")
    grid.kill("n2")
    grid.until_working(["root", "n3"])
    parity.finish()


def test_resizing_redoes_no_step(grid, parity):
    parity.launch("n1")
    grid.join("n2", "n3", "n4", **GENTLE)
    grid.until_working(grid.nodes)
    grid.dismiss("n1", "n2", "n3", "n4")
    grid.until_working(["root"])
    grid.join("n1", "n5", "n6", **GENTLE)
    grid.until_working(["root", "n1", "n5", "n6"])
    summary = parity.finish()
    assert (summary["rollbacks"], summary["steps_redone"]) == (0, 0)
    assert summary["bytes"]["moved"] > 0


def test_eight_of_ten_leave_at_once(grid, parity):
    leavers = [f"n{n}" for n in range(1, 9)]
    parity.launch(*leavers, "stays")
    for node in [grid[name].send(signal.SIGHUP) for name in leavers]:
        node.exits(0)
    grid.until_working(["root", "stays"])
    summary = parity.finish()
    assert (summary["rollbacks"], summary["steps_redone"]) == (0, 0)


@pytest.mark.sanitize
def test_a_root_that_is_told_to_leave_redoes_no_step(grid, parity):
    parity.launch("n1", "n2")
    grid.dismiss("root")
    shutil.rmtree(grid["root"].state)
    grid.until_working(["n1", "n2"])
    summary = parity.finish(via="n2")
    assert (summary["rollbacks"], summary["steps_redone"]) == (0, 0)
    grid.dismiss()


@pytest.mark.long
def test_long_work_does_not_starve_heartbeats(grid, parity, stall):
    """To its node, a stopped worker looks like one in a long kernel or a long compile."""
    flag, env = stall
    parity.launch("n1", timeout=TIMEOUT_S, env=env)
    flag.touch()
    wait_until(lambda: list(grid["n1"].state.glob("store/draft-*")), "a write is under way")
    grid.grow("n2", **GENTLE)
    workers = wait_until(grid["n2"].children, "n2 has started a worker") + grid["n1"].children()
    for worker in workers:
        os.kill(worker, signal.SIGSTOP)
    time.sleep(3 * TIMEOUT_S)
    for worker in workers:
        os.kill(worker, signal.SIGCONT)
    flag.unlink()
    grid.until_working(grid.nodes)
    assert not losses(grid)
    assert parity.finish()["rollbacks"] == 0


def test_a_node_that_peers_cannot_reach_is_told_so_and_holds_nobody_up(grid, parity):
    parity.launch()
    closed = new_address()
    (hidden,) = grid.join("hidden", advertise=closed, timeout=TIMEOUT_S, **GENTLE)
    hidden.exits(3, f"{grid['root'].address} cannot reach .*{closed}", "--advertise")
    assert grid.until_progress().working == {"root"}
    parity.finish()


def test_a_client_says_so_when_the_grid_has_lost_its_job(grid, parity):
    root = grid.found(devices="none")
    client = grid.ctl("submit", parity.path, wait=True, output=grid.out)
    client.says(r"job \d+")
    grid.kill("root")
    shutil.rmtree(root.state)
    grid.found(devices="none")
    client.says("no member has this job.*submit it again")
