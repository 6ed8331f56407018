"""The jobs that are timed, and the test of whether two programs agree on one."""

import json
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

KERNELS = Path(__file__).parent / "kernels"
Field = NDArray[np.float32]
# The peers may fuse and reorder operations. Their rounding errors stay below this share of the largest value.
TOLERANCE = 1e-4

FDTD_STAGES = [{"name": "magnetic", "writes": ["hi", "hj", "hk"]}, {"name": "electric", "writes": ["ei", "ej", "ek"]}]
CG_ROUND = [{"name": "keep", "once": True}, "apply", "advance", "turn"]
# The first field is the one that is compared.
JOB_KEYS: dict[str, dict[str, Any]] = {
    "heat": {"radius": 1, "fields": {"u": {}}},
    "burn": {"radius": 1, "fields": {"u": {}}},
    "map": {"fields": {"u": {}}},
    "wave": {"radius": 4, "fields": {"u": {}, "before": {}, "courant2": {"constant": True}}},
    "d3q19": {"radius": 1, "fields": {"f": {"components": 19}}},
    "fdtd": {"radius": 1, "fields": {kind + axis: {} for kind in "eh" for axis in "ijk"}, "stages": FDTD_STAGES},
    "cg": {
        "radius": 1,
        "fields": {name: {} for name in "xrdq"},
        "totals": {"rr": "sum", "dq": "sum"},
        "scalars": {"old": 0},
    },
    "feedback": {"radius": 1, "fields": {"u": {}}, "monitor": {"values": {"m": "max"}}},
}


def source_of(kernel: str) -> str:
    return "\n".join((KERNELS / f"{name}.cl").read_text() for name in ("ripple", kernel))


class Failure(Exception):
    """A measurement that could not be made, or whose answer was wrong."""


@dataclass(frozen=True)
class Work:
    kernel: str
    shape: tuple[int, ...]
    steps: int
    checkpoint_every: str = ""

    @property
    def updates(self) -> int:
        return math.prod(self.shape) * self.steps

    @property
    def field(self) -> str:
        return str(next(iter(JOB_KEYS[self.kernel]["fields"])))

    @property
    def cell_bytes(self) -> int:
        return sum(4 * int(field.get("components", 1)) for field in JOB_KEYS[self.kernel]["fields"].values())

    @property
    def least_halo_bytes(self) -> int:
        """What one component of one field sends each way in a step, across a cut through the first axis."""
        return 4 * int(JOB_KEYS[self.kernel].get("radius", 0)) * math.prod(self.shape[1:])

    def shrunk(self, factor: int) -> "Work":
        return replace(self, shape=tuple(side // factor for side in self.shape))

    def write_job(self, folder: Path) -> Path:
        source = source_of(self.kernel)
        job = {"shape": self.shape, "steps": self.steps, "boundary": 0, "source": source, **JOB_KEYS[self.kernel]}
        job["output"] = {"fields": [self.field]}
        if self.kernel == "cg":  # its steps are the rounds of one loop
            job.update(steps=1, stages=["begin", {"repeat": CG_ROUND, "times": self.steps}])
        if self.checkpoint_every:
            job["checkpoint"] = {"every": self.checkpoint_every}
        path = folder / f"{self.kernel}.json"
        path.write_text(json.dumps(job))
        return path


def check_agreement(first: Field, second: Field, who: str, is_exact: bool) -> None:
    """Goes plane by plane, as the fields are mapped files. The peers give only a field's first component."""
    pairs: Iterator[tuple[Any, Any]] = zip(first, second, strict=True)  # NumPy 2 types each plane as a number
    for index, planes in enumerate(pairs):
        one, other = (plane[..., 0] if plane.ndim > 2 and not is_exact else plane for plane in planes)
        largest, error = np.abs(one).max(), np.abs(one - other).max()
        if not (largest > 0 and error <= (0 if is_exact else TOLERANCE * largest)):
            raise Failure(f"{who} has another answer: plane {index} is off by {error:.3g} in {largest:.3g}")
