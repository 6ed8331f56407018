"""Stages that read no neighbours, which a CPU runs on the blocks themselves, and the exact sums that they feed."""

import math
from fractions import Fraction

import numpy as np
import pytest
from models import assert_same_bits, write_job

pytestmark = pytest.mark.long

POINTWISE = """
real gain(void) { return 1 + ROUND + (TOTAL(low) < 0) + COORD(0); }
STAGE(scale) {
    for (int q = 0; q < 3; q++) NEXT(v)[q] = 0.5 * v(HERE, (q + 1) % 3) + gain();
    NEXT(n) = n(HERE) + 3;
}
STAGE(gather) {
    NEXT(w) = w(HERE) * 0.25 + v(HERE, 1) + n(HERE);
    REDUCE(sum, v(HERE, 0)); REDUCE(sum, v(HERE, 2) * 0x1p80f); REDUCE(sum, NEXT(w));
    REDUCE(sum, v(HERE, 2) * -0x1p80f); REDUCE(sum, NEXT(w) * 0x1p-70f);
    REDUCE(low, -NEXT(w)); REDUCE(low, v(HERE, 0));
}
STAGE(shift) { NEXT(w) = w(AHEAD); }
STAGE(spoil) { NEXT(v)[2] = STEP == 1 && CELL >= spoiled ? NAN : v(HERE, 2); }
"""


def pointwise_job(folder, shape):
    random = np.random.default_rng(5)
    arrays = {
        "v.npy": random.normal(size=(*shape, 3)).astype("f4"),
        "w.npy": random.normal(size=shape),
        "n.npy": random.integers(256, size=shape).astype("u1"),
    }
    here = ["0"] * len(shape)
    path = write_job(
        folder,
        arrays=arrays,
        steps=2,
        radius=1,
        boundary="periodic",
        verify="full",
        grid={"spacing": 0.5},
        params={"spoiled": {"type": "i32", "value": 2**30}},
        fields={
            "v": {"from": "v.npy", "components": 3},
            "w": {"from": "w.npy", "type": "f64"},
            "n": {"from": "n.npy", "type": "u8"},
        },
        totals={"sum": "sum", "low": "min"},
        stages=["shift", {"repeat": ["scale", "gather"], "times": 3}, "spoil"],
        source=POINTWISE.replace("HERE", ",".join(here)).replace("AHEAD", ",".join(["1", *here[1:]])),
    )
    return path, arrays.values()


@pytest.mark.parametrize(("shape", "nodes"), [((70, 35, 69), 2), ((2100, 3), 1), ((40003,), 3)])
def test_pointwise_legs_match_numpy_and_blame_the_first_nan(grid, shape, nodes):
    path, (v, w, n) = pointwise_job(grid.folder, shape)
    coordinate = (np.arange(shape[0], dtype="f4") / 2).reshape(-1, *[1] * len(shape))
    low = 0
    for _ in range(2):
        w = np.roll(w, -1, 0)
        for number in range(3):
            v, n = np.float32(0.5) * np.roll(v, -1, -1) + (coordinate + np.float32(1 + number + (low < 0))), n + 3
            w = w * 0.25 + v[..., 1] + n
            low = min(-w.max(), v[..., 0].min())
    total = math.fsum([*v[..., 0].flat, *w.flat, *(w * 2.0**-70).flat])
    grid.found()
    grid.grow(*(f"n{node}" for node in range(1, nodes)))
    grid.submit(path, wait=True, output=grid.out)
    for name, array in {"v": v, "w": w, "n": n}.items():
        assert_same_bits(grid.out / f"{name}.npy", array)
    assert grid.summary()["totals"] == {"sum": total, "low": low}
    cell = w.size - 40  # one node has all that follow
    where = ", ".join(map(str, np.unravel_index(cell, shape)))
    grid.ctl("submit", path, wait=True, output=grid.folder / "nan", set=f"params.spoiled.value={cell}").exits(
        1, "spoil", where, "STEP == 1"
    )


def test_sums_of_floats_of_any_size_are_exact(grid):
    random, cells = np.random.default_rng(6), 20011
    signs = random.integers(2, size=cells, dtype="u4") << 31

    def floats(least, most):
        return (random.integers(least << 23, most << 23, cells, "u4") | signs).view("f4")

    half = floats(0, 255)[: cells // 2]
    frames = [
        floats(0, 255),
        floats(0, 1),
        floats(0, 22),
        abs(floats(254, 255)),
        np.where(np.arange(cells) % 1000, np.float32(2 - 2**-23), np.float32(2**-20 + 2**-43)),
        np.concatenate([half, [np.float32(1e-45)], -half]),
        np.where(np.arange(cells) % 7, np.float32(-0.0), floats(100, 140)),
    ]
    sums = [float(sum(map(Fraction, frame.tolist()))) for frame in frames]
    for ends, total in ([np.inf, 1], np.inf), ([-np.inf, -np.inf], -np.inf), ([np.inf, -np.inf], np.nan):
        frames.append(np.concatenate([np.float32(ends), floats(0, 255)[2:]]))
        sums.append(total)
    path = write_job(
        grid.folder,
        arrays={"x.npy": np.array(frames)},
        steps=len(frames) - 1,
        radius=0,
        allow_nan=True,
        fields={"u": {}, "x": {"series": "x.npy"}},
        monitor={"every": 1, "values": {"sum": "sum"}},
        source="STAGE(update) { NEXT(u) = x(0); } STAGE(monitor) { REDUCE(sum, x(0)); }",
    )
    grid.found(path).exits(0)
    np.testing.assert_array_equal(np.loadtxt(grid.out / "monitor.csv", delimiter=",", skiprows=1)[:, 1], sums)
