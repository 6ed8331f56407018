"""The Devito peer, which runs in an environment of its own. It does what the MPI programs do.

usage: devito_peer.py heat|wave|shot NI NJ NK STEPS RESULT
A shot finds its positions and its signal beside RESULT, and gives the traces.
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from devito import Eq, Function, Grid, Operator, SparseTimeFunction, TimeFunction


def ripple(i: Any, j: Any, k: Any) -> Any:
    return ((3 * i + 5 * j + 11 * k) % 32).astype(np.float32) / 32


def heat(grid: Any, i: Any, j: Any, k: Any) -> tuple[Any, Any]:
    u = TimeFunction(name="u", grid=grid, space_order=2)
    u.data[0] = 1 + ripple(i, j, k)
    return u, u + 0.1 * u.laplace


def wave(grid: Any, i: Any, j: Any, k: Any) -> tuple[Any, Any]:
    u = TimeFunction(name="u", grid=grid, space_order=8, time_order=2)
    courant2 = Function(name="courant2", grid=grid)
    u.data[0] = u.data[-1] = ripple(i, j, k)
    courant2.data[:] = 0.05 + 0.1 * ripple(k, j, i)
    return u, 2 * u - u.backward + courant2 * u.laplace


def points(grid: Any, path: Path, steps: int) -> Any:
    positions = np.load(path)
    return SparseTimeFunction(name=path.stem, grid=grid, npoint=len(positions), nt=steps, coordinates=positions)


def main() -> None:
    kernel, *numbers, result = sys.argv[1:]
    *shape, steps = map(int, numbers)
    grid = Grid(shape=tuple(shape), extent=tuple(side - 1.0 for side in shape))
    indices = np.ix_(*(np.arange(side, dtype=np.int16) for side in shape))
    u, update = (heat if kernel == "heat" else wave)(grid, *indices)
    equations, answer = [Eq(u.forward, update)], u.data[steps % len(u.data)]
    if kernel == "shot":
        u.data[:] = 0
        source, receivers = (
            points(grid, Path(result).with_name(f"{name}.npy"), steps) for name in ("source", "receivers")
        )
        source.data[:, 0] = np.load(Path(result).with_name("signal.npy"))
        equations += [source.inject(u.forward, source), receivers.interpolate(u.forward)]
        answer = receivers.data
    operator = Operator(equations, subs=grid.spacing_map)
    # The tuning runs on copies of the data, and is not in the summary's time.
    summary = operator.apply(time_m=0, time_M=steps - 1, autotune=("basic", "preemptive"))
    np.ascontiguousarray(answer).tofile(result)
    print(sum(section.time for section in summary.values()))


if __name__ == "__main__":
    main()
