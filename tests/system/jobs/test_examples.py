"""Runs each example, made smaller where it is slow, and holds it against known physics."""

import subprocess
import sys

import numpy as np
import pytest
from harness import ROOT
from models import read_monitor


@pytest.fixture
def run(grid):
    """Runs an example with --set settings, and gives its output folder."""

    def run_example(name, *settings, job=None, threads=None):
        path = ROOT / "examples" / name / f"{job or name}.yaml"
        out = grid.folder / f"{job}.out" if job else grid.out
        grid.start("root", path, set=list(settings), threads=threads, output=out).exits(0)
        return out

    return run_example


def test_heat_decays_at_its_modes_rate(run):
    shape, steps, alpha = np.array([30, 40, 50]), 400, 0.15
    out = run("heat", f"shape={shape.tolist()}", f"steps={steps}")
    waves = np.pi / (shape + 1)
    arches = [np.sin(wave * np.arange(1, cells + 1)) for wave, cells in zip(waves, shape)]
    start = 100 * np.einsum("i,j,k", *arches)
    rate = alpha * (waves**2).sum()
    np.testing.assert_allclose(np.load(out / "u.npy"), start * np.exp(-rate * steps), rtol=2e-3)
    rows = read_monitor(out)
    np.testing.assert_allclose(rows["heat"], start.sum() * np.exp(-rate * rows["step"]), rtol=2e-3)


def test_map_has_numpys_bits_in_chaos(run):
    out = run("map", "shape=[20, 30, 40]", "steps=400", "output.every=200")
    matrix = np.load(out / "matrix.00000200.npy")
    for _ in range(200):
        matrix = np.float32(3.9) * (matrix * (1 - matrix))
    assert matrix.std() > 0.2
    np.testing.assert_array_equal(np.load(out / "matrix.npy"), matrix)


def test_map_settles_at_its_fixed_point(run):
    out = run("map", "shape=[20, 30, 40]", "steps=100", "params.G=2.5")
    np.testing.assert_allclose(np.load(out / "matrix.npy"), 1 - 1 / 2.5, rtol=1e-6)


def test_waves_arrive_on_time_and_fade_with_distance(run):
    traces = np.load(run("waves") / "receivers.npy")
    metres, dt = np.array([150, 250, 350, 450]), 0.0015
    np.testing.assert_allclose(traces.argmax(axis=0) * dt, 0.09 + metres / 1500, atol=dt)
    np.testing.assert_allclose(traces.max(axis=0), 1 / (4 * np.pi * metres), rtol=0.03)


def test_channel_has_poiseuilles_profile(run):
    width, force, viscosity = 16, 5e-5, (0.933 - 0.5) / 3
    speed = np.load(run("channel", f"shape=[4, {width}, 16]", "steps=2000") / "speed.npy")
    y = np.arange(width)[:, None] + 0.5
    profile = force / (2 * viscosity) * y * (width - y)
    np.testing.assert_allclose(speed, np.broadcast_to(profile, speed.shape), rtol=0.01)


def test_cavity_rings_at_its_frequency(run):
    trace = np.load(run("cavity", "shape=[8, 24, 32]", "steps=1000") / "antenna.npy")[:, 0]
    before = np.flatnonzero((trace[:-1] > 0) != (trace[1:] > 0))
    zeros = before + trace[before] / (trace[before] - trace[before + 1])
    assert 0.5 / np.diff(zeros).mean() == pytest.approx(0.5 / 2 * np.hypot(1 / 24, 1 / 32), rel=1e-3)
    assert abs(trace[-100:]).max() == pytest.approx(1, rel=0.01)


def test_gray_scott_reaches_its_steady_state(run):
    feed, kill = 0.06, 0.05
    out = run("gray-scott", "shape=[128, 128]", "steps=6000", f"params.feed={feed}", f"params.kill={kill}")
    loss = feed + kill
    steady = (feed + np.sqrt(feed**2 - 4 * feed * loss**2)) / (2 * loss)
    np.testing.assert_allclose(np.load(out / "v.npy"), steady, rtol=1e-4)


def test_gray_scott_grows_a_pattern(run):
    v = np.load(run("gray-scott", "shape=[128, 128]", "steps=12000") / "v.npy")
    assert 0.3 < (v > 0.2).mean() < 0.8


def test_ising_has_onsagers_magnetisation(run):
    rows = read_monitor(run("ising", "shape=[128, 128]", "params.temperature=2"))
    mean_spin = rows["magnetisation"][rows["step"] >= 200].mean() / 128**2
    assert mean_spin == pytest.approx((1 - np.sinh(1) ** -4) ** (1 / 8), abs=0.003)


def test_life_settles_at_116_cells(run):
    out = run("life")
    assert np.load(out / "alive.npy").sum() == 116
    assert read_monitor(out)["population"][[0, -1]].tolist() == [5, 116]


# Ghia, Ghia and Shin, J. Comput. Phys. 48 (1982), tables I and II for Re = 100, as PetIBM's examples list them.
# They are u by height and v by x, along the centre lines.
GHIA_U = {
    0.0547: -0.03717, 0.0625: -0.04192, 0.0703: -0.04775, 0.1016: -0.06434, 0.1719: -0.10150,
    0.2813: -0.15662, 0.4531: -0.21090, 0.5: -0.20581, 0.6172: -0.13641, 0.7344: 0.00332,
    0.8516: 0.23151, 0.9531: 0.68717, 0.9609: 0.73722, 0.9688: 0.78871, 0.9766: 0.84123,
}  # fmt: skip
GHIA_V = {
    0.0625: 0.09233, 0.0703: 0.10091, 0.0781: 0.10890, 0.0938: 0.12317, 0.1563: 0.16077,
    0.2266: 0.17507, 0.2344: 0.17527, 0.5: 0.05454, 0.8047: -0.24533, 0.8594: -0.22445,
    0.9063: -0.16914, 0.9453: -0.10313, 0.9531: -0.08864, 0.9609: -0.07391, 0.9688: -0.05906,
}  # fmt: skip


