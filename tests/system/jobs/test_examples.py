"""Runs each example, made smaller where it is slow, and holds it against known physics."""

import numpy as np
import pytest
from harness import ROOT
from models import read_monitor


@pytest.fixture
def run(grid):
    """Runs an example with --set settings, and gives its output folder."""

    def run_example(name, *settings):
        grid.start("root", ROOT / "examples" / name / f"{name}.yaml", set=list(settings), threads=None).exits(0)
        return grid.out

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
