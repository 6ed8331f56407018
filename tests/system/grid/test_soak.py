"""Wears a grid out; tools/soak runs it.

In each round a simulation and a flow run on a dozen real nodes, which are killed, frozen, drained and added at
random. Then both results are checked, the jobs are forgotten, and what the nodes still hold is measured. No disk is
lost without a drain, so there is never an excuse for losing data.
"""

import hashlib
import itertools
import json
import os
import random
import shutil
import signal
import time

import footprint
import pytest
from footprint import MIB
from harness import wait_until
from models import GENTLE, Parity, assert_same_bits

NODES = 12
# A leak shows only in a process that lives long, so these are frozen but never ended.
VETERANS = ("n1", "n2")
RELAYS = ("n2", "n3")
TIMEOUT_S = 3
MISHAPS = ("kill", "restart", "freeze", "stall", "drain")
LEAST_ROUNDS = 2
SIMULATION_CORES, FLOW_CORES = 6, 2
# How far each measure may rise. Connections come and go, so descriptors vary most from round to round.
SLACK = {"memory": 16 * MIB, "descriptors": 100, "disk": 16 << 10, "processes": NODES}
# Each node keeps a short note of every forgotten job, so that one that was away cannot bring the job back.
NOTES_A_ROUND_BYTES = 3 * 512


class Flow:
    """A command, a simulation, a sweep, and a last command that runs until the round is over."""

    STEPS, PARTS, REPEATS = 300, 16, 10  # ten times the field is more than one stored piece

    def __init__(self, grid, seed):
        self.parity = Parity(grid, "solve", seed)
        self.gate, self.out, self.path = grid.folder / "gate", grid.folder / "flow.out", grid.folder / "flow.json"
        (grid.folder / "solve.npy").rename(grid.folder / "first.npy")
        self.gate.unlink(missing_ok=True)
        part = f"sleep 2; (echo $n; cat {'u.npy ' * self.REPEATS}) > part-$n"
        digest = f"until test -e {self.gate}; do sleep 0.5; done; cat $(seq -f part-%g {self.PARTS}) | sha256sum > sum"
        sweep = {"n": {"from": 1, "to": self.PARTS}}
        tasks = [
            {"name": "copy", "run": "cp first.npy solve.npy", "inputs": ["first.npy"], "outputs": ["solve.npy"]},
            {
                "name": "solve",
                "job": "solve.yaml",
                "set": {"steps": self.STEPS},
                "cores": FLOW_CORES,
                "outputs": ["u.npy"],
            },
            {"name": "part", "run": part, "sweep": sweep, "inputs": ["u.npy"], "outputs": ["part-$n"]},
            {"name": "digest", "run": digest, "inputs": ["part-*"], "outputs": ["sum"]},
        ]
        self.path.write_text(json.dumps({"needs": {"cores": FLOW_CORES}, "tasks": tasks}))
        self.client = grid.ctl("submit", self.path, wait=True, output=self.out, via=VETERANS[0])
        self.client.says(r"job \d+")

    def finish(self):
        self.gate.touch()
        self.client.exits(0)
        assert_same_bits(self.out / "u.npy", self.parity.after(self.STEPS))
        field = (self.out / "u.npy").read_bytes()
        parts = [f"{n}\n".encode() + field * self.REPEATS for n in range(1, self.PARTS + 1)]
        assert all((self.out / f"part-{n}").read_bytes() == part for n, part in enumerate(parts, 1))
        assert (self.out / "sum").read_text().split()[0] == hashlib.sha256(b"".join(parts)).hexdigest()
        shutil.rmtree(self.out)


