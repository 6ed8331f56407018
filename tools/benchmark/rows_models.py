"""The rows for solvers, sources and series."""

import json
from collections.abc import Callable, Iterator

import numpy as np

from benchmark import peers
from benchmark.grid import read_summary
from benchmark.rows_kernels import against, titled, with_peers
from benchmark.table import MIB, Figure
from benchmark.trial import CORES, ONE_NODE, Trial, rate_of
from benchmark.works import TOLERANCE, Failure, Field, Work, source_of

CG = Work("cg", (256, 256, 256), 100)
SHOT = Work("shot", (320, 320, 320), 200)
RECEIVERS = 1000
SERIES_SIDE = 128
SERIES_LIMIT_MIB = 256
SERIES_TIMES = 10


def conjugate_gradients(trial: Trial) -> Iterator[Figure]:
    return with_peers(trial, "conjugate gradients", CG, 1)


def shot(trial: Trial) -> Iterator[Figure]:
    """From rest. The receivers lie on a spiral around the source, and their traces are compared."""
    work, scratch = trial.sized(SHOT), trial.setup.scratch
    source = np.array([work.shape]) / 2 + 0.3
    turn = np.linspace(0, 1, RECEIVERS)[:, None]
    receivers = source + work.shape[0] / 4 * turn * np.hstack([turn - 0.5, np.cos(40 * turn), np.sin(40 * turn)])
    phase = (np.pi * (np.arange(work.steps) - 30) / 25) ** 2
    for name, values in {"source": source, "receivers": receivers, "signal": (1 - 2 * phase) * np.exp(-phase)}.items():
        np.save(scratch / f"{name}.npy", values.astype("f4"))
    job = {
        "shape": work.shape,
        "steps": work.steps,
        "radius": 4,
        "boundary": 0,
        "fields": {"u": {}, "before": {}, "courant2": {"constant": True}},
        "source": source_of("wave").replace("NEXT(u) = NEXT(before) = ripple(I, J, K);", ""),
        "sources": {"shot": {"field": "u", "at": "source.npy", "signal": "signal.npy"}},
        "output": {"fields": [], "probes": {"traces": {"field": "u", "at": "receivers.npy"}}},
    }
    (scratch / "shot.json").write_text(json.dumps(job))
    with trial.grid() as grid:
        grid.finish(grid.start(scratch / "shot.json", "--output", grid.output, *ONE_NODE[0]))
        ours = rate_of(work, read_summary(grid.output))
        traces = np.load(grid.output / "traces.npy")[1:]
    if trial.setup.generators:
        seconds, theirs = peers.run_generator("Devito", work, scratch, CORES, trial.setup.generators, traces.shape)
        if not np.abs(traces - theirs).max() < TOLERANCE * np.abs(traces).max():
            raise Failure("Devito has other traces")
        what = titled(f"a shot with {RECEIVERS:,} receivers", work)
        yield from against("Devito", what, ours, work.updates / seconds, 1)


def series(trial: Trial) -> Iterator[Figure]:
    shape = (SERIES_SIDE,) * 3
    frames = 16 if trial.setup.is_quick else SERIES_TIMES * SERIES_LIMIT_MIB * MIB // (4 * SERIES_SIDE**3)
    with trial.grid() as grid:
        open_memmap: Callable[..., Field] = np.lib.format.open_memmap
        rain = open_memmap(grid.folder / "rain.npy", "w+", "f4", (frames, *shape))
        for number, frame in enumerate(rain):
            frame[...] = number
        job = {"steps": frames, "fields": {"h": {}, "rain": {"series": "rain.npy"}}}
        job["source"] = "STAGE(update) { NEXT(h) += rain(0,0,0); }"
        (grid.folder / "job.json").write_text(json.dumps(job))
        limit = ("--memory", f"{SERIES_LIMIT_MIB}M")
        node = grid.start(grid.folder / "job.json", "--output", grid.output, *limit, *ONE_NODE[0])
        peak = grid.peak_memory_bytes(node, ("Pss_Anon:", "Pss_Shmem:"))
        if (np.load(grid.output / "h.npy") != sum(range(frames))).any():
            raise Failure("the frames do not add up")
    what = f"peak memory with `--memory {SERIES_LIMIT_MIB}M` and a series of {rain.nbytes / MIB:,.0f} MiB"
    yield Figure(what, peak / MIB, "{:.0f} MiB", most=SERIES_LIMIT_MIB)


ROWS = (conjugate_gradients, shot, series)
