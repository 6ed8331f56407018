"""The rows about a grid as a whole: unequal nodes, slow links, size and start."""

import shutil
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from benchmark.grid import read_summary
from benchmark.rows_kernels import BURN, GIGA, HEAT, RATES, share_of, titled
from benchmark.table import MIB, Figure
from benchmark.trial import ONE_NODE, ONE_THREAD, SPLIT_ALL, TWO_NODES, Trial, rate_of, working_nodes
from benchmark.works import Work

SLOW_SHARE = 0.25
UNEQUAL_NODES = (ONE_THREAD, (*ONE_THREAD, "--cpu-limit", round(100 * SLOW_SHARE)))
LIGHT = Work("heat", (384, 384, 384), 400)
DELAY_S = 0.005
# So many cells that even one step of them is a long frame.
LONG_FRAMES = Work("burn", (2048, 256, 256), 60)
SMALL = Work("heat", (32, 32, 32), 1)
CROWD, WORKERS = 100, 32
SETTLING_S, IDLE_S = 2, 5
MEMORY_GAP_S = 0.2


def share_of_sum(what: str, both: float, alone: float, least: float | None) -> Figure:
    detail = "{:#.3g} Gcells/s, and {:#.3g} on the full one alone"
    return Figure(what, both / alone / (1 + SLOW_SHARE), "{:.0%}", least, None, detail, (both / GIGA, alone / GIGA))


def unequal(trial: Trial) -> Iterator[Figure]:
    def on_nodes(what: str, work: Work) -> Figure:
        return share_of_sum(what, trial.rate(work, UNEQUAL_NODES), trial.rate(work, [ONE_THREAD]), 0.9)

    work = trial.sized(replace(BURN, steps=400))
    yield on_nodes("a full node and a quarter-speed one, share of their summed speed", work)
    work = replace(work, steps=10)
    alone, both = trial.mpi_rate(work, 1), trial.mpi_rate(work, 2, SLOW_SHARE)
    yield share_of_sum("the same for equal MPI slabs", both, alone, None)
    work = trial.sized(LIGHT)
    yield on_nodes(f"{titled('7-point heat', work)}, on the same two nodes, share of their summed speed", work)


def delay(trial: Trial) -> Iterator[Figure]:
    work = trial.sized(LONG_FRAMES)
    near, far = (trial.rate(work, TWO_NODES, SPLIT_ALL, delay_s=seconds) for seconds in (0, DELAY_S))
    what = f"{DELAY_S * 1000:.0f} ms each way between two nodes, share of the speed without"
    parts = (far / GIGA, near / GIGA, 1000 * work.updates / work.steps / near)
    yield Figure(what, far / near, "{:.0%}", 0.85, None, RATES + "; a step takes {:.0f} ms", parts)


def memory(trial: Trial) -> Iterator[Figure]:
    work = trial.sized(HEAT)
    with trial.grid() as grid:
        node = grid.start(work.write_job(grid.folder), "--output", grid.output, *ONE_NODE[0])
        peak = grid.peak_memory_bytes(node, ("Pss:",), MEMORY_GAP_S)
        trial.collect(work, grid)
    fields = work.updates / work.steps * work.cell_bytes / MIB
    yield Figure(
        f"peak memory of one node with {fields:.0f} MiB of fields",
        peak / MIB,
        "{:.0f} MiB",
        most=3.3 * fields + 400,
    )


def rates_on_halves(trial: Trial, work: Work, jobs: int) -> list[float]:
    """Of so many jobs of one thread each, submitted together to a node of two."""
    with trial.grid() as grid:
        grid.start(*ONE_NODE[0])
        grid.until(lambda: any(node["weight"] for node in grid.status("n0")["nodes"]), "the node has reported")
        job = work.write_job(grid.folder)

        def run(number: int) -> float:
            output = grid.folder / f"out-{number}"
            # Another seed makes it another job, with the same answer.
            grid.submit(job, "--set", "needs.cores=1", "--set", f"seed={number}", "--wait", "--output", output)
            trial.compare(work, np.load(output / f"{work.field}.npy", mmap_mode="r"), "gridnode", is_ours=True)
            return rate_of(work, read_summary(output))

        with ThreadPoolExecutor(jobs) as clients:
            return list(clients.map(run, range(jobs)))


def halves(trial: Trial) -> Iterator[Figure]:
    work = trial.sized(LIGHT)
    (alone,), slower = rates_on_halves(trial, work, 1), min(rates_on_halves(trial, work, 2))
    what = f"{titled('7-point heat', work)}, the slower of two jobs on halves of a node"
    yield share_of("one alone on its half", what, slower, alone, 0.9)


def first_step(trial: Trial) -> Iterator[Figure]:
    """Times the whole command, so the step itself comes sooner."""
    cache = trial.setup.scratch / "kernels-first"
    shutil.rmtree(cache, ignore_errors=True)
    for kind, most_s in (("an empty", 4), ("a warm", 1)):
        with trial.grid({"GRID_KERNEL_CACHE": str(cache)}) as grid:
            began = time.monotonic()
            grid.finish(grid.start(SMALL.write_job(grid.folder), "--output", grid.output, *ONE_NODE[0]))
            seconds = time.monotonic() - began
            trial.collect(SMALL, grid)
        yield Figure(
            f"a job of one step from start to exit, with {kind} kernel cache", seconds, "{:.2f} s", most=most_s
        )


def hundred_nodes(trial: Trial) -> Iterator[Figure]:
    crowd, workers = (CROWD // 10, WORKERS // 10) if trial.setup.is_quick else (CROWD, WORKERS)
    work = trial.sized(BURN)
    trial.solve(work)  # the answer to compare with
    with trial.grid(SPLIT_ALL) as grid:
        began = time.monotonic()
        for number in range(crowd):
            grid.start(*ONE_THREAD, "--devices", "cpu" if number < workers else "none")
        grid.until(lambda: len(grid.status("n0")["nodes"]) == crowd, "all nodes are in one tree")
        yield Figure(f"{crowd} nodes form one tree", time.monotonic() - began, "{:.1f} s", most=20)
        time.sleep(SETTLING_S)
        used_s = grid.cpu_seconds()
        time.sleep(IDLE_S)
        yield Figure("all of them idle", (grid.cpu_seconds() - used_s) / IDLE_S, "{:.2f} cores", most=0.2)
        grid.submit(work.write_job(grid.folder), "--min-nodes", crowd, "--wait", "--output", grid.output)
        summary = trial.collect(work, grid)
    count = working_nodes(summary)
    rate = rate_of(work, summary) / GIGA
    yield Figure(
        f"a job on the {workers} that lend a device", count, "{:.0f} nodes", workers, None, "{:#.3g} Gcells/s", (rate,)
    )


def ten_times(trial: Trial) -> Iterator[Figure]:
    small = trial.sized(replace(HEAT, shape=(64, 512, 512)))
    large = replace(small, shape=(10 * small.shape[0], *small.shape[1:]))
    short, long = (trial.solve(work)["stepping_seconds"] for work in (small, large))
    yield Figure(
        "time for ten times the cells of heat", long / short, "{:.1f} ×", None, 11, "{:.2f} and {:.2f} s", (long, short)
    )


ROWS = (unequal, halves, delay, memory, first_step, hundred_nodes, ten_times)
