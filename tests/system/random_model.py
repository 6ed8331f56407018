"""A random job with loops, totals, `once` stages, a series, a source, bins and output by time, and its NumPy twin."""

import itertools
import math

import numpy as np
from models import DTYPES, assert_same_bits, philox_uniform, read_monitor, reader, write_job

FRAMES, FRAME_GAP = 600, 3
MOST_STEPS = (FRAMES - 1) * FRAME_GAP
BINS, SAMPLE_GAP, VIEW_PERIOD, SEED = 5, 4, 1.5, 77
KINDS = ("blur", "mix", "scale", "adapt")


class RandomModel:
    """Every stage shrinks the fields, so they stay finite in any order of stages."""

    def __init__(self, folder, seed, steps=None):
        random = self.random = np.random.default_rng(seed)
        axes, kind = 1 + (seed + 1) % 3, ("f32", "f64")[seed % 2]
        self.real = DTYPES[kind]
        self.shape = random.integers(*{1: (2500, 5000), 2: (50, 70), 3: (14, 18)}[axes], axes).tolist()
        self.radii = random.integers(1, 3, axes).tolist()
        rules = ["clamp", "symmetric", "reflect", "antisymmetric", 1]
        sides = [[rules[n] for n in random.integers(len(rules), size=2)] for _ in range(axes)]
        self.rules = [["periodic"] * 2 if random.random() < 0.3 else pair for pair in sides]
        self.rain = random.random((FRAMES, *self.shape), "f4").astype(self.real)
        self.interpolates, self.reverses = seed % 4 != 1, seed % 3 == 2
        self.cell = [int(random.integers(1, side - 2)) for side in self.shape]
        self.signal = random.random(MOST_STEPS).astype(self.real)
        self.stages = []
        self.course = [self.stage("blur"), self.loop(nests=True), self.stage("scale")]
        self.steps = steps or int(random.integers(10, 25))
        series = {"every": FRAME_GAP, "interpolate": "linear" if self.interpolates else "hold"}
        between = [[index + 0.5 for index in self.cell]]
        self.path = write_job(
            folder,
            arrays={"rain.npy": self.rain, "signal.npy": self.signal},
            steps=self.steps,
            type=kind,
            seed=SEED,
            radius=self.radii,
            boundary=self.rules,
            time="t",
            fields={"a": {"value": 1}, "b": {}, "rain": {"series": "rain.npy", "reverse": self.reverses, **series}},
            scalars={"t": 0, "s": 0},
            totals={"mass": "sum", "change": "max"},
            stages=[self.listed(item) for item in self.course],
            sources={"shot": {"field": "a", "at": between, "signal": "signal.npy"}},
            monitor={"every": SAMPLE_GAP, "values": {"rows": {"op": "sum", "bins": BINS}}},
            output={"views": {"film": {"field": "b", "every": {"time": VIEW_PERIOD}}}},
            checkpoint={"every": "0.3s"},
            source="\n".join(map(self.code, self.stages))
            + "\nSTAGE(control) { NEXT(t) = t + (s > 0.25 ? 0.125 : 0.25); }"
            + f"\nSTAGE(monitor) {{ REDUCE(rows, I % {BINS}, {self.read('a')}); }}",
        )

    def stage(self, kind):
        offsets = [[int(self.random.integers(-radius, radius + 1)) for radius in self.radii] for _ in range(3)]
        self.stages.append({"kind": kind, "number": len(self.stages) + 1, "offsets": offsets})
        return self.stages[-1]

    def loop(self, nests):
        kinds = self.random.permutation(KINDS) if nests else self.random.choice(KINDS, 2)
        body = [self.stage(kind) for kind in kinds[:2]] + ([self.loop(False)] if nests else [])
        body += [self.stage(kind) for kind in kinds[2:]]
        until = {"until": "change < 0.2", "max": 5, "every": int(self.random.integers(1, 3)), "on_max": "continue"}
        return {"repeat": body, **(until if nests else {"times": 2})}

    def listed(self, item):
        if "repeat" in item:
            return {**item, "repeat": [self.listed(inner) for inner in item["repeat"]]}
        return {"name": f"stage{item['number']}", **({"once": True} if item["kind"] == "adapt" else {})}

    def read(self, field, offset=None):
        return f"{field}({','.join(map(str, offset or [0] * len(self.shape)))})"

    def code(self, stage):
        a, b, rain = (self.read(*pair) for pair in zip(("a", "b", "rain"), stage["offsets"]))
        body = {
            "blur": f"NEXT(a) = 0.25 * ({a} + {b} + {rain}) + 0.125 * RANDOM(0); REDUCE(mass, NEXT(a));",
            "mix": f"NEXT(b) = 0.5 * NEXT(b) + 0.25 * {self.read('a')} + 1e-5 * TOTAL(mass) + 0.01 * ROUND;"
            f" REDUCE(change, fabs(NEXT(b) - {self.read('b')}));",
            "scale": "NEXT(a) = 0.5 * NEXT(a) + 0.125 * s;",
            "adapt": "NEXT(s) = 0.5 * s + TOTAL(change);",
        }[stage["kind"]]
        return f"STAGE(stage{stage['number']}) {{ {body} }}"

    def run_stage(self, now, stage, round_number):
        real = self.real
        if stage["kind"] == "blur":
            reads = zip(("a", "b", "rain"), stage["offsets"])
            a, b, rain = (reader(now[name], self.radii, self.rules)(*offset) for name, offset in reads)
            key, cells = SEED + ((0 if round_number is None else now["rounds"]) << 32), np.arange(a.size)
            noise = philox_uniform(key, cells, stage["number"], now["step"], 0).reshape(a.shape).astype(real)
            now["a"] = real(0.25) * (a + b + rain) + real(0.125) * noise
            now["mass"] = math.fsum(now["a"].flat)
        elif stage["kind"] == "mix":
            b = real(0.5) * now["b"] + real(0.25) * now["a"] + real(1e-5) * real(now["mass"])
            b = b + real(0.01) * real(round_number)
            now["b"], now["change"] = b, float(abs(b - now["b"]).max())
        elif stage["kind"] == "scale":
            now["a"] = real(0.5) * now["a"] + real(0.125) * now["s"]
        else:
            now["s"] = real(0.5) * now["s"] + real(now["change"])

    def run_items(self, now, items, round_number=None):
        for item in items:
            if "repeat" not in item:
                self.run_stage(now, item, round_number)
                continue
            for number in range(item.get("times") or item["max"]):
                self.run_items(now, item["repeat"], number)
                now["rounds"] += 1
                if "until" in item and (number + 1) % item["every"] == 0 and now["change"] < 0.2:
                    break

    def history(self):
        real, frames = self.real, self.rain[::-1] if self.reverses else self.rain
        now = {"a": np.ones(self.shape, real), "b": np.zeros(self.shape, real), "t": real(0), "s": real(0)}
        now |= {"mass": 0.0, "change": 0.0}
        for step in itertools.count():
            yield dict(now)
            frame, part = divmod(step, FRAME_GAP)
            rain = frames[frame]
            if self.interpolates and part:
                rain = rain + (frames[frame + 1] - rain) * (real(part) / real(FRAME_GAP))
            now |= {"step": step, "rain": rain, "rounds": 0}
            self.run_items(now, self.course)
            now["a"][tuple(slice(index, index + 2) for index in self.cell)] += self.signal[step] / 2 ** len(self.cell)
            now["t"] += real(0.125 if now["s"] > 0.25 else 0.25)

    def check(self, out, steps, first=0):
        """`first` is the step of the job's `start`."""
        rows, bins, films, before = [], [], set(), 0
        for step, now in zip(range(steps + 1), self.history()):
            if step >= first and (step % SAMPLE_GAP == 0 or step == steps):
                rows.append((step, now["t"], now["s"]))
                bins.append([math.fsum(now["a"][n::BINS].flat) for n in range(BINS)])
            if step > first and now["t"] // VIEW_PERIOD > before // VIEW_PERIOD:
                films.add(f"film.{step:08}.npy")
                assert_same_bits(out / f"film.{step:08}.npy", now["b"])
            before = now["t"]
        for name in "ab":
            assert_same_bits(out / f"{name}.npy", now[name])
        assert {path.name for path in out.glob("film.*.npy")} == films
        timed = np.loadtxt(out / "times.csv", delimiter=",", skiprows=1, ndmin=2)[:, 0].tolist()
        assert timed == sorted({steps, *(int(path.name.split(".")[1]) for path in out.glob("*.*.npy"))})
        assert [(row["step"], self.real(row["t"]), self.real(row["s"])) for row in read_monitor(out)] == rows
        assert_same_bits(out / "rows.npy", np.array(bins))
