"""The whole job language on several nodes and across a rollback."""

import json
import math
import signal
from xml.etree import ElementTree

import numpy as np
import pytest
from harness import wait_until
from models import ENDLESS, GENTLE, assert_same_bits, cut_short, philox_uniform, read_monitor, reader, write_job

F32 = np.float32


class Everything:
    """Two stages, components, a table, scalars, RANDOM, a monitor, a view and a probe."""

    SHAPE, SEED, GAIN = (56, 70), 2**40 + 17, 1e-4
    SAMPLE_GAP, VIEW_GAP, PROBE_GAP = 7, 60, 3
    POINTS = ((0, 0), (55, 69), (24, 3))
    SOURCE = """
        STAGE(init) { NEXT(f)[1] = J; }
        STAGE(stream) {
            for (int q = 0; q < 2; q++)
                NEXT(f)[q] = 0.5 * f(1 - 2 * q, 2 - 4 * q, q) + 0.5 * u(0,0);
        }
        STAGE(mix) { NEXT(u) = 0.25 * (f(-1,1,0) + u(1,-1) + f(0,0,1)) + k(0,0) * RANDOM(1) + w(phase) * t; }
        STAGE(control) {
            NEXT(phase) = (phase + 1) % LEN(w);
            NEXT(t) = 0.5 * t + gain * FEED;
        }
        STAGE(monitor) {
            REDUCE(heat, u(0,0));
            if (I > J)
                REDUCE(peak, f(0,0,1));
        }
    """

    def __init__(self, folder, feeds_back):
        random = np.random.default_rng(3)
        self.feeds_back = feeds_back
        self.k, self.w = random.random(self.SHAPE, F32), random.random(11, F32) - F32(0.5)
        self.path = write_job(
            folder,
            arrays={"k.npy": np.asfortranarray(self.k.astype(">f4")), "w.npy": self.w},
            steps=ENDLESS,
            seed=self.SEED,
            boundary=["periodic", "reflect"],
            params={"gain": 99},
            fields={
                "f": {"components": 2},
                "u": {"value": 1, "boundary": ["periodic", ["clamp", 0.5]]},
                "k": {"from": "k.npy", "constant": True},
            },
            tables={"w": {"from": "w.npy"}},
            scalars={"t": {"value": 1}, "phase": {"type": "i32"}},
            stages=[
                {"name": "stream", "reads": ["f", "u"], "writes": ["f"], "radius": [1, 2]},
                {"name": "mix", "writes": ["u"], "radius": 1},
            ],
            monitor={"every": self.SAMPLE_GAP, "values": {"heat": "sum", "peak": "max"}},
            output={
                "views": {"strip": {"field": "u", "at": ["50:3:-4", "::3"], "every": self.VIEW_GAP}},
                "probes": {"spots": {"field": "f", "points": list(map(list, self.POINTS)), "every": self.PROBE_GAP}},
            },
            checkpoint={"every": "0.3s"},
            source=self.SOURCE.replace("FEED", "MONITOR(heat)" if feeds_back else "4000"),
        )

    def history(self):
        """Yields f, u, t and phase after 0, 1, 2, ... steps."""
        wraps, cells = ("periodic",) * 2, np.arange(math.prod(self.SHAPE)).reshape(self.SHAPE)
        f, u, t, phase = [np.zeros(self.SHAPE, F32), (cells % self.SHAPE[1]).astype(F32)], self.k * 0 + 1, F32(1), 0
        for step in range(ENDLESS):
            yield np.stack(f, -1), u, t, phase
            if step % self.SAMPLE_GAP == 0:
                feed = F32(math.fsum(u.flat) if self.feeds_back else 4000)
            read_f = [reader(part, (1, 2), [wraps, ("reflect",) * 2]) for part in f]
            f = [F32(0.5) * read_f[q](1 - 2 * q, 2 - 4 * q) + F32(0.5) * u for q in range(2)]
            around = reader(f[0], (1, 1), [wraps, ("reflect",) * 2])(-1, 1)
            around = around + reader(u, (1, 1), [wraps, ("clamp", 0.5)])(1, -1) + f[1]
            u = F32(0.25) * around + self.k * philox_uniform(self.SEED, cells, 2, step, 1) + self.w[phase] * t
            t, phase = F32(0.5) * t + F32(self.GAIN) * feed, (phase + 1) % len(self.w)

    def check(self, out, steps):
        rows, spots, below_diagonal = [], [], np.tri(*self.SHAPE, -1, bool)
        for step, (f, u, t, phase) in zip(range(steps + 1), self.history()):
            if step % self.SAMPLE_GAP == 0 or step == steps:
                rows.append((step, math.fsum(u.flat), f[below_diagonal, 1].max(), t, phase))
            if step % self.PROBE_GAP == 0:
                spots.append([f[point] for point in self.POINTS])
            if step and step % self.VIEW_GAP == 0:
                assert_same_bits(out / f"strip.{step:08}.npy", u[50:3:-4, ::3])
        assert len(list(out.glob("strip.*.npy"))) == steps // self.VIEW_GAP
        found = read_monitor(out)
        assert found.dtype.names == ("step", "heat", "peak", "t", "phase")
        assert [(step, heat, F32(peak), F32(t), phase) for step, heat, peak, t, phase in found.tolist()] == rows
        for name, array in {"spots": np.array(spots), "f": f, "u": u}.items():
            assert_same_bits(out / f"{name}.npy", array)


