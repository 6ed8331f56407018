"""The Devito peer, which runs in an environment of its own. It does what the MPI programs do.

usage: devito_peer.py heat|wave NI NJ NK STEPS RESULT
"""

import sys
from typing import Any

import numpy as np
from devito import Eq, Function, Grid, Operator, TimeFunction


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


def main() -> None:
    kernel, *numbers, result = sys.argv[1:]
    *shape, steps = map(int, numbers)
    grid = Grid(shape=tuple(shape), extent=tuple(side - 1.0 for side in shape))
    indices = np.ix_(*(np.arange(side, dtype=np.int16) for side in shape))
    u, update = {"heat": heat, "wave": wave}[kernel](grid, *indices)
    operator = Operator(Eq(u.forward, update), subs=grid.spacing_map)
    # The tuning runs on copies of the data, and is not in the summary's time.
    summary = operator.apply(time_m=0, time_M=steps - 1, autotune=("basic", "preemptive"))
    np.ascontiguousarray(u.data[steps % len(u.data)]).tofile(result)
    print(sum(section.time for section in summary.values()))


if __name__ == "__main__":
    main()
