"""The jobs of `gridctl selftest` in NumPy. Each model gives the final fields, in the order of their names.

Run this file to print the line of answers for each job's file.
"""

import hashlib
import math

import numpy as np
import yaml
from harness import ROOT
from models import philox_uniform, reader

JOBS = ROOT / "tools/gridctl/selftest/jobs"
F32 = np.float32


class Job:
    """Takes its shape, steps, seed and boundaries from the file."""

    def __init__(self, name):
        self.keys = yaml.safe_load((JOBS / f"{name}.yaml").read_text())
        self.shape, self.steps = self.keys["shape"], range(self.keys["steps"])
        self.monitor, self.probes = [], []

    def random(self, n, stage=0, step=0):
        cells = np.arange(math.prod(self.shape)).reshape(self.shape)
        return philox_uniform(self.keys.get("seed", 0), cells, stage, step, n)

    def ripple(self, order=(0, 1, 2)):
        i, j, k = np.indices(self.shape)[list(order)]
        return ((3 * i + 5 * j + 11 * k + i % 16 * (j % 16)) % 16).astype(F32) / F32(16)

    def read(self, array, field=None):
        rules = self.keys["fields"][field]["boundary"] if field else [self.keys["boundary"]] * array.ndim
        pairs = [rule if isinstance(rule, list) else (rule, rule) for rule in rules]
        return reader(array, np.broadcast_to(self.keys["radius"], array.ndim), pairs)


def heat(job):
    cells = F32(1) + job.ripple()
    for _ in job.steps:
        u = job.read(cells)
        around = u(-1, 0, 0) + u(1, 0, 0) + u(0, -1, 0) + u(0, 1, 0) + u(0, 0, -1) + u(0, 0, 1)
        cells = F32(0.4) * cells + F32(0.1) * around
    return [cells]


def d3q19(job):
    ways = np.array(
        [
            [0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0],
            [0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1],
            [0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1],
        ]
    ).T
    weights = [F32(1) / F32(parts) for parts in [3] + 6 * [18] + 12 * [36]]
    ripple = job.ripple()
    f = [F32(0.1) * weight * ripple for weight in weights]
    for _ in job.steps:
        arrived = [job.read(part)(*-way) for part, way in zip(f, ways)]
        ui, uj, uk = (sum(F32(way[axis]) * part for way, part in zip(ways, arrived)) for axis in range(3))
        base = sum(arrived) - F32(1.5) * (ui * ui + uj * uj + uk * uk)
        for q, (ci, cj, ck) in enumerate(ways.astype(F32)):
            along = ci * ui + cj * uj + ck * uk
            f[q] = arrived[q] + F32(1.2) * (weights[q] * (base + along * (F32(3) + F32(4.5) * along)) - arrived[q])
    return f


def fdtd(job):
    def advance(fields, others, d):
        def slope(part, axis):
            return job.read(others[part % 3])(*d * np.eye(3, dtype=int)[axis % 3]) - others[part % 3]

        return [fields[n] - F32(0.5) * (slope(n + 2, n + 1) - slope(n + 1, n + 2)) for n in range(3)]

    zero = np.zeros(job.shape, F32)
    e, h = [job.ripple(), job.ripple((1, 2, 0)), zero], [zero] * 3
    for _ in job.steps:
        h = advance(h, e, 1)
        e = advance(e, h, -1)
    return e + h


def wave(job):
    weights = [F32(above) / F32(below) for above, below in ((-205, 72), (8, 5), (-1, 5), (8, 315), (-1, 560))]
    now = before = job.ripple()
    courant2 = F32(0.05) + F32(0.1) * job.ripple((2, 1, 0))
    for _ in job.steps:
        u, curve = job.read(now), F32(3) * weights[0] * now
        for d in range(1, 5):
            curve += weights[d] * (u(-d, 0, 0) + u(d, 0, 0) + u(0, -d, 0) + u(0, d, 0) + u(0, 0, -d) + u(0, 0, d))
        now, before = F32(2) * now - before + courant2 * curve, now
    return [before, courant2, now]