@pytest.mark.parametrize(
    ("cells", "settings"),
    [(32, ["shape=[32, 32]", "params.dt=0.015", "params.omega=1.8"]), pytest.param(64, [], marks=pytest.mark.long)],
)
def test_lid_has_ghias_velocities(run, cells, settings):
    out = run("lid", *settings, threads=1)
    u, w = np.load(out / "u.npy"), np.load(out / "w.npy")
    centres, middle = (np.arange(cells) + 0.5) / cells, cells // 2 - 1
    np.testing.assert_allclose(np.interp(list(GHIA_U), centres, u[::-1, middle]), list(GHIA_U.values()), atol=0.01)
    np.testing.assert_allclose(np.interp(list(GHIA_V), centres, -w[middle]), list(GHIA_V.values()), atol=0.01)
    assert abs(np.diff(u, axis=1, prepend=0) + np.diff(w, axis=0, prepend=0)).max() < 2e-7


def ricker_in_2d(metres):
    """The shot's wavelet after so far at 2000 m/s, for each sample: its convolution with Green's function."""
    angles = np.linspace(0, 5, 500)[:, None]
    phase = (np.pi * 15 * (np.arange(401) * 0.002 - 0.1 - metres / 2000 * np.cosh(angles))) ** 2
    return ((1 - 2 * phase) * np.exp(-phase)).sum(axis=0)


def test_shot_is_heard_on_time_and_its_image_shows_the_reflector(run):
    shot, depth = run("shot"), 405
    z, x = np.load(ROOT / "examples/shot/receivers.npy").T
    apart = abs(x - 603) > 50
    for name, source_z in ("arrivals", 12.5), ("echoes", 2 * depth - 12.5):
        peaks = [ricker_in_2d(metres).argmax() for metres in np.hypot(z - source_z, x - 603)]
        np.testing.assert_allclose(np.load(shot / f"{name}.npy").argmax(axis=0)[apart], np.array(peaks)[apart], atol=2)
    inputs = f"fields.incident.series={shot}/incident", f"sources.receivers.signal={shot}/echoes.npy"
    image = np.load(run("shot", *inputs, job="image") / "image.npy")
    np.testing.assert_allclose(-200 + 10 * abs(image[:, 60:100]).argmax(axis=0), depth, atol=5)


def stoker(speeds, high, low, g=9.81):
    """The depth after a dam break on a wet bed, by distance from the dam over time."""
    depths = np.linspace(low, high, 100_000)
    by_fan = 2 * (np.sqrt(g * high) - np.sqrt(g * depths))
    by_bore = (depths - low) * np.sqrt(g * (depths + low) / (2 * depths * low))
    plateau, current = (values[abs(by_fan - by_bore).argmin()] for values in (depths, by_fan))
    fan = np.clip((2 * np.sqrt(g * high) - speeds) ** 2 / (9 * g), plateau, high)
    return np.where(speeds < plateau * current / (plateau - low), fan, low)


def test_dam_has_stokers_profile_and_keeps_its_rain(run, grid):
    storm = grid.folder / "storm.npy"
    subprocess.run([sys.executable, ROOT / "examples/dam/storm.py", storm], check=True)
    out = run("dam", f"fields.rain.series={storm}", "params.dam_y=500", threads=1)
    expected = stoker((2.5 + 5 * np.arange(200) - 400) / 60, high=2, low=0.5)
    errors = abs(np.load(out / "h.npy") - expected)
    assert errors.mean() < 0.03
    assert errors[:, 85:115].max() < 0.01  # the plateau
    fallen = np.interp(np.arange(60), [0, 20, 40, 60], 25 * np.load(storm).sum(axis=(1, 2)))
    np.testing.assert_allclose(np.diff(read_monitor(out)["volume"]), fallen, rtol=1e-6)


@pytest.mark.parametrize("settings", [["shape=[32, 64]", "params.end=500"], pytest.param([], marks=pytest.mark.long)])
def test_cahn_hilliard_keeps_its_mass_and_loses_energy(run, settings):
    out = run("cahn-hilliard", *settings, threads=1)
    rows = read_monitor(out)
    np.testing.assert_allclose(rows["mass"], rows["mass"][0], atol=1e-9, rtol=0)
    assert (np.diff(rows["energy"]) < 0).all()
    assert rows["energy"][-1] < rows["energy"][0] / 2
    assert rows["dt"][-1] > 50 * rows["dt"][1]
    first_past = np.searchsorted(rows["t"], np.arange(0, rows["t"][-1], 250))
    assert [int(path.suffixes[0][1:]) for path in sorted(out.glob("c.*.npy"))] == first_past.tolist()


def test_cahn_hilliard_leaves_an_even_mixture_alone(run):
    assert not np.load(run("cahn-hilliard", "shape=[16, 16]", "params.noise=0", "params.end=20", threads=1) / "c.npy").any()


def test_cahn_hilliard_relaxes_a_stripe_to_tanh(run, grid):
    inside = 16 - abs(np.arange(64) - 31.5)
    np.save(grid.folder / "stripe.npy", np.tile(np.sign(inside), (32, 1)))
    settings = "shape=[32, 64]", f"fields.c.from={grid.folder}/stripe.npy", "params.noise=0", "params.end=500"
    out = run("cahn-hilliard", *settings, threads=1)
    np.testing.assert_allclose(np.load(out / "c.npy"), np.tile(np.tanh(inside / 2), (32, 1)), atol=0.015)
