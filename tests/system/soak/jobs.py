"""The jobs of a round. Each runs until the round is over, and is then compared with NumPy, bit for bit."""

import hashlib
import json
import math
import shutil

import h5py
import numpy as np
from models import ENDLESS, Parity, assert_same_bits, read_monitor, shifted, write_job

SHAPE = (120, 90)
CHECKPOINT = {"every": "0.3s"}


class Plain:
    """A stencil, with the first key, so that it is not confined."""

    owner, sets, last_step = None, ("needs.cores=9",), ENDLESS

    def __init__(self, grid, seed):
        self.parity = Parity(grid, seed=seed)
        self.path = self.parity.path

    def check(self, folder, steps):
        self.parity.check(steps, folder)


class Solver:
    """A loop, totals, a `once` stage and bins, from an HDF5 file. The last stage makes a wrong bit grow."""

    owner, sets, last_step = "ada", ("needs.cores=5",), ENDLESS
    TOLERANCE, MOST_ROUNDS, SAMPLE_GAP, BINS = 0.1, 4, 5, 16
    SOURCE = """
        STAGE(weigh) { REDUCE(mass, floor(4096 * u(0,0))); }
        STAGE(adapt) { NEXT(lift) = 0.5 * lift + TOTAL(mass) / 3e6; }
        STAGE(relax) {
            NEXT(u) = 0.5 * u(0,0) + 0.125 * (u(-1,0) + u(1,0) + u(0,-1) + u(0,1));
            REDUCE(change, fabs(NEXT(u) - u(0,0)));
        }
        STAGE(stir) { real x = 97 * u(1,-1) + lift; NEXT(u) = x - floor(x); }
        STAGE(monitor) { REDUCE(heat, u(0,0)); REDUCE(histogram, (int)(u(0,0) * 16), 1); }
    """

    def __init__(self, grid, seed):
        self.start = np.random.default_rng(seed).random(SHAPE)
        with h5py.File(grid.folder / "solver.h5", "w") as file:
            file.create_dataset("run/u", data=self.start, compression="gzip")
        loop = {"repeat": ["relax"], "until": f"change < {self.TOLERANCE}", "max": self.MOST_ROUNDS}
        self.path = write_job(
            grid.folder,
            "solver",
            steps=self.last_step,
            type="f64",
            radius=1,
            boundary="periodic",
            fields={"u": {"from": "solver.h5", "variable": "run/u"}},
            scalars={"lift": 0},
            totals={"mass": "sum", "change": "max"},
            stages=["weigh", {"name": "adapt", "once": True}, loop | {"on_max": "continue"}, "stir"],
            monitor={"every": self.SAMPLE_GAP, "values": {"heat": "sum", "histogram": {"op": "sum", "bins": self.BINS}}},
            checkpoint=CHECKPOINT,
            source=self.SOURCE,
        )

    def step(self, u, lift):
        lift = 0.5 * lift + np.floor(4096 * u).sum() / 3e6  # whole numbers, so any order is exact
        for _ in range(self.MOST_ROUNDS):
            old, u = u, 0.5 * u + 0.125 * sum(shifted(u, offset) for offset in ((-1, 0), (1, 0), (0, -1), (0, 1)))
            if abs(u - old).max() < self.TOLERANCE:
                break
        x = 97 * shifted(u, (1, -1)) + lift
        return x - np.floor(x), lift

    def check(self, folder, steps):
        u, lift, rows, histograms = self.start, 0.0, [], []
        for step in range(steps + 1):
            u, lift = self.step(u, lift) if step else (u, lift)
            if step % self.SAMPLE_GAP == 0 or step == steps:
                rows.append((step, math.fsum(u.ravel().tolist()), lift))
                histograms.append(np.bincount((u * self.BINS).astype(int).ravel(), minlength=self.BINS))
        assert_same_bits(folder / "u.npy", u)
        assert_same_bits(folder / "histogram.npy", np.array(histograms, "f8"))
        assert read_monitor(folder)[["step", "heat", "lift"]].tolist() == rows


