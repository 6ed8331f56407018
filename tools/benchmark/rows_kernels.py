"""The rows that compare gridnode with other programs on equal cores."""

from collections.abc import Iterator
from dataclasses import replace

from benchmark.table import Figure
from benchmark.trial import ONE_THREAD, TWO_NODES, Trial
from benchmark.works import Failure, Work

HEAT = Work("heat", (512, 512, 512), 120)
WAVE = Work("wave", (384, 384, 384), 120)
D3Q19 = Work("d3q19", (192, 192, 192), 100)
FDTD = Work("fdtd", (256, 256, 256), 120)
MAP = Work("map", (512, 512, 512), 100)
BURN = Work("burn", (256, 256, 256), 100)
COPY = Work("copy", (512, 512, 512), 20)
COPY_CELL_BYTES = 8
GIGA = 1e9
RATES = "{:#.3g} and {:#.3g} Gcells/s"


def against(peer: str, what: str, ours: float, theirs: float | None, least: float | None) -> Iterator[Figure]:
    if theirs:
        parts = (ours / GIGA, theirs / GIGA)
        yield Figure(f"{what}, against {peer}", ours / theirs, "{:.2f} ×", least, None, RATES, parts)


def share_of(other: str, what: str, rate: float, whole: float, least: float) -> Figure:
    return Figure(f"{what}, share of {other}", rate / whole, "{:.0%}", least, None, RATES, (rate / GIGA, whole / GIGA))


def titled(title: str, work: Work) -> str:
    return f"{title}, {work.shape[0]}³"


def with_peers(
    trial: Trial, title: str, work: Work, least: float | None, least_devito: float | None = None
) -> Iterator[Figure]:
    work = trial.sized(work)
    ours, what = trial.rate(work), titled(title, work)
    yield from against("C+MPI", what, ours, trial.mpi_rate(work), least)
    if least_devito:
        yield from against("Devito", what, ours, trial.generator_rate("Devito", work), least_devito)


def with_ceiling(trial: Trial, title: str, work: Work) -> Iterator[Figure]:
    """The share is of the speed that reading and writing every field once a step would allow."""
    yield from with_peers(trial, title, work, 1)
    ours = trial.rate(trial.sized(work)) * 2 * work.cell_bytes / GIGA
    ceiling = trial.mpi_rate(trial.sized(COPY)) * COPY_CELL_BYTES / GIGA
    yield Figure(
        f"{title}, share of the copy bandwidth",
        ours / ceiling,
        "{:.0%}",
        detail="{:.1f} of {:.1f} GB/s",
        parts=(ours, ceiling),
    )


def heat(trial: Trial) -> Iterator[Figure]:
    return with_peers(trial, "7-point heat", HEAT, 2.2, 1.8)


def two_nodes(trial: Trial) -> Iterator[Figure]:
    work = trial.sized(HEAT)
    yield from against(
        "C+MPI", "heat on two nodes with a thread each", trial.rate(work, TWO_NODES), trial.mpi_rate(work), 1.7
    )


def two_devices(trial: Trial) -> Iterator[Figure]:
    work, env = trial.sized(HEAT), {"POCL_DEVICES": "pthread pthread"}
    with trial.grid(env) as grid:
        if grid.run("gridnode", "--list-devices").stdout.count("  cpu  ") != len(TWO_NODES):
            raise Failure("this PoCL does not make two devices of POCL_DEVICES='pthread pthread'")
    ours = trial.rate(work, [ONE_THREAD], env)
    yield from against("C+MPI", "heat on one node with two devices of a thread each", ours, trial.mpi_rate(work), None)


def avx2(trial: Trial) -> Iterator[Figure]:
    work = trial.sized(replace(HEAT, steps=HEAT.steps // 2))
    cache = str(trial.setup.scratch / "kernels-avx2")
    ours = trial.rate(
        work, env={"POCL_LLVM_CPU_NAME": "haswell", "POCL_KERNELLIB_NAME": "avx2", "GRID_KERNEL_CACHE": cache}
    )
    yield from against(
        "C+MPI", "heat with both compiled for AVX2 only", ours, trial.mpi_rate(work, cpu="haswell"), None
    )


def wave(trial: Trial) -> Iterator[Figure]:
    return with_peers(trial, "8th-order wave", WAVE, None, 1)


def d3q19(trial: Trial) -> Iterator[Figure]:
    work = trial.sized(D3Q19)
    yield from with_ceiling(trial, "D3Q19", D3Q19)
    yield from against("lbmpy", titled("D3Q19", work), trial.rate(work), trial.generator_rate("lbmpy", work), 1)


def fdtd(trial: Trial) -> Iterator[Figure]:
    return with_ceiling(trial, "FDTD", FDTD)


def pointwise(trial: Trial) -> Iterator[Figure]:
    return with_peers(trial, "`G * f(matrix)`", MAP, 3)


def exp(trial: Trial) -> Iterator[Figure]:
    return with_peers(trial, "heat with `exp` and an early return", BURN, 3)


ROWS = (heat, two_nodes, two_devices, avx2, wave, d3q19, fdtd, pointwise, exp)
