"""Disks that fill or decay, and too little memory."""

import errno
import signal
import subprocess
from pathlib import Path

import pytest
from harness import wait_until
from models import GENTLE, Parity

FIELD_BYTES = 4 * Parity.CELLS
RESERVE_BYTES = 150 << 20  # of --memory, for the node and its worker


def chunks(node):
    return list(node.state.glob("store/chunk-*"))


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 0x10
    path.write_bytes(content)


def pause_and_switch_off(grid):
    grid.ctl("pause", grid.job_id()).exits()
    step = grid.until_state("paused").job["step"]
    grid.kill(*grid.nodes)
    return step


def test_a_damaged_checkpoint_gives_way_to_its_copy(grid, parity):
    parity.launch("n1")
    step = pause_and_switch_off(grid)
    for path in chunks(grid["root"]):
        flip_a_byte(path)
    root = grid.found(parity.path, set=f"steps={step + 10}", min_nodes=2)
    grid.join("n1")
    root.exits(0, "damaged")
    parity.check(step + 10)
    assert grid.summary()["steps_redone"] == 0


def test_a_damaged_checkpoint_with_no_copy_gives_way_to_the_one_before(grid, parity):
    parity.launch(timeout=2)
    grid.until_checkpoint()
    root = grid["root"].send(signal.SIGINT).exits(130)
    step = int(root.says(r"paused at step (\d+);")[1])
    flip_a_byte(next(path for path in chunks(root) if int(path.name.split("-")[3], 16) == step))
    grid.start("root", parity.path, set=f"steps={step + 10}", timeout=2).exits(0, "damaged")
    parity.check(step + 10)
    assert 0 < grid.summary()["steps_redone"] < step


def test_a_node_with_a_full_disk_saves_on_the_others(grid, parity):
    grid.found(parity.path, min_nodes=3, **GENTLE)
    grid.join("roomy", **GENTLE)
    grid.join("full", disk=FIELD_BYTES // 8, **GENTLE)
    grid.until_working(grid.nodes)
    saved = grid.until_checkpoint(after=grid.until_checkpoint())
    grid.kill("full")
    assert sum(path.stat().st_size for path in chunks(grid["full"])) <= FIELD_BYTES // 8
    assert grid.until_working(["root", "roomy"]).job["checkpoint_step"] >= saved
    parity.finish()


def test_a_disk_that_others_fill_does_not_ruin_the_checkpoint(grid, parity):
    small = grid.folder / "small"
    small.mkdir()
    on_small_disk = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs -o size=4M small "$0" && exec "$@"', small]
    if subprocess.run([*on_small_disk, "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs the right to mount a small disk that only its node sees, as root has")
    parity.launch()
    (node,) = grid.join("n1", prefix=on_small_disk, state=small, **GENTLE)
    grid.until_checkpoint(after=grid.until_working(grid.nodes).job["step"])
    with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
        Path(f"/proc/{node.popen.pid}/root{small}/filler").write_bytes(bytes(4 << 20))
    saved = grid.until_checkpoint(after=grid.until_progress().job["step"])
    assert node.is_running
    grid.kill("n1")
    assert grid.until_working(["root"]).job["checkpoint_step"] >= saved
    parity.finish()


def test_a_job_waits_while_storage_is_full_and_a_client_frees_it(grid, parity):
    grid.found(disk=6 * FIELD_BYTES)
    number = grid.submit(parity.path, set=["steps=100", "output.every=10"])
    assert "storage is full" in grid.until_state("waiting").job["reason"]
    grid.ctl("fetch", number, output=grid.out).exits()
    parity.check(100)
    for step in range(10, 101, 10):
        parity.check(step, name=f"u.{step:08}.npy")


@pytest.mark.long
def test_fetched_jobs_make_room_first(grid):
    grid.found(disk=6 * FIELD_BYTES)
    unfetched = Parity(grid, "unfetched")
    grid.submit(unfetched.path, set="steps=10")
    grid.until_state("done")
    for seed in range(1, 6):
        job = Parity(grid, f"fetched{seed}", seed)
        grid.submit(job.path, set="steps=10", wait=True, output=grid.folder / str(seed))
        job.check(10, grid.folder / str(seed))
    grid["root"].says(r"job \d+ \(fetched1\) gives up its checkpoint")
    grid.ctl("fetch", grid.job_id(), output=grid.out).exits()
    unfetched.check(10)
    assert grid.summary()["steps_redone"] == 0


@pytest.mark.long
def test_too_little_memory_is_explained_and_a_join_cures_it(grid, parity):
    most_of_it = {"memory": RESERVE_BYTES + 2 * FIELD_BYTES, **GENTLE}
    root = grid.found(parity.path, **most_of_it)
    root.says(r"needs \d.* of memory, and \d.* is missing")
    grid.join("n1", **most_of_it)
    grid.until_working(["root", "n1"])
    grid.until_checkpoint()
    grid.kill("n1")
    wait_until(lambda: "memory" in grid.until_state("waiting").job["reason"], "the survivor lacks memory")
    grid.join("n2", **most_of_it)
    status = grid.until_working(["root", "n2"])
    assert all(4 * node["cells"] <= 2 * FIELD_BYTES for node in status.nodes.values())
    parity.finish()