class Forced:
    """A series from a .npz file, and sources and probes between cells. It is elastic.

    All numbers are small multiples of 1/64, so the order in which weights are added changes no bit.
    """

    FRAMES, FRAME_GAP, SAMPLE_GAP = 256, 256, 7
    owner, sets, last_step = "bob", (), FRAMES * FRAME_GAP
    SHOTS, EARS = ((31.5, 63.25), (119.75, 89.5)), ((63.5, 31.5), (119.25, 0.75), (15.125, 47.5))
    # All but the loop's first turn only take time, so that the series lasts for a round.
    SOURCE = """
        STAGE(update) {
            NEXT(u) = u(-1,0) + u(0,1) + u(1,-1) + rain(0,1);
            for (int n = 0; n < 32; n++) NEXT(u) -= 1021 * floor(NEXT(u) / 1021);
        }
    """

    def __init__(self, grid, seed):
        random = np.random.default_rng(seed)
        self.rain = random.integers(-99, 99, (self.FRAMES, *SHAPE), "i1")
        self.signal = random.integers(-99, 99, self.last_step, "i1")
        np.savez_compressed(grid.folder / "forced.npz", rain=self.rain, signal=self.signal)
        signal = {"from": "forced.npz", "variable": "signal"}
        self.path = write_job(
            grid.folder,
            "forced",
            shape=list(SHAPE),
            steps=self.last_step,
            type="f64",
            radius=1,
            boundary="periodic",
            fields={"u": {}, "rain": {"series": "forced.npz", "variable": "rain", "type": "i8", "every": self.FRAME_GAP}},
            sources={"shot": {"field": "u", "at": list(map(list, self.SHOTS)), "signal": signal}},
            output={"probes": {"ears": {"field": "u", "at": list(map(list, self.EARS)), "every": self.SAMPLE_GAP}}},
            checkpoint=CHECKPOINT,
            source=self.SOURCE,
        )

    @staticmethod
    def weights(position):
        def along(at, length):
            distance = abs(np.arange(length) - at)
            return np.maximum(1 - np.minimum(distance, length - distance), 0)

        return np.outer(*map(along, position, SHAPE))

    def check(self, folder, steps):
        shots, ears = sum(map(self.weights, self.SHOTS)), list(map(self.weights, self.EARS))
        u, heard = np.zeros(SHAPE), [[0.0] * len(ears)]
        for step in range(steps):
            x = shifted(u, (-1, 0)) + shifted(u, (0, 1)) + shifted(u, (1, -1))
            x += shifted(self.rain[step // self.FRAME_GAP], (0, 1))
            u = x - 1021 * np.floor(x / 1021) + self.signal[step] * shots
            if (step + 1) % self.SAMPLE_GAP == 0:
                heard.append([(ear * u).sum() for ear in ears])
        assert_same_bits(folder / "u.npy", u)
        assert_same_bits(folder / "ears.npy", np.array(heard))


SIMULATIONS = (Plain, Solver, Forced)


class Flow:
    """A command, a simulation, a sweep, and a last command that runs until a file appears among the gates."""

    owner = "cy"
    CORES, STEPS, PARTS, REPEATS = 2, 300, 16, 10  # ten times the field is more than one stored piece

    def __init__(self, grid, seed, gates):
        self.parity = Parity(grid, "solve", seed)
        self.gate, self.out, self.path = gates / "flow", grid.folder / "flow.out", grid.folder / "flow.json"
        (grid.folder / "solve.npy").rename(grid.folder / "first.npy")
        self.gate.unlink(missing_ok=True)
        part = f"sleep 2; (echo $n; cat {'u.npy ' * self.REPEATS}) > part-$n"
        digest = f"until test -e {self.gate}; do sleep 0.5; done; cat $(seq -f part-%g {self.PARTS}) | sha256sum > sum"
        copy = f"! cat {grid.key} && cp first.npy solve.npy"  # fails unless it is confined
        sweep = {"n": {"from": 1, "to": self.PARTS}}
        tasks = [
            {"name": "copy", "run": copy, "inputs": ["first.npy"], "outputs": ["solve.npy"]},
            {"name": "solve", "job": "solve.yaml", "set": {"steps": self.STEPS}, "cores": self.CORES, "outputs": ["u.npy"]},
            {"name": "part", "run": part, "sweep": sweep, "inputs": ["u.npy"], "outputs": ["part-$n"]},
            {"name": "digest", "run": digest, "inputs": ["part-*"], "outputs": ["sum"]},
        ]
        self.path.write_text(json.dumps({"needs": {"cores": self.CORES}, "tasks": tasks}))

    def check(self):
        assert_same_bits(self.out / "u.npy", self.parity.after(self.STEPS))
        field = (self.out / "u.npy").read_bytes()
        parts = [f"{n}\n".encode() + field * self.REPEATS for n in range(1, self.PARTS + 1)]
        assert all((self.out / f"part-{n}").read_bytes() == part for n, part in enumerate(parts, 1))
        assert (self.out / "sum").read_text().split()[0] == hashlib.sha256(b"".join(parts)).hexdigest()
        shutil.rmtree(self.out)
