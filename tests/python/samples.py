"""The jobs that these tests share, as each new one costs a compile."""

import numpy as np

U0 = np.random.default_rng(1).random((6, 8), "f4")

# Each step rolls u along x, and multiplies it by a.
ROLL = {
    "steps": 7,
    "radius": 1,
    "boundary": "periodic",
    "params": {"a": 1},
    "fields": {"u": {"value": 5}},
    "source": "STAGE(update) { NEXT(u) = a * u(0,1); }",
}


def rolled(step, a=1):
    return np.float32(a) ** step * np.roll(U0, -step, 1)
