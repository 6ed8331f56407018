"""One pass over the chosen rows. It makes each run once, however many rows use it, and compares the answers."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmark import peers
from benchmark.grid import HOST, Grid, Json, new_address, read_summary
from benchmark.namespaces import Link, pair
from benchmark.relay import relay
from benchmark.works import Field, Work, check_agreement

CORES = 2
QUICK_FACTOR = 4
QUICK_STEPS = 250
Options = tuple[object, ...]
ONE_NODE: tuple[Options, ...] = (("--threads", CORES),)
ONE_THREAD: Options = ("--threads", 1)
TWO_NODES = (ONE_THREAD, ONE_THREAD)
# The root then gives blocks to every device, even where that does not pay.
SPLIT_ALL = {"GRID_SPLIT": "all"}


def rate_of(work: Work, summary: Json) -> float:
    """Cell updates a second, as are the peers' rates."""
    return work.updates / float(summary["stepping_seconds"])


def working_nodes(summary: Json) -> int:
    return sum(node["cell_updates"] > 0 for node in summary["nodes"])


@dataclass(frozen=True)
class Setup:
    programs: Path
    scratch: Path
    generators: Path | None  # the Python environment with Devito and lbmpy
    is_quick: bool


class Trial:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.summaries: dict[object, Json] = {}
        self.mpi_seconds: dict[object, float] = {}
        self.answers: dict[object, tuple[Field, bool]] = {}

    def sized(self, work: Work) -> Work:
        return work.shrunk(QUICK_FACTOR) if self.setup.is_quick else work

    def shortened(self, work: Work) -> Work:
        """For a job whose time goes on its many steps, however few its cells."""
        return replace(work, steps=QUICK_STEPS) if self.setup.is_quick else work

    def grid(self, env: Mapping[str, str] | None = None) -> Grid:
        """Grids share a kernel cache unless `env` names another."""
        cache = {"GRID_KERNEL_CACHE": str(self.setup.scratch / "kernels")}
        return Grid(self.setup.programs, self.setup.scratch, {**cache, **(env or {})})

    def compare(self, work: Work, answer: Field, who: str, is_ours: bool) -> None:
        """Two of gridnode's answers must be equal, and a peer's must be close."""
        key = (work.kernel, work.shape, work.steps)
        if key in self.answers:
            first, first_is_ours = self.answers[key]
            check_agreement(first, answer, who, is_exact=is_ours and first_is_ours)
        else:
            self.answers[key] = (answer, is_ours)

    def collect(self, work: Work, grid: Grid) -> Json:
        """Checks a finished job's answer, and returns its summary."""
        self.compare(work, np.load(grid.output / f"{work.field}.npy", mmap_mode="r"), "gridnode", is_ours=True)
        return read_summary(grid.output)

    def solve(
        self,
        work: Work,
        nodes: Sequence[Options] = ONE_NODE,
        env: Mapping[str, str] | None = None,
        delay_s: float | None = None,
        link: Link | None = None,
    ) -> Json:
        """Runs the job on a new grid.

        With a delay, even of 0, each node is behind a relay. With a link, there is a node at each of its two ends.
        """
        key = (work, tuple(nodes), str(env), delay_s, link)
        if key not in self.summaries:
            with ExitStack() as network, self.grid(env) as grid:
                ends = network.enter_context(pair(link)) if link else None
                job = (work.write_job(grid.folder), "--output", grid.output, "--min-nodes", len(nodes))
                for number, options in enumerate(((*job, *nodes[0]), *nodes[1:])):
                    host, prefix = (ends[number].host, ends[number].prefix) if ends else (HOST, ())
                    listen = advertise = new_address(host)
                    if delay_s is not None:
                        advertise = new_address()
                        network.enter_context(relay(advertise, listen, delay_s))
                    grid.start(*options, listen=listen, advertise=advertise, prefix=prefix)
                grid.finish("n0")
                self.summaries[key] = self.collect(work, grid)
        return self.summaries[key]

    def rate(
        self,
        work: Work,
        nodes: Sequence[Options] = ONE_NODE,
        env: Mapping[str, str] | None = None,
        delay_s: float | None = None,
        link: Link | None = None,
    ) -> float:
        return rate_of(work, self.solve(work, nodes, env, delay_s, link))

    def mpi_rate(
        self, work: Work, ranks: int = CORES, share: float = 1, cpu: str = "native", link: Link | None = None
    ) -> float:
        key = (work, ranks, share, cpu, link)
        if key not in self.mpi_seconds:
            self.mpi_seconds[key], answer = peers.run_mpi(work, self.setup.scratch, ranks, share, cpu, link)
            self.compare(work, answer, "C+MPI", is_ours=False)
        return work.updates / self.mpi_seconds[key]

    def generator_rate(self, name: str, work: Work) -> float | None:
        if not self.setup.generators:
            return None
        seconds, answer = peers.run_generator(name, work, self.setup.scratch, CORES, self.setup.generators)
        self.compare(work, answer, name, is_ours=False)
        return work.updates / seconds
