"""Starts the real programs on loopback, and asks them what a user would."""

import contextlib
import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("GRID_BIN", ROOT / "build")).resolve()
# Only ends hangs: a loaded machine, sanitizers and a cold kernel cache are all slow.
PATIENCE_S = float(os.environ.get("GRID_TEST_PATIENCE", "180"))
POLL_GAP_S = 0.1
# No Ctrl-C reaches a program in a session of its own, so it must end with the test's process, however that ends.
WITH_THE_TEST = [shutil.which("setpriv"), "--pdeathsig", "KILL"]
SANITIZER_REPORT = re.compile(r"ERROR: \w+Sanitizer|runtime error:")

# Each test process has a loopback address of its own, and ports that the kernel never hands out. So an address
# is known before its node starts, and can be used again after a crash.
HOST = "127." + ".".join(map(str, (os.getpid() + (1 << 23)).to_bytes(3, "big")))
PORTS = itertools.count(20000)


def new_address():
    return f"{HOST}:{next(PORTS)}"


@contextlib.contextmanager
def stuttering(pid, pause_s):
    """The process runs for a moment after each pause, as on a machine that swaps."""
    is_over = threading.Event()

    def stutter():
        with contextlib.suppress(ProcessLookupError):
            while not is_over.wait(0.002):
                os.kill(pid, signal.SIGSTOP)
                is_over.wait(pause_s)
                os.kill(pid, signal.SIGCONT)

    thread = threading.Thread(target=stutter)
    thread.start()
    try:
        yield
    finally:
        is_over.set()
        thread.join()