class Soak:
    def __init__(self, grid, seed):
        self.grid, self.chance = grid, random.Random(seed)
        self.names = (f"n{number}" for number in itertools.count())
        self.members = list(itertools.islice(self.names, NODES))
        self.witness = VETERANS[0]  # the node that is asked; never a victim
        self.samples = []
        self.note(f"GRID_SOAK_SEED={seed}")
        grid.found(name=self.members[0], fanout=3, timeout=TIMEOUT_S, allow_commands=True, **GENTLE)
        for name in self.members[1:]:
            self.start(name, self.members[0])

    def note(self, text):
        """The time is in the form that the nodes' logs use."""
        line = f"{time.strftime('%b %d %H:%M:%S')} {text}"
        print(line, flush=True)
        with (self.grid.folder / "journal").open("a") as journal:
            print(line, file=journal)

    def start(self, name, through):
        devices = "none" if name in RELAYS else "cpu"
        self.grid.join(name, join=self.grid[through].address, allow_commands=True, devices=devices, **GENTLE)

    def until(self, condition, what, absent=()):
        """Waits until all other members are in the tree and the condition holds. Gives up early if it never can."""
        present = set(self.members) - set(absent)

        def holds(status):
            ended = [name for name in present if not self.grid[name].is_running]
            assert not ended, f"{ended} ended unasked"
            assert not [job for job in status.jobs if job["state"] == "failed"]
            return set(status.nodes) == present and condition(status)

        return self.grid.until(holds, f"{what}, on {sorted(present)}", self.witness)

    def until_whole(self):
        return self.until(lambda _: True, "the grid is whole")

    def until_gone(self, victims):
        self.until(lambda _: True, f"{victims} are dropped", victims)

    def until_saved_again(self, number):
        def job(status):
            return next(job for job in status.jobs if job["id"] == number)

        step = job(self.until(lambda status: job(status)["state"] == "running", f"job {number} runs"))["step"]
        return self.until(lambda status: (job(status)["checkpoint_step"] or 0) > step, f"job {number} saves again")

    def kill(self, victims):
        self.grid.kill(*victims)
        self.until_gone(victims)
        for name in victims:
            self.start(name, self.witness)

    def restart(self, victims):
        """They are back before the grid has dropped them."""
        self.grid.kill(*victims)
        for name in victims:
            self.start(name, self.witness)

    def signal(self, victims, number):
        for name in victims:
            self.grid[name].send(number)

    def freeze(self, victims):
        self.signal(victims, signal.SIGSTOP)
        self.until_gone(victims)
        self.signal(victims, signal.SIGCONT)

    def stall(self, victims):
        """They wake at about the time when the grid gives them up."""
        self.signal(victims, signal.SIGSTOP)
        time.sleep(self.chance.uniform(0.5, 1.5) * TIMEOUT_S)
        self.signal(victims, signal.SIGCONT)

    def drain(self, victims):
        """Each is replaced by a machine that the grid has never seen."""
        for name in victims:
            self.until_whole()
            self.grid.ctl("drain", name, via=self.witness).exits(0)
            self.grid[name].exits(0)
            shutil.rmtree(self.grid[name].state)
            self.members.remove(name)
            self.members.append(next(self.names))
            self.start(self.members[-1], self.witness)

    def strike(self, mishap, root):
        """One or two nodes suffer it, and half of the time the root is among them."""
        exposed = [name for name in self.members if mishap in ("freeze", "stall") or name not in VETERANS]
        victims = self.chance.sample(exposed, self.chance.choice([1, 1, 2]))
        if self.chance.random() < 1 / 2 and root in exposed and root not in victims:
            victims[0] = root
        self.witness = self.chance.choice([name for name in self.members if name not in victims])
        self.note(f"{mishap} {' and '.join(victims)}; the root is {root}")
        getattr(self, mishap)(victims)

    def forget(self, keep=None):
        for job in self.until_whole().jobs:
            if job["id"] != keep:
                self.grid.ctl("forget", job["id"], via=self.witness).exits(0)

    def play_round(self):
        self.until_whole()
        parity = Parity(self.grid, seed=self.chance.getrandbits(32))
        sets = [f"needs.cores={SIMULATION_CORES}"]
        number = self.grid.submit(parity.path, set=sets, via=self.witness)
        status = self.until_saved_again(number)
        flow = Flow(self.grid, self.chance.getrandbits(32))
        for mishap in self.chance.sample(MISHAPS, len(MISHAPS)):
            self.strike(mishap, status.root)
            status = self.until_saved_again(number)
        flow.finish()
        self.forget(keep=number)
        parity.finish(self.witness, sets)
        shutil.rmtree(self.grid.out)
        self.forget()

    def measure(self):
        nodes = self.grid.living()

        def leftovers():
            return [path for node in nodes for kept in ("store/chunk-*", "tasks/*/*/*") for path in node.state.glob(kept)]

        wait_until(lambda: not leftovers(), "the jobs' chunks and the tasks' files are deleted")
        wait_until(lambda: not footprint.orphans(self.grid), "no worker or command has outlived its node")
        veterans = [self.grid[name] for name in VETERANS]
        self.samples.append(
            {
                "memory": max(footprint.status_bytes(node, "VmRSS") for node in veterans),
                "descriptors": max(map(footprint.descriptors, veterans)),
                "disk": max(map(footprint.disk_bytes, nodes)),
                "processes": len(footprint.parents(self.grid)),
            }
        )
        left = "{memory:,} bytes of memory, {descriptors} descriptors, {disk:,} bytes on disk, {processes} processes"
        self.note(f"round {len(self.samples)} has the right bits, and leaves {left.format(**self.samples[-1])}")

    def assert_flat(self):
        """A leak lifts even the lowest of the late samples above the highest of the early ones. A spike does not."""
        third = max(1, len(self.samples) // 3)
        notes = NOTES_A_ROUND_BYTES * len(self.samples)
        for measure, slack in (SLACK | {"disk": SLACK["disk"] + notes}).items():
            values = [sample[measure] for sample in self.samples]
            assert min(values[-third:]) <= max(values[:third]) + slack, f"{measure} keeps growing: {values}"


@pytest.mark.soak
def test_soak(grid):
    end = time.monotonic() + float(os.environ.get("GRID_SOAK_SECONDS", "60"))
    try:
        soak = Soak(grid, int(os.environ.get("GRID_SOAK_SEED", time.time())))
        while len(soak.samples) < LEAST_ROUNDS or time.monotonic() < end:
            soak.play_round()
            soak.measure()
        soak.assert_flat()
        grid.dismiss()
        wait_until(lambda: not footprint.parents(grid), "no process is left")
    finally:
        (grid.folder / "last-status.json").write_text(grid.last_status or "")