@pytest.mark.parametrize(
    ("feeds_back", "driver", "is_root"),
    [
        pytest.param(True, "gpu", False, marks=pytest.mark.sanitize),
        pytest.param(False, "cpu", False, marks=pytest.mark.long),
        pytest.param(True, "cpu", True, marks=pytest.mark.long),
    ],
)
def test_no_sample_is_lost_or_doubled_by_a_rollback(grid, feeds_back, driver, is_root):
    job = Everything(grid.folder, feeds_back)
    sets = [f"params.gain={job.GAIN}"]
    grid.found(job.path, min_nodes=4, fanout=2, set=sets, **GENTLE)
    grid.grow("n1", "n2", **GENTLE)
    grid.grow("n3", env={"GRID_DRIVER": driver}, cpu_limit=20 if driver == "gpu" else 5)
    grid.until_checkpoint()
    sets.append("checkpoint.every=1h")  # or a slow machine never gets a whole view ahead of its checkpoints
    grid.rerun(grid["root"].send(signal.SIGINT).exits(130), set=sets).says("resumes")
    status = grid.until(
        lambda status: (
            status.job["state"] == "running"
            and status.job["step"] > status.job["checkpoint_step"] + job.VIEW_GAP
            and status.working - {"root"}
        ),
        "there is work to lose",
    )
    # Another node took the root over when the first one left. So small a job may leave some nodes out.
    victim = status.root if is_root else max(status.working - {"root"}, key=lambda name: status.nodes[name]["cells"])
    reached = status.job["step"]
    grid.kill(victim)
    grid.until(
        lambda status: victim not in status.nodes and status.job["step"] > 2 * reached + job.VIEW_GAP,
        "it is well past the work that was lost",
    )
    job.check(grid.out, cut_short(grid, job.path, sets=sets))
    assert grid.summary()["rollbacks"] > 0
    grid.dismiss()


