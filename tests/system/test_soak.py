"""Wears a grid out: simulations on a dozen real nodes that are killed, frozen, drained and added at random.
tools/soak runs it."""

import os
import random
import shutil
import signal
import time
from pathlib import Path

import pytest
from harness import wait_until
from models import GENTLE, Parity

NAMES = [f"n{number}" for number in range(12)]
TIMEOUT_S = 2
MISHAPS_A_JOB = 6


def footprint(node):
    """Resident bytes, descriptors, and the bytes of its stored files."""
    process = Path(f"/proc/{node.popen.pid}")
    resident = int((process / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    stored = sum(entry.stat().st_size for entry in (node.state / "store").glob("note-*"))
    return resident, len(list((process / "fd").iterdir())), stored


def has_chunks(node):
    return any((node.state / "store").glob("chunk-*"))


def strike(grid, chance):
    """Does one thing to one or two nodes, often the root, and waits until the grid is whole again."""
    root = grid.until_members(NAMES).root
    victims = {chance.choice([root, *NAMES[1:]]) for _ in range(chance.choice([1, 1, 2]))}
    kind = chance.choice(["kill", "freeze", "drain"])
    witness = next(name for name in NAMES if name not in victims)
    if kind == "kill":
        grid.kill(*victims)
    elif kind == "drain":
        for name in victims:
            grid.ctl("drain", name, via=witness).exits()
            grid[name].exits()
    else:
        for name in victims:
            grid[name].send(signal.SIGSTOP)
    grid.until_members(set(NAMES) - victims, via=witness)
    for name in victims:
        if kind == "freeze":
            grid[name].send(signal.SIGCONT)
        else:
            grid.join(name, join=grid[witness].address, **GENTLE)
    grid.until_members(NAMES, via=witness)
    return grid.until_progress(via=witness)


@pytest.mark.soak
def test_soak(grid):
    seed = int(os.environ.get("GRID_SOAK_SEED", time.time()))
    print(f"GRID_SOAK_SEED={seed}")
    chance, end = random.Random(seed), time.monotonic() + float(os.environ.get("GRID_SOAK_SECONDS", "60"))
    grid.found(name=NAMES[0], fanout=3, timeout=TIMEOUT_S, **GENTLE)
    grid.join(*NAMES[1:], **GENTLE)
    grid.until_members(NAMES)
    peaks, workers = [], set()
    while len(peaks) < 2 or time.monotonic() < end:
        job = Parity(grid, seed=len(peaks))
        number = grid.submit(job.path)
        for _ in range(MISHAPS_A_JOB):
            grid.until_checkpoint()
            workers |= {pid for node in grid.living() for pid in node.children()}
            strike(grid, chance)
        job.finish()
        shutil.rmtree(grid.out)
        grid.ctl("forget", number).exits()
        wait_until(lambda: not any(map(has_chunks, grid.living())), "the job's data is deleted")
        peaks.append([max(column) for column in zip(*map(footprint, grid.living()))])
        print(f"job {number}: at most {peaks[-1][0] >> 20} MiB, {peaks[-1][1]} descriptors, {peaks[-1][2]} bytes of notes")
    (memory, descriptors, notes), first = peaks[-1], peaks[0]
    assert memory <= first[0] + (64 << 20)
    assert descriptors <= first[1] + 20 * len(NAMES)
    assert notes <= first[2] + 2000 * len(peaks)
    grid.dismiss()
    wait_until(lambda: not any(Path(f"/proc/{pid}/fd/0").exists() for pid in workers), "no worker is left")
