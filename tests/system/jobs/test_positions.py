"""Sources and probes with sinc weights, at edges and across cuts, within frames of many steps."""

import numpy as np
import pytest
from models import padded, reader, write_job

pytestmark = pytest.mark.long

SHAPE, STEPS, HALF = (150, 131), 40, 4
RULES = [["periodic", "periodic"], ["antisymmetric", "reflect"]]


def weights_on(axis, at):
    """Of each cell, with those beyond the edges folded back."""
    indices = np.arange(-HALF, SHAPE[axis] + HALF + 1)
    share = np.clip(1 - ((indices - at) / HALF) ** 2, 0, None)
    window = np.where(share > 0, np.i0(6.31 * np.sqrt(share)) / np.i0(6.31), 0)
    shown = padded(np.eye(SHAPE[axis]), [HALF + 1], [RULES[axis]])[1:]
    return (np.sinc(indices - at) * window) @ shown


def test_sinc_sources_and_probes_have_the_same_bits_everywhere(grid):
    random = np.random.default_rng(7)
    corners = [[0, 0], [149.7, 0.4], [0.2, 129.6], [150, 130], [63.5, 63.5], [63.5, 63.5]]
    positions = np.concatenate([corners, random.random((60, 2)) * [150, 130]])
    signal = random.normal(size=(STEPS, len(positions)))
    where = {"field": "u", "at": "at.npy", "interpolate": "sinc"}
    path = write_job(
        grid.folder,
        arrays={"at.npy": positions, "signal.npy": signal},
        shape=list(SHAPE),
        steps=STEPS,
        type="f64",
        radius=1,
        boundary=RULES,
        fields={"u": {"components": 2}},
        sources={"shot": {**where, "signal": "signal.npy", "component": 1}},
        output={"probes": {"ears": where}},
        source="STAGE(update) { NEXT(u)[0] = 0.5 * (u(-1,1,0) + u(0,0,1)); NEXT(u)[1] = 0.5 * (u(1,0,1) + u(0,-1,1)); }",
    )
    weights = np.array([np.outer(weights_on(0, i), weights_on(1, j)) for i, j in positions])
    u, ears = np.zeros((*SHAPE, 2)), [np.zeros((len(positions), 2))]
    for row in signal:
        a, b = (reader(u[..., q], [1, 1], RULES) for q in range(2))
        u = np.stack([0.5 * (a(-1, 1) + b(0, 0)), 0.5 * (b(1, 0) + b(0, -1)) + np.tensordot(row, weights, 1)], -1)
        ears.append(np.tensordot(weights, u, 2))
    found = set()
    for drivers in ["cpu"], ["cpu", "gpu", "cpu"]:
        names = [f"n{len(drivers)}{n}" for n in range(len(drivers))]
        out = grid.folder / names[0]
        root = grid.found(path, names[0], min_nodes=len(drivers), output=out, env={"GRID_DRIVER": "cpu"})
        for name, driver in zip(names[1:], drivers[1:]):
            grid.start(name, join=root.address, env={"GRID_DRIVER": driver})
        root.exits(0)
        np.testing.assert_allclose(np.load(out / "u.npy"), u, 0, 1e-12)
        np.testing.assert_allclose(np.load(out / "ears.npy"), ears, 0, 1e-12)
        found.add((out / "u.npy").read_bytes() + (out / "ears.npy").read_bytes())
    assert len(found) == 1