@pytest.mark.parametrize("past_a_sample", [0, 1])
@pytest.mark.long
def test_steps_may_be_lowered_into_work_that_was_lost(grid, past_a_sample):
    job, far = Everything(grid.folder, feeds_back=False), 1000 * Everything.SAMPLE_GAP
    sets = [f"params.gain={job.GAIN}", "checkpoint.every=1h", "output.views="]
    grid.found(devices="none")
    grid.grow("fast")
    client = grid.ctl("submit", job.path, set=sets, wait=True, output=grid.out)
    monitor = grid.out / "monitor.csv"
    wait_until(lambda: monitor.exists() and f"\n{far}," in monitor.read_text(), "many samples are fetched")
    client.kill()
    grid.kill("fast")
    grid.join("slow", cpu_limit=1)
    grid.until(lambda status: 0 < status.job["step"] < far, "the job has gone back")
    grid.ctl("pause", grid.job_id()).exits()
    steps = (grid.until_state("paused").job["step"] // job.SAMPLE_GAP + 1) * job.SAMPLE_GAP + past_a_sample
    assert steps < far
    grid.join("fast")
    sets, short = [*sets, f"steps={steps}"], grid.folder / "short"
    grid.ctl("submit", job.path, set=sets, wait=True, output=grid.out).exits(2, f"would now end at step {steps}")
    assert grid.submit(job.path, set=sets, wait=True, output=short) == grid.job_id()
    assert read_monitor(short)["step"].tolist() == [*range(0, steps, job.SAMPLE_GAP), steps]


def test_until_ends_the_run_at_the_first_sample_that_meets_it(grid):
    job = Everything(grid.folder, feeds_back=False)
    sets = [f"params.gain={job.GAIN}", "monitor.until=peak < 5"]
    root = grid.found(job.path, min_nodes=2, set=sets)
    grid.join("n1")
    root.exits(0)
    peaks = read_monitor(grid.out)["peak"]
    assert peaks[-1] < 5 <= peaks[:-1].min()
    job.check(grid.out, grid.summary()["steps"])


CHAOS = {
    "shape": [240, 100],
    "radius": 1,
    "boundary": "symmetric",
    "fields": {"x": {}},
    "source": """
        STAGE(init) { NEXT(x) = 0.1 + RANDOM(0); }
        STAGE(update) {
            real near = sqrt(x(-1,0) * x(0,1) + 0.01) / (3 + x(1,-1));
            real own = 0.95 * x(0,0) + 0.05 * near;
            NEXT(x) = own * exp(3.1 * (1 - own));
        }""",
}


@pytest.mark.long
def test_chaos_has_the_same_bits_while_blocks_move_between_drivers(grid):
    job = write_job(grid.folder, steps=ENDLESS, **CHAOS)
    grid.found(job, **GENTLE)
    grid.until_progress()
    grid.join("n1", env={"GRID_DRIVER": "gpu"}, cpu_limit=30)
    grid.until(lambda status: "n1" in status.working, "n1 works")
    grid.until_progress()
    steps = cut_short(grid, job)
    grid.start("alone", job, set=f"steps={steps}", output=grid.folder / "alone").exits(0)
    undisturbed = np.load(grid.folder / "alone/x.npy")
    assert undisturbed.std() > 0.3
    assert_same_bits(grid.out / "x.npy", undisturbed)


def test_fast_math_stays_close(grid):
    job = write_job(grid.folder, steps=2, math="fast", **CHAOS)
    grid.start("root", job).exits(0)
    x = 0.1 + philox_uniform(0, np.arange(24000).reshape(CHAOS["shape"]), 0, 0, 0).astype(float)
    for _ in range(2):
        read = reader(x, (1, 1), [("symmetric",) * 2] * 2)
        own = 0.95 * x + 0.05 * np.sqrt(read(-1, 0) * read(0, 1) + 0.01) / (3 + read(1, -1))
        x = own * np.exp(3.1 * (1 - own))
    np.testing.assert_allclose(np.load(grid.out / "x.npy"), x, rtol=1e-4)


@pytest.mark.sanitize
def test_check_needs_no_grid_and_tells_the_memory(grid, parity):
    report = grid.run("gridctl", "check", parity.path).exits(0)
    assert "memory" in (report.printed + report.log).lower()
    assert "unvectorised" not in report.printed + report.log
    assert json.loads(grid.run("gridctl", "check", parity.path, json=True).exits(0).printed)
    grid.run("gridctl", "check", parity.path, set="radius=17").exits(2, "16")


def test_check_warns_of_slow_stages(grid):
    source = "STAGE(update) { while (u(0) < NEXT(u) * NEXT(u)) NEXT(u) = 0.5 * atan(NEXT(u)); }"
    job = write_job(grid.folder, shape=[4096], steps=1, fields={"u": {}}, source=source)
    report = grid.run("gridctl", "check", job).exits(0)
    assert "STAGE(update) runs unvectorised" in report.printed + report.log


@pytest.mark.parametrize("name", ["../escape", "/absolute", ".hidden", "a\nb", "\x1b[2J"])
@pytest.mark.parametrize("place", ["job", "view", "probe"])
def test_names_never_become_paths_or_control_codes(grid, parity, place, name):
    quoted = json.dumps(name if name != "/absolute" else f"{grid.folder}/escape")
    setting = {
        "job": f"name={quoted}",
        "view": f"output.views={{{quoted}: {{field: u, at: [0, ':']}}}}",
        "probe": f"output.probes={{{quoted}: {{field: u, points: [[0, 0]]}}}}",
    }[place]
    node = grid.start("root", parity.path, set=["steps=1", setting]).exits(2, "name")
    assert "\x1b" not in node.log
    assert not list(grid.folder.rglob("*escape*"))


def test_odd_names_stay_plain_text(grid, parity):
    name = "a <b> & \"c\" 'd', %s é"
    view = f"output.views={{{json.dumps(name)}: {{field: u, at: [':', ':']}}}}"
    grid.found(name="root")
    grid.submit(parity.path, set=["steps=5", f"name={json.dumps(name)}", view], wait=True, output=grid.out)
    assert grid.summary()["name"] == grid.until_state("done").job["name"] == name
    parity.check(5, name=f"{name}.00000005.npy")
    texts = [item.text for item in ElementTree.parse(grid.out / f"{name}.xdmf").iter("DataItem")]
    assert any(f"{name}.00000005.npy" in text for text in texts)