def wait_until(condition, what):
    """Gives the first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"gave up waiting until {what}")
        time.sleep(POLL_GAP_S)
    return value


def words(options):
    """{"min_nodes": 2, "restart": True, "set": [a, b], "key": None} -> --min-nodes 2 --restart --set a --set b"""
    for name, given in options.items():
        for value in given if isinstance(given, list) else [given]:
            if value is not None:
                yield "--" + name.replace("_", "-")
                yield from [] if value is True else [str(value)]


class Process:
    """A program in the background, whose output goes to files."""

    def __init__(self, command, stem, **popen):
        self.name = stem.name
        self.command = [str(word) for word in command]
        self.files = {"stdout": Path(f"{stem}.stdout"), "stderr": Path(f"{stem}.stderr")}
        self.was_killed = False
        with self.files["stdout"].open("w") as stdout, self.files["stderr"].open("w") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            self.popen = subprocess.Popen(WITH_THE_TEST + self.command, start_new_session=True, **streams | popen)

    @property
    def log(self):
        return self.files["stderr"].read_text(errors="replace")

    @property
    def printed(self):
        return self.files["stdout"].read_text(errors="replace")

    @property
    def is_running(self):
        return self.popen.poll() is None

    def children(self):
        listed = subprocess.run(["pgrep", "--parent", str(self.popen.pid)], capture_output=True, check=False)
        return [int(pid) for pid in listed.stdout.split()]

    def send(self, number):
        self.popen.send_signal(number)
        return self

    def kill(self):
        self.was_killed |= self.is_running
        self.popen.kill()
        self.popen.wait()

    def says(self, pattern):
        def look():
            was_running = self.is_running
            found = re.search(pattern, self.log)
            assert found or was_running, f"{self.name} ended without saying {pattern!r}"
            return found

        return wait_until(look, f"{self.name} says {pattern!r}")

    def exits(self, code=0, *patterns):
        assert self.popen.wait(PATIENCE_S) == code, self.log
        for pattern in patterns:
            assert re.search(pattern, self.log), f"{pattern!r} is not in:\n{self.log}"
        return self


class Node(Process):
    address = None
    state = None
    env = None
    prefix = ()  # the command that enters its network namespace


class Grid:
    """The nodes and clients of one test. They share a key, and keep their files in `folder`."""

    def __init__(self, folder):
        self.folder = folder
        self.key = folder / "key"
        self.out = folder / "out"
        self.nodes = {}
        self.processes = []
        self.last_status = None
        self.env = {
            **os.environ,
            "GRID_KEY_FILE": str(self.key),
            # Most jobs here are too small to gain from a second node, and are there to test one all the same.
            "GRID_SPLIT": "all",
            "GRID_KERNEL_CACHE": os.environ.get("GRID_KERNEL_CACHE", str(BIN / "kernel-cache")),
            **{f"XDG_{kind}_HOME": str(folder / "home") for kind in ("CONFIG", "STATE", "CACHE")},
        }
        (folder / "logs").mkdir()

    def __getitem__(self, name):
        return self.nodes[name]

    def spawn(self, command, label, env=None, kind=Process, **popen):
        stem = self.folder / "logs" / f"{len(self.processes)}-{label}"
        self.processes.append(kind(command, stem, cwd=self.folder, env=self.env | (env or {}), **popen))
        return self.processes[-1]

    def run(self, program, *arguments, env=None, **options):
        return self.spawn([BIN / program, *arguments, *words(options)], program, env)

    def start(self, name, job=None, *, env=None, prefix=(), program=BIN / "gridnode", popen=None, **options):
        """Starts gridnode. A name that was used before gets the same address and state folder again."""
        address = self.nodes[name].address if name in self.nodes else new_address()
        defaults = {"name": name, "listen": address, "state": self.folder / f"state-{name}", "threads": 1}
        options = defaults | ({"output": self.out} if job else {}) | options
        command = [*prefix, program, *([job] if job else []), *words(options)]
        node = self.nodes[name] = self.spawn(command, name, env, Node, **popen or {})
        node.address, node.state, node.prefix, node.env = options["listen"], options["state"], prefix, env
        return node

    def found(self, job=None, name="root", **options):
        """Starts a first root, and returns once others can join."""
        node = self.start(name, job, **options)
        node.says("gridnode --join ")
        return node

    def rerun(self, node, **options):
        """Gives a node's command again, with more options, and without its wait for other nodes."""
        command = list(node.command)
        if "--min-nodes" in command:
            command[command.index("--min-nodes") + 1] = "1"
        name = next(name for name, other in self.nodes.items() if other is node)
        again = self.nodes[name] = self.spawn([*command, *words(options)], name, node.env, Node)
        again.address, again.state, again.prefix, again.env = node.address, node.state, node.prefix, node.env
        return again

    def join(self, *names, **options):
        """Starts nodes that join through the oldest living one."""
        options.setdefault("join", self.living()[0].address)
        return [self.start(name, **options) for name in names]

    def grow(self, *names, **options):
        """Joins nodes one after another, so that the shape of the tree is known."""
        for name in names:
            self.join(name, **options)
            self.until(lambda status, name=name: name in status.nodes, f"{name} is in")

    def living(self):
        return [node for node in self.nodes.values() if node.is_running]

    def ctl(self, *arguments, via=None, **options):
        node = self[via] if via else self.living()[0]
        command = [*node.prefix, BIN / "gridctl", *arguments, *words({"grid": node.address} | options)]
        return self.spawn(command, "gridctl")

    def submit(self, job, **options):
        return int(self.ctl("submit", job, **options).exits().printed)

    def status(self, via=None):
        """What `gridtop --json` prints, or None unless the answer is a root's."""
        node = self[via] if via else self.living()[0]
        command = [*node.prefix, BIN / "gridtop", node.address, "--json"]
        done = subprocess.run(command, env=self.env, capture_output=True, timeout=PATIENCE_S, check=False)
        assert done.returncode in (0, 3), done.stderr
        self.last_status = (done.stdout or done.stderr).decode()
        answer = json.loads(done.stdout) if done.returncode == 0 else None
        return Status(answer) if answer and not answer["cached"] else None

    def until(self, condition, what, via=None):
        """Gives the first status that meets the condition."""
        return wait_until(lambda: (status := self.status(via)) and condition(status) and status, what)

    def job_id(self, index=0, via=None):
        """The id of a job, counted from the oldest."""
        return self.until(lambda status: len(status.jobs) > index, "the job is listed", via).jobs[index]["id"]

    def until_members(self, names, via=None):
        return self.until(lambda status: set(status.nodes) == set(names), f"the members are {sorted(names)}", via)

    def until_working(self, names, via=None):
        """Waits until exactly these nodes hold blocks, and the job has then got further."""
        self.until(lambda status: status.working == set(names), f"the work is on {sorted(names)}", via)
        return self.until_progress(via)

    def until_state(self, state, via=None):
        return self.until(lambda status: status.job.get("state") == state, f"the job is {state}", via)

    def until_progress(self, via=None):
        step = self.until_state("running", via).job["step"]
        return self.until(lambda status: status.job["step"] > step, f"the job is past step {step}", via)

    def until_checkpoint(self, after=0, via=None):
        def is_saved(status):
            return (status.job.get("checkpoint_step") or 0) > after

        return self.until(is_saved, f"a checkpoint after step {after} is committed", via).job["checkpoint_step"]

    def kill(self, *names):
        """Crashes the nodes at the same moment, as far as any of them can tell."""
        for name in names:
            self[name].send(signal.SIGSTOP)
        for name in names:
            self[name].kill()

    def dismiss(self, *names):
        """Asks the nodes, by default all, to leave."""
        for node in [node.send(signal.SIGTERM) for node in [self[name] for name in names] or self.living()]:
            node.exits(0)

    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    def close(self):
        """Ends all that still runs, and gives the names of the programs that had crashed."""
        for process in self.processes:
            process.kill()
        return [
            process.name
            for process in self.processes
            if (process.popen.returncode < 0 and not process.was_killed) or SANITIZER_REPORT.search(process.log)
        ]

    def transcript(self):
        parts = [f"--- {process.name}: {' '.join(process.command)}\n{process.log}" for process in self.processes]
        last = " ".join(str(self.last_status).split()).replace('{ "name"', '\n{ "name"')
        return "\n".join([*parts, f"--- the last status\n{last}"]).encode(errors="replace").decode()


class Status:
    """One answer of `gridtop --json`."""

    def __init__(self, answer):
        self.root, self.term, self.jobs = answer["root"], answer["term"], answer["jobs"]
        self.nodes = {node["name"]: node for node in answer["nodes"]}
        self.job = self.jobs[-1] if self.jobs else {}
        self.working = {name for name, node in self.nodes.items() if node["cells"]}

    def children(self, parent):
        return [name for name, node in self.nodes.items() if node["parent"] == parent]
