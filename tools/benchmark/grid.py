"""Real gridnode processes on this machine, and what they use of the machine."""

import itertools
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from benchmark.works import Failure

PATIENCE_S = 300
POLL_GAP_S = 0.05
LOG_TAIL_BYTES = 1000
# An address of this process's own, and ports below those that the kernel hands out, are known to be free.
HOST = f"127.200.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"
PORTS = itertools.cycle(range(10000, 30000))

Json = dict[str, Any]


def new_address(host: str = HOST) -> str:
    return f"{host}:{next(PORTS)}"


def read_summary(output: Path) -> Json:
    summary: Json = json.loads((output / "summary.json").read_text())
    return summary


def family(pid: int) -> Iterator[Path]:
    """The /proc folders of a process and its descendants."""
    folder, children = Path(f"/proc/{pid}"), []
    with suppress(OSError):
        children = [int(child) for path in folder.glob("task/*/children") for child in path.read_text().split()]
    yield folder
    for child in children:
        yield from family(child)


class Grid:
    """A context: its nodes and its files are gone at the end."""

    def __init__(self, programs: Path, scratch: Path, env: Mapping[str, str]) -> None:
        self.programs = programs
        self.folder = Path(tempfile.mkdtemp(dir=scratch))
        self.output = self.folder / "out"
        self.nodes: dict[str, subprocess.Popen[bytes]] = {}
        self.addresses: dict[str, str] = {}
        self.env = {**os.environ, "GRID_KEY_FILE": str(self.folder / "key"), **env}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for node in self.nodes.values():
            node.kill()
        for node in self.nodes.values():
            node.wait()
        shutil.rmtree(self.folder)

    def start(self, *options: object, listen: str = "", advertise: str = "", prefix: Sequence[str] = ()) -> str:
        """Starts a node, which joins the oldest living one if there is any, and returns its name."""
        name, listen = f"n{len(self.nodes)}", listen or new_address()
        command = [self.programs / "gridnode", "--name", name, "--state", self.folder / name, "--listen", listen]
        command += ["--advertise", advertise or listen]
        if self.nodes:
            self.until(Path(self.env["GRID_KEY_FILE"]).exists, "the root has made a key")
            command += ["--join", self.addresses[self.living()[0]]]
        with (self.folder / f"{name}.log").open("w") as log:
            self.nodes[name] = subprocess.Popen(
                [str(word) for word in (*prefix, *command, *options)], env=self.env, stdout=log, stderr=log
            )
        self.addresses[name] = advertise or listen
        return name

    def living(self) -> list[str]:
        return [name for name, node in self.nodes.items() if node.poll() is None]

    def log_tail(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text(errors="replace")[-LOG_TAIL_BYTES:]

    def until(self, condition: Callable[[], object], what: str, gap_s: float = POLL_GAP_S) -> None:
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            if time.monotonic() > deadline or not self.living():
                raise Failure(f"gave up waiting until {what}. The first node said:\n{self.log_tail('n0')}")
            time.sleep(gap_s)

    def finish(self, name: str) -> None:
        """Waits for a node that was given a job."""
        with suppress(subprocess.TimeoutExpired):
            self.nodes[name].wait(PATIENCE_S)
        if self.nodes[name].returncode != 0:
            raise Failure(f"the job did not finish. Its node said:\n{self.log_tail(name)}")

    def run(self, program: str, *arguments: object) -> "subprocess.CompletedProcess[str]":
        command = [str(word) for word in (self.programs / program, *arguments)]
        return subprocess.run(command, env=self.env, capture_output=True, text=True, timeout=PATIENCE_S, check=False)

    def submit(self, job: Path, *options: object) -> None:
        done = self.run("gridctl", "submit", job, "--grid", self.addresses[self.living()[0]], *options)
        if done.returncode:
            raise Failure(f"gridctl submit failed:\n{done.stderr[-LOG_TAIL_BYTES:]}")

    def status(self, via: str) -> Json:
        """The root's view, through this node. It is empty while there is no root."""
        done = self.run("gridtop", self.addresses[via], "--json")
        answer: Json = json.loads(done.stdout) if done.returncode == 0 else {"cached": True}
        return {"nodes": [], "jobs": []} if answer["cached"] else answer

    def read_all(self, file: str) -> Iterator[str]:
        """This file of each process of the grid, workers included."""
        for node in self.nodes.values():
            for folder in family(node.pid):
                with suppress(OSError):
                    yield (folder / file).read_text()

    def cpu_seconds(self) -> float:
        after_names = (text.rpartition(")")[2].split() for text in self.read_all("stat"))
        return sum(int(words[11]) + int(words[12]) for words in after_names) / os.sysconf("SC_CLK_TCK")

    def memory_bytes(self, kinds: tuple[str, ...]) -> int:
        """Shared pages count once."""
        lines = (line for text in self.read_all("smaps_rollup") for line in text.splitlines())
        return 1024 * sum(int(line.split()[1]) for line in lines if line.startswith(kinds))

    def peak_memory_bytes(self, name: str, kinds: tuple[str, ...], gap_s: float = POLL_GAP_S) -> int:
        """Waits for a lone node that was given a job."""
        samples = []

        def has_ended() -> bool:
            samples.append(self.memory_bytes(kinds))
            return not self.living()

        self.until(has_ended, "the job has ended", gap_s)
        self.finish(name)
        return max(samples)
