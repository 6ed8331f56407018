"""Series with components and integers, with frames larger than a chunk, across resumes and starts."""

import numpy as np
import pytest
from models import assert_same_bits, shifted, write_job

pytestmark = pytest.mark.long

SHAPE, WIND_GAP, PUMP_GAP, STEPS = (330, 410, 5), 7, 5, 29


def test_a_series_goes_on_from_any_step(grid):
    random = np.random.default_rng(8)
    wind, pump = random.random((5, *SHAPE, 2), "f4"), random.integers(-9, 9, (6, *SHAPE), "i1")
    signal = random.random(STEPS, "f4")
    path = write_job(
        grid.folder,
        arrays={"wind.npy": wind, "pump.npy": pump, "signal.npy": signal},
        steps=STEPS,
        radius=1,
        boundary="periodic",
        fields={
            "u": {},
            "wind": {"series": "wind.npy", "components": 2, "every": WIND_GAP, "interpolate": "linear"},
            "pump": {"series": "pump.npy", "type": "i8", "every": PUMP_GAP, "reverse": True},
        },
        sources={"shot": {"field": "u", "at": [[329.5, 0, 4]], "signal": "signal.npy"}},
        source="STAGE(update) { NEXT(u) = 0.5 * u(1,-1,0) + wind(0,1,1,1) - wind(-1,0,0,0) + pump(0,0,-1); }",
    )
    u = np.zeros(SHAPE, "f4")
    for step in range(STEPS):
        frame, part = divmod(step, WIND_GAP)
        now = wind[frame] + (wind[min(frame + 1, 4)] - wind[frame]) * (np.float32(part) / np.float32(WIND_GAP))
        u = np.float32(0.5) * shifted(u, (1, -1, 0)) + shifted(now[..., 1], (0, 1, 1))
        u = u - shifted(now[..., 0], (-1, 0, 0)) + shifted(pump[-1 - step // PUMP_GAP], (0, 0, -1))
        u[[-1, 0], 0, 4] += signal[step] / 2
    grid.found()
    grid.grow("n1", env={"GRID_DRIVER": "gpu"})
    for steps in 7, 10, 14, STEPS:
        grid.submit(path, wait=True, output=grid.out, set=f"steps={steps}")
    assert grid.summary()["resumed_from"] == 14
    assert_same_bits(grid.out / "u.npy", u)
    for first, steps in (None, 10), ("at10", 21), ("at21", STEPS):
        settings = [f"steps={steps}", f"name=at{steps}", *([f"start={first}"] if first else [])]
        grid.submit(path, wait=True, output=grid.folder / f"at{steps}", set=settings)
    assert_same_bits(grid.folder / f"at{STEPS}/u.npy", u)
