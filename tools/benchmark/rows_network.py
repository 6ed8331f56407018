"""The rows about what lies between two nodes: narrow links, and a round trip at each step."""

from collections.abc import Iterator

from benchmark.namespaces import Link
from benchmark.rows_kernels import D3Q19, FDTD, HEAT, WAVE, against, share_of, titled
from benchmark.table import Figure
from benchmark.trial import ONE_THREAD, SPLIT_ALL, TWO_NODES, Trial, working_nodes
from benchmark.works import Work

MEGA = 1e6
UNLIMITED, GIGABIT, USELESS = Link(), Link(1000), Link(50)
# The targets: a share of the speed on an unlimited link, and a multiple of the speed of C+MPI.
LINKS = (
    ("FDTD", FDTD, GIGABIT, 0.9, 1.0),
    ("D3Q19", D3Q19, Link(300), 0.85, 1.0),
    ("7-point heat", HEAT, GIGABIT, 0.9, 1.8),
    ("8th-order wave", WAVE, GIGABIT, 0.85, 1.0),
)
SMALL_FDTD = Work("fdtd", (128, 128, 128), 5000)
FEEDBACK = Work("feedback", (128, 128), 5000)


def with_halos(trial: Trial, work: Work, link: Link, figure: Figure) -> Figure:
    """A pair can also meet its target by leaving one node idle, so the detail says how many worked."""
    summary = trial.solve(work, TWO_NODES, link=link)
    megabytes = summary["bytes"]["halo"] / work.steps / MEGA
    return figure.adding("{:#.3g} MB of halos a step; {:.0f} of 2 nodes worked", megabytes, working_nodes(summary))


def across(trial: Trial, title: str, work: Work, link: Link, least: float, least_mpi: float) -> Iterator[Figure]:
    ours, what = trial.rate(work, TWO_NODES, link=link), f"{titled(title, work)}, two nodes at {link}"
    unlimited = trial.rate(work, TWO_NODES, link=UNLIMITED)
    yield share_of(f"their speed on {UNLIMITED}", what, ours, unlimited, least)
    if work.kernel == FDTD.kernel:
        yield share_of("one node with both cores", what, ours, trial.rate(work), 0.8)
    yield from against("C+MPI", what, ours, trial.mpi_rate(work, link=link), least_mpi)


def links(trial: Trial) -> Iterator[Figure]:
    for title, full, link, least, least_mpi in LINKS:
        work = trial.sized(full)
        for figure in across(trial, title, work, link, least, least_mpi):
            yield with_halos(trial, work, link, figure)


def useless_link(trial: Trial) -> Iterator[Figure]:
    work = trial.shortened(trial.sized(SMALL_FDTD))
    both, alone = trial.rate(work, TWO_NODES, link=USELESS), trial.rate(work, [ONE_THREAD])
    what = f"{titled('FDTD', work)}, two nodes at {USELESS}"
    yield with_halos(trial, work, USELESS, share_of("one of them alone", what, both, alone, 0.9))


def feedback(trial: Trial) -> Iterator[Figure]:
    work = trial.shortened(FEEDBACK)
    for where, nodes, env in (
        ("one node", (ONE_THREAD,), None),
        ("two nodes", TWO_NODES, None),
        ("two nodes with `GRID_SPLIT=all`", TWO_NODES, SPLIT_ALL),
    ):
        summary = trial.solve(work, nodes, env)
        yield Figure(
            f"a step of {work.shape[0]}² cells with a maximum fed back, on {where}",
            MEGA * summary["stepping_seconds"] / work.steps,
            "{:.0f} µs",
            detail="{:.0f} of {:.0f} nodes worked",
            parts=(working_nodes(summary), len(nodes)),
        )


ROWS = (links, useless_link, feedback)
