"""The lbmpy peer, which runs in an environment of its own: D3Q19 in place, with the AA pattern.

usage: lbmpy_peer.py d3q19 NI NJ NK STEPS RESULT
"""

import os
import sys
import time
from typing import Any

import numpy as np
import pystencils as ps
from lbmpy import LBMConfig, LBMOptimisation, LBStencil, Method, Stencil, create_lb_update_rule
from lbmpy.advanced_streaming import Timestep
from pystencils.jit.cpu import CpuJit, GccInfo

STENCIL = LBStencil(Stencil.D3Q19)
WEIGHTS = (1 / 3, 1 / 18, 1 / 36)  # by the number of axes that a direction moves along


def compile_step(field: Any, timestep: Any) -> Any:
    method = LBMConfig(
        stencil=STENCIL,
        method=Method.SRT,
        relaxation_rate=1.2,
        continuous_equilibrium=False,  # the textbook's, as in the other programs
        streaming_pattern="aa",
        timestep=timestep,
    )
    rule = create_lb_update_rule(
        lbm_config=method, lbm_optimisation=LBMOptimisation(symbolic_field=field, cse_global=True)
    )
    config = ps.CreateKernelConfig(target=ps.Target.auto_cpu(), default_dtype="float32", ghost_layers=1)
    config.cpu.openmp.enable = True
    config.cpu.openmp.num_threads = int(os.environ["OMP_NUM_THREADS"])
    config.cpu.vectorize.enable = True
    config.cpu.vectorize.assume_inner_stride_one = True
    # Debian keeps the headers of its own NumPy among Python's, where they would be found first.
    config.jit = CpuJit(GccInfo(extra_cxxflags=[f"-I{np.get_include()}"]))
    return ps.create_kernel(rule, config).compile()


def clear_edges(values: Any, depth: int) -> None:
    """The fluid outside is at rest. What comes from it lies in the ghost layer before an odd step, and else in the next."""
    for q, direction in enumerate(STENCIL):
        for axis, way in enumerate(direction):
            if way:
                is_low = (way > 0) == (depth > 0)
                np.moveaxis(values[..., q], axis, 0)[depth if is_low else -1 - depth] = 0


def main() -> None:
    _, *numbers, result = sys.argv[1:]
    *shape, steps = map(int, numbers)
    values = np.zeros((len(STENCIL), *(side + 2 for side in shape)), np.float32).T
    inside = values[1:-1, 1:-1, 1:-1]
    k, j, i = np.ix_(*(np.arange(side, dtype=np.int16) for side in reversed(shape)))
    for q, direction in enumerate(STENCIL):
        inside[..., q] = 0.1 * WEIGHTS[np.count_nonzero(direction)] * ((3 * i + 5 * j + 11 * k) % 32) / 32
    field = ps.Field.create_from_numpy_array("f", values, index_dimensions=1)
    kernels = [compile_step(field, timestep) for timestep in (Timestep.ODD, Timestep.EVEN)]
    seconds = 0.0
    for step in range(steps):
        clear_edges(values, step % 2)
        began = time.perf_counter()
        kernels[step % 2](f=values)
        seconds += time.perf_counter() - began
    np.ascontiguousarray(inside[..., 0].T).tofile(result)
    print(seconds)


if __name__ == "__main__":
    main()
