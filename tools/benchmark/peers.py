"""Builds and runs the programs that gridnode is compared with. Each gives its seconds and its result."""

import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmark.commands import output_of
from benchmark.namespaces import DEVICE, Link, pair
from benchmark.works import KERNELS, Failure, Field, Work

# Contraction is allowed, as is GCC's default; fast maths is not.
C_FLAGS = ("-O3", "-mprefer-vector-width=512", "-fopenmp-simd")
MPIRUN = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "oob_tcp_if_include", "lo")
OVER_MEMORY = ("--mca", "btl", "self,vader")
# Other layers than ob1, such as UCX, would find that the ranks can share memory.
OVER_TCP = ("--mca", "pml", "ob1", "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", DEVICE)
# The second rank cannot reach mpirun on the loopback of the first namespace.
PMIX_OVER_LINK = {"PMIX_MCA_ptl_tcp_remote_connections": "1", "PMIX_MCA_ptl_tcp_if_include": DEVICE}


def take_result(path: Path, shape: tuple[int, ...]) -> Field:
    field: Field = np.memmap(path, np.float32, "r", shape=shape)
    path.unlink()
    return field


def run_across(link: Link, work: Work, rank: Sequence[object]) -> str:
    """Runs a rank at each end of the link, and fails if their halos took another way."""
    with pair(link) as (first, second):
        ranks = ("-np", 1, *rank, ":", "-np", 1, *second.prefix, *rank)
        printed = output_of([*first.prefix, *MPIRUN, *OVER_TCP, *ranks], PMIX_OVER_LINK)
        sent, least = min(first.sent_bytes(), second.sent_bytes()), work.steps * work.least_halo_bytes
    if sent < least:
        raise Failure(f"MPI's halos did not cross the link: one end sent {sent} bytes, and not {least} or more")
    return printed


def run_mpi(work: Work, scratch: Path, ranks: int, share: float, cpu: str, link: Link | None) -> tuple[float, Field]:
    """The last rank works for `share` of the time. With a link, there are two ranks."""
    if not shutil.which("mpicc"):
        raise Failure("there is no mpicc. On Debian: apt-get install libopenmpi-dev openmpi-bin")
    program, result = scratch / f"{work.kernel}-{cpu}", scratch / "mpi.raw"
    if not program.exists():
        sources = (KERNELS / f"{work.kernel}.c", KERNELS / "slabs.c")
        output_of(["mpicc", *C_FLAGS, f"-march={cpu}", *sources, "-lm", "-o", program])
    result.touch()
    rank = (program, *work.shape, work.steps, result, share)
    seconds = run_across(link, work, rank) if link else output_of([*MPIRUN, *OVER_MEMORY, "-np", ranks, *rank])
    return float(seconds), take_result(result, work.shape)


def install_generators(venv: Path) -> str:
    """Returns their versions. An environment that has them already is left as it is."""
    script = "from importlib.metadata import version as v; print('Devito', v('devito') + ', lbmpy', v('lbmpy'))"
    ask = [venv / "bin/python", "-c", script]
    try:
        return output_of(ask).strip()
    except (OSError, Failure):
        print(f"Installing Devito and lbmpy into {venv}", file=sys.stderr)
    output_of([sys.executable, "-m", "venv", venv])
    output_of([venv / "bin/pip", "install", "-q", "devito", "lbmpy", "py-cpuinfo"])
    return output_of(ask).strip()


def run_generator(
    name: str, work: Work, scratch: Path, threads: int, venv: Path, shape: tuple[int, ...] = ()
) -> tuple[float, Field]:
    """Devito or lbmpy. `shape` is that of a result which is no field."""
    script, result = Path(__file__).with_name(f"{name.lower()}_peer.py"), scratch / "generated.raw"
    env = {
        "DEVITO_LANGUAGE": "openmp",
        "OMP_NUM_THREADS": str(threads),
        "OMP_PROC_BIND": "true",
        "TMPDIR": str(scratch),
        "XDG_CACHE_HOME": str(scratch),
    }
    printed = output_of([venv / "bin/python", script, work.kernel, *work.shape, work.steps, result], env)
    return float(printed.split()[-1]), take_result(result, shape or work.shape)
