"""The rows about what it costs to survive failures."""

import math
import signal
import time
from collections.abc import Iterator
from dataclasses import replace

from benchmark.grid import Grid, Json
from benchmark.rows_kernels import HEAT
from benchmark.table import Figure
from benchmark.trial import ONE_THREAD, TWO_NODES, Trial
from benchmark.works import Failure, Work

# The default interval assumes no more failures than this, until it sees more.
BETWEEN_FAILURES_S = 3600
NODES = 7
TIMEOUT_S = 3
ENDLESS = Work("heat", (64, 64, 64), 2**31 - 1, "1s")


def checkpoints(trial: Trial) -> Iterator[Figure]:
    """The default interval lasts minutes. So this measures what one checkpoint costs, and derives the share."""
    work = trial.sized(replace(HEAT, steps=2 * HEAT.steps))
    never, often = (trial.solve(replace(work, checkpoint_every=every), TWO_NODES) for every in ("1h", "0.01s"))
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
    with trial.grid() as grid:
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


ROWS = (checkpoints, recovery)
