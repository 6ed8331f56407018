"""Wears a grid out; tools/soak runs it.

In each round several users' jobs run on a dozen real nodes, which are killed, frozen, drained and added at random.
Then all results are checked, the jobs are forgotten, and what the nodes still hold is measured. No disk is lost
without a drain, so there is never an excuse for losing data.
"""

import collections
import itertools
import os
import random
import shutil
import signal
import time

import firewalls
import footprint
import pytest
from harness import PATIENCE_S, wait_until
from soak.jobs import SIMULATIONS, Flow
from soak.levels import Levels
from soak.machines import dozen

# A leak shows only in a process that lives long, so these are frozen but never ended.
VETERANS = ("n1", "n2")
TIMEOUT_S = 3
MISHAPS = ("kill", "restart", "freeze", "stall", "drain")
LEAST_ROUNDS = 2


def listed(counter):
    return ", ".join(f"{name} {count}" for name, count in sorted(counter.items()))


class Soak:
    def __init__(self, grid, seed):
        self.grid, self.chance = grid, random.Random(seed)
        self.names = (f"n{number}" for number in itertools.count())
        self.members = {next(self.names): machine for machine in dozen(grid)}
        self.witness = VETERANS[0]  # the node that is asked; never a victim
        self.running = {}  # the round's simulations, by id
        self.keys, self.gates = {}, grid.folder / "gates"
        self.levels, self.forgotten = Levels(), 0
        self.checked, self.mishaps, self.key_changes, self.seen = (collections.Counter() for _ in range(4))
        self.gates.mkdir()
        self.note(f"GRID_SOAK_SEED={seed}")
        first, *others = self.members
        grid.found(name=first, fanout=3, timeout=TIMEOUT_S, sandbox_read=self.gates, **self.members[first].options())
        for name in others:
            self.start(name, first)
        self.until_whole()
        for job in *SIMULATIONS, Flow:
            if job.owner:
                self.add_key(job.owner)

    def note(self, text):
        """The time is in the form that the nodes' logs use."""
        line = f"{time.strftime('%b %d %H:%M:%S')} {text}"
        print(line, flush=True)
        with (self.grid.folder / "journal").open("a") as journal:
            print(line, file=journal)

    def start(self, name, through):
        options = self.members[name].options()
        if name in self.grid.nodes:
            options["listen"] = self.grid[name].address
        self.grid.start(name, join=self.grid[through].address, sandbox_read=self.gates, **options)

    def ctl(self, *arguments, owner=None, **options):
        return self.grid.ctl(*arguments, key=self.keys.get(owner), **{"via": self.witness} | options)

    def add_key(self, owner):
        self.key_changes["added"] += 1
        self.keys[owner] = self.grid.folder / f"{owner}-{self.key_changes['added']}.key"
        self.ctl("key", "add", owner, role="user", out=self.keys[owner]).exits(0)

    def replace_key(self, owner):
        """The owner's job runs on, and the new key reaches it."""
        self.note(f"{owner} gets another key")
        self.ctl("key", "revoke", owner).exits(0)
        self.key_changes["revoked"] += 1
        self.ctl("jobs", owner=owner).exits(3, f"{owner} is revoked")
        self.add_key(owner)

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

    def until_each(self, condition, what):
        """Of the simulations, but for one that has come to the end of its series. Gives the status, and those."""

        def going(status):
            return [job for job in status.jobs if job["id"] in self.running and job["state"] != "done"]

        status = self.until(lambda status: all(map(condition, going(status))), f"each simulation {what}")
        return status, going(status)

    def until_saved_again(self):
        _, jobs = self.until_each(lambda job: job["state"] == "running", "runs")
        steps = {job["id"]: job["step"] for job in jobs}
        status, _ = self.until_each(lambda job: (job["checkpoint_step"] or 0) > steps[job["id"]], "saves again")
        self.count_work(status)
        return status

    def count_work(self, status):
        """So that the soak cannot pass with its odd nodes idle."""
        for name, node in status.nodes.items():
            jobs = sum(bool(job["cells"]) for job in node["jobs"])
            self.seen["shared by jobs"] += jobs > 1
            if self.members[name].is_slow:
                self.seen["behind the slow link"] += jobs > 0
            if self.members[name].is_hidden:
                self.seen["behind the firewall"] += jobs > 0 and "~" in node["address"]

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
        """Each is replaced by a node that the grid has never seen."""
        for name in victims:
            self.until_whole()
            self.ctl("drain", name).exits(0)
            self.grid[name].exits(0)
            shutil.rmtree(self.grid[name].state)
            heir = next(self.names)
            self.members[heir] = self.members.pop(name)
            self.start(heir, self.witness)

    def strike(self, mishap, root):
        """One or two nodes suffer it, and half of the time the root is among them."""
        exposed = [name for name in self.members if mishap in ("freeze", "stall") or name not in VETERANS]
        victims = self.chance.sample(exposed, self.chance.choice([1, 1, 2]))
        if self.chance.random() < 1 / 2 and root in exposed and root not in victims:
            victims[0] = root
        open_ones = [name for name, machine in self.members.items() if not machine.is_hidden]
        self.witness = self.chance.choice([name for name in open_ones if name not in victims])
        self.note(f"{mishap} {' and '.join(victims)}; the root is {root}")
        self.mishaps[mishap] += 1
        getattr(self, mishap)(victims)

    def submit(self, job, *sets, **options):
        return int(self.ctl("submit", job.path, owner=job.owner, set=[*job.sets, *sets], **options).exits(0).printed)

    def finish_simulations(self):
        """Lets each end a little further on."""
        for number, job in self.running.items():
            self.ctl("pause", number, owner=job.owner).popen.wait(PATIENCE_S)  # refused if the job is done
        _, paused = self.until_each(lambda job: job["state"] == "paused", "has paused")
        ends = {job["id"]: job["step"] + 23 for job in paused}
        for number, job in self.running.items():
            steps = min(ends.get(number, job.last_step), job.last_step)
            assert self.submit(job, f"steps={steps}", wait=True, output=self.grid.out) == number
            job.check(self.grid.out, steps)
            shutil.rmtree(self.grid.out)
            self.note(f"{type(job).__name__.lower()} has the right bits at step {steps:,}")
            self.checked[type(job).__name__.lower()] += 1

    def play_round(self):
        self.until_whole()
        jobs = [kind(self.grid, self.chance.getrandbits(32)) for kind in SIMULATIONS]
        self.running = {self.submit(job): job for job in jobs}
        status = self.until_saved_again()
        flow = Flow(self.grid, self.chance.getrandbits(32), self.gates)
        client = self.ctl("submit", flow.path, owner=flow.owner, wait=True, output=flow.out, via=VETERANS[0])
        client.says(r"job \d+")
        unlucky = self.chance.choice(MISHAPS)
        for mishap in self.chance.sample(MISHAPS, len(MISHAPS)):
            if mishap == unlucky:
                self.replace_key(self.chance.choice([job.owner for job in jobs if job.owner]))
            self.strike(mishap, status.root)
            status = self.until_saved_again()
        flow.gate.touch()
        self.finish_simulations()
        client.exits(0)
        flow.check()
        self.checked["flow"] += 1
        for job in self.until_whole().jobs:
            self.ctl("forget", job["id"]).exits(0)
            self.forgotten += 1

    def measure(self):
        nodes = self.grid.living()

        def leftovers():
            return [path for node in nodes for kept in ("store/chunk-*", "tasks/*/*/*") for path in node.state.glob(kept)]

        wait_until(lambda: not leftovers(), "the jobs' chunks and the tasks' files are deleted")
        wait_until(lambda: not footprint.orphans(self.grid), "no worker or command has outlived its node")
        left = self.levels.measure(self.grid, [self.grid[name] for name in VETERANS])
        self.note(f"round {len(self.levels.samples)} has the right bits, and leaves: {left}")
        self.levels.assert_records_fit(self.forgotten, self.key_changes.total())

    def summary(self):
        return [
            f"rounds: {len(self.levels.samples)}",
            f"jobs with the right bits: {listed(self.checked)}",
            f"mishaps: {listed(self.mishaps)}",
            f"keys: {listed(self.key_changes)}",
            f"times that a node was seen to compute: {listed(self.seen)}",
            *self.levels.table(),
        ]


@pytest.mark.soak
def test_soak(grid):
    end = time.monotonic() + float(os.environ.get("GRID_SOAK_SECONDS", "60"))
    if why := firewalls.obstacle():
        print(f"The slow link and the firewall are left out: a network of its own {why}.")
    try:
        soak = Soak(grid, int(os.environ.get("GRID_SOAK_SEED", time.time())))
        while len(soak.levels.samples) < LEAST_ROUNDS or time.monotonic() < end:
            soak.play_round()
            soak.measure()
        print("", *soak.summary(), sep="\n")
        soak.levels.assert_flat()
        assert all(soak.seen.values())
        grid.dismiss()
        grid.close()  # the processes that hold the namespaces
        wait_until(lambda: not footprint.parents(grid), "no process is left")
    finally:
        (grid.folder / "last-status.json").write_text(grid.last_status or "")
