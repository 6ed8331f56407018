"""Builds and runs the programs that gridnode is compared with. Each gives its seconds and its result."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from benchmark.works import KERNELS, Failure, Field, Work

PATIENCE_S = 900
OUTPUT_TAIL_BYTES = 2000
# Contraction is allowed, as is GCC's default; fast maths is not.
C_FLAGS = ("-O3", "-mprefer-vector-width=512", "-fopenmp-simd")
MPI_OPTIONS = (
    "--allow-run-as-root",
    "--oversubscribe",
    "--mca",
    "btl",
    "self,vader",
    "--mca",
    "oob_tcp_if_include",
    "lo",
)


def output_of(command: Sequence[object], env: Mapping[str, str] | None = None) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(
        words, env={**os.environ, **(env or {})}, capture_output=True, text=True, timeout=PATIENCE_S, check=False
    )
    if done.returncode:
        raise Failure(f"{Path(words[0]).name} failed:\n{(done.stdout + done.stderr)[-OUTPUT_TAIL_BYTES:]}")
    return done.stdout


def take_result(path: Path, work: Work) -> Field:
    field: Field = np.memmap(path, np.float32, "r", shape=work.shape)
    path.unlink()
    return field


def run_mpi(work: Work, scratch: Path, ranks: int, share: float, cpu: str) -> tuple[float, Field]:
    """The last rank works for `share` of the time."""
    if not shutil.which("mpicc"):
        raise Failure("there is no mpicc. On Debian: apt-get install libopenmpi-dev openmpi-bin")
    program, result = scratch / f"{work.kernel}-{cpu}", scratch / "mpi.raw"
    if not program.exists():
        sources = (KERNELS / f"{work.kernel}.c", KERNELS / "slabs.c")
        output_of(["mpicc", *C_FLAGS, f"-march={cpu}", *sources, "-lm", "-o", program])
    result.touch()
    seconds = output_of(["mpirun", *MPI_OPTIONS, "-np", ranks, program, *work.shape, work.steps, result, share])
    return float(seconds), take_result(result, work)


def install_devito(venv: Path) -> str:
    """Returns its version. An environment that has it already is left as it is."""
    ask = [venv / "bin/python", "-c", "import importlib.metadata as m; print(m.version('devito'))"]
    try:
        return output_of(ask).strip()
    except (OSError, Failure):
        print(f"Installing Devito into {venv}", file=sys.stderr)
    output_of([sys.executable, "-m", "venv", venv])
    output_of([venv / "bin/pip", "install", "-q", "devito"])
    return output_of(ask).strip()


def run_devito(work: Work, scratch: Path, threads: int, venv: Path) -> tuple[float, Field]:
    script, result = Path(__file__).with_name("devito_peer.py"), scratch / "devito.raw"
    env = {
        "DEVITO_LANGUAGE": "openmp",
        "OMP_NUM_THREADS": str(threads),
        "OMP_PROC_BIND": "true",
        "TMPDIR": str(scratch),
    }
    printed = output_of([venv / "bin/python", script, work.kernel, *work.shape, work.steps, result], env)
    return float(printed.split()[-1]), take_result(result, work)