def edges(job):
    fields = [job.random(0), job.random(1)]
    for _ in job.steps:
        a, b = map(job.read, fields, "ab")
        fields = [
            F32(0.25) * (a(-1, -1, -2) + a(1, 1, 2) + b(0, 1, -1) + b(0, -1, 1)),
            F32(0.25) * (b(1, -1, -2) + b(-1, 1, 2) + a(0, -1, 1) - a(0, 1, -1)),
        ]
    return fields


def twice(job):
    def kick(v, x):
        return F32(0.5) * (v(0, -1) + v(1, 0)) + dt * (x(-1, 0) + x(1, 0) + x(0, -1) + x(0, 1) - F32(4) * x(0, 0))

    dt, v, x = F32(job.keys["params"]["dt"]), np.zeros(job.shape, F32), job.random(0)
    for _ in job.steps:
        v = kick(job.read(v), job.read(x))
        x = x + dt * v
        v = kick(job.read(v), job.read(x))
    return [v, x]


def integers(job):
    def divide(above, below):
        """Towards zero, as C does."""
        return (above - np.fmod(above, below)) // below

    fields = [(job.random(0) < 0.375).astype(int), np.zeros(job.shape, int), np.zeros(job.shape, int)]
    for step in job.steps:
        alive, spin, tally = map(job.read, fields)
        around = sum(alive(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)) - alive(0, 0)
        fields = [
            ((around == 3) | ((around == 2) & (alive(0, 0) == 1))).astype(int),
            divide(spin(0, 1) + spin(-1, 0), 4) + (64 * job.random(2, 1, step)).astype(int) - 32,
            divide(np.fmod(31 * tally(1, 0) + 1000 * spin(0, 0), 1000003), 1 + around),
        ]
    return [field.astype(kind) for field, kind in zip(fields, (np.uint8, np.int8, np.int32))]


def division(job):
    fields = [np.zeros(job.shape, F32), F32(0.5) + job.random(0)]
    for step in job.steps:
        tiny, u = map(job.read, fields)
        fields = [
            F32(0.5) * tiny(1) + F32(1e-38) * u(0) / (F32(3) + u(-1)),
            np.sqrt(u(-1) + job.random(0, 1, step)) / (F32(0.25) + u(1)),
        ]
    assert 0 < np.median(fields[0]) < np.finfo(F32).tiny
    return fields


def doubles(job):
    cells = 0.1 + job.random(0).astype(float)
    for step in job.steps:
        if step % 5 == 0:
            job.monitor.append(math.fsum((cells - 1.1).flat))
        u = job.read(cells)
        cells = 0.3 * u(0, 0, 1) + np.sqrt(u(-1, 0, 0) + u(0, 1, 0)) / (0.7 + u(1, -1, -1))
    job.monitor.append(math.fsum((cells - 1.1).flat))
    return [cells]


def samples(job):
    cells, t, last = job.random(0) - F32(0.5), F32(1), len(job.steps)
    for step in range(last + 1):
        u = job.read(cells)
        if step % 5 == 0 or step == last:
            high, low = (cells - u(0, 1)).max(), cells[np.tri(*job.shape, -1, bool)].min()
            job.monitor += [high, low, math.fsum((cells * (cells * cells) * (cells * cells)).flat), t]
        if step % 4 == 0:
            job.probes += [cells[tuple(point)] for point in job.keys["output"]["probes"]["spots"]["points"]]
        if step < last:
            cells = F32(0.3) * (u(-1, 0) + u(0, 1) - u(1, -1)) + F32(0.01) * t
            t = F32(0.5) * t + high
    return [cells]


MODELS = {model.__name__: model for model in (heat, d3q19, fdtd, wave, edges, twice, integers, division, doubles, samples)}


def digits(arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def answers(name):
    job = Job(name)
    fields = digits(MODELS[name](job))
    monitor, probes = (digits([np.array(numbers, float)]) if numbers else "none" for numbers in (job.monitor, job.probes))
    return f"# answers: fields {fields} monitor {monitor} probes {probes}"


if __name__ == "__main__":
    for job_name in MODELS:
        print(f"{job_name}: {answers(job_name)}")
