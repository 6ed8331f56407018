"""The rows about what it costs to survive failures."""

import math
import signal
import time
from collections.abc import Iterator
from dataclasses import replace

from benchmark.grid import Grid, Json
from benchmark.rows_kernels import HEAT, share_of, titled
from benchmark.stutter import PERIOD_S, RUNNING_S, stuttering
from benchmark.table import Figure
from benchmark.trial import ONE_THREAD, SPLIT_ALL, TWO_NODES, Trial
from benchmark.works import Failure, Work

# The default interval assumes no more failures than this, until it sees more.
BETWEEN_FAILURES_S = 3600
NODES = 7
TIMEOUT_S = 3
ENDLESS = Work("heat", (64, 64, 64), 2**31 - 1, "1s")
ENDLESS_LIGHT = Work("heat", (128, 128, 128), ENDLESS.steps)
HEALTHY_STEPS = 1000
ADAPTING_S, SETTLING_S, MEASURING_S = 15, 3, 8
QUICK_WAITS = 0.2


def checkpoints(trial: Trial) -> Iterator[Figure]:
    """The default interval lasts minutes. So this measures what one checkpoint costs, and derives the share."""
    work = trial.sized(replace(HEAT, steps=2 * HEAT.steps))
    never, often = (
        trial.solve(replace(work, checkpoint_every=every), TWO_NODES, SPLIT_ALL) for every in ("1h", "0.01s")
    )
    # Both runs save their last state.
    count = round(often["bytes"]["checkpoint"] / never["bytes"]["checkpoint"]) - 1
    if count < 1:
        raise Failure("the job ended before its first checkpoint")
    cost_s = max(often["stepping_seconds"] - never["stepping_seconds"], 0) / count
    interval_s = math.sqrt(2 * cost_s * BETWEEN_FAILURES_S)
    what = f"checkpoints of heat, {work.shape[0]}³, on two nodes: share of the default interval (derived)"
    detail = "one costs {:.2f} s; at a failure an hour, one comes each {:.0f} s"
    yield Figure(what, cost_s / interval_s if cost_s else 0, "{:.1%}", None, 0.03, detail, (cost_s, interval_s))


def until_steady(grid: Grid) -> Json:
    """Starts nodes until there are enough, and waits until all work and a checkpoint holds their blocks."""
    while len(grid.living()) < NODES:
        grid.start(*ONE_THREAD)
    via = grid.living()[0]
    grid.until(lambda: sum(node["cells"] > 0 for node in grid.status(via)["nodes"]) == NODES, "all nodes work")
    step = grid.status(via)["jobs"][0]["step"]
    grid.until(
        lambda: any((job["checkpoint_step"] or 0) > step for job in grid.status(via)["jobs"]),
        "there is a new checkpoint",
    )
    return grid.status(via)


def time_recovery(grid: Grid, is_root: bool, blow: signal.Signals) -> float:
    """From the signal until the job, without that node, has got past the checkpoint that it went back to."""
    before = until_steady(grid)
    victim = before["root"] if is_root else before["nodes"][-1]["name"]
    witness = next(name for name in grid.living() if name != victim)

    def runs_again() -> bool:
        return any(
            job["rollbacks"] > before["jobs"][0]["rollbacks"]
            and job["state"] == "running"
            and job["step"] > (job["checkpoint_step"] or 0)
            for job in grid.status(witness)["jobs"]
        )

    began = time.monotonic()
    grid.nodes[victim].send_signal(blow)
    grid.until(runs_again, "the job runs again")
    seconds = time.monotonic() - began
    grid.nodes[victim].kill()
    grid.nodes[victim].wait()
    return seconds


def recovery(trial: Trial) -> Iterator[Figure]:
    with trial.grid(SPLIT_ALL) as grid:
        root = grid.start(*ONE_THREAD, "--timeout", TIMEOUT_S)
        grid.until(lambda: grid.status(root)["nodes"], "the root answers")
        grid.submit(ENDLESS.write_job(grid.folder))
        for blow, fate, most_s in (
            (signal.SIGKILL, "crashes", 2),
            (signal.SIGSTOP, f"falls silent (timeout {TIMEOUT_S} s)", TIMEOUT_S + 2),
        ):
            for who in ("a leaf", "the root"):
                seconds = time_recovery(grid, who == "the root", blow)
                yield Figure(f"running again after {who} of {NODES} nodes {fate}", seconds, "{:.2f} s", most=most_s)


def step_of(grid: Grid, via: str) -> int:
    jobs = grid.status(via)["jobs"]
    if not jobs or jobs[0]["state"] == "failed":
        raise Failure(f"the job is gone or has failed. Its node said:\n{grid.log_tail(via)}")
    return int(jobs[0]["step"])


def watched_rate(grid: Grid, via: str, work: Work, after_s: float, for_s: float) -> float:
    """Cell updates a second. A job that has gone back to a checkpoint meanwhile may have made none."""
    time.sleep(after_s)
    first, began = step_of(grid, via), time.monotonic()
    time.sleep(for_s)
    return max(step_of(grid, via) - first, 0) * math.prod(work.shape) / (time.monotonic() - began)


def cells_of(grid: Grid, via: str, name: str) -> int:
    return sum(node["cells"] for node in grid.status(via)["nodes"] if node["name"] == name)


def stutter(trial: Trial) -> Iterator[Figure]:
    work, scale = ENDLESS_LIGHT, QUICK_WAITS if trial.setup.is_quick else 1
    cells = math.prod(work.shape)
    with trial.grid() as grid:
        healthy, ailing = (grid.start(*options) for options in TWO_NODES)
        grid.until(lambda: len(grid.status(healthy)["nodes"]) == len(TWO_NODES), "both nodes are in")
        grid.submit(work.write_job(grid.folder))
        grid.until(lambda: step_of(grid, healthy) > HEALTHY_STEPS, f"the job has passed step {HEALTHY_STEPS}")
        held_before = cells_of(grid, healthy, ailing) / cells
        with stuttering(grid.nodes[ailing].pid):
            both = watched_rate(grid, healthy, work, scale * ADAPTING_S, scale * MEASURING_S)
            held_after = cells_of(grid, healthy, ailing) / cells
        grid.nodes[ailing].kill()
        grid.until(lambda: cells_of(grid, healthy, healthy) == cells, "the healthy node has all cells")
        alone = watched_rate(grid, healthy, work, scale * SETTLING_S, scale * MEASURING_S)
    if not alone:
        raise Failure("the job did not go on without the second node")
    what = f"{titled('heat', work)}, while one of two nodes computes {1000 * RUNNING_S:.0f} ms in {1000 * PERIOD_S:.0f}"
    figure = share_of("the healthy one alone", what, both, alone, 0.8)
    yield figure.adding("the slow node's cells went from {:.0%} to {:.0%}", held_before, held_after)


ROWS = (checkpoints, recovery, stutter)
