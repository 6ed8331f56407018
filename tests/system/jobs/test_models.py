"""Solvers within a step, series, sources and time give NumPy's bits on any split, on both drivers, and through faults."""

import signal

import pytest
from models import GENTLE, cut_short
from random_model import MOST_STEPS, RandomModel

LONG = pytest.mark.long


@pytest.mark.parametrize(
    ("seed", "driver", "nodes"),
    [
        pytest.param(1, "gpu", 2, marks=pytest.mark.sanitize),
        (0, "cpu", 1),
        *(pytest.param(seed, driver, 1 + seed % 4, marks=LONG) for seed in range(2, 8) for driver in ("cpu", "gpu")),
    ],
)
def test_random_models_match_numpy(grid, seed, driver, nodes):
    model, env = RandomModel(grid.folder, seed), {"GRID_DRIVER": driver}
    root = grid.found(model.path, min_nodes=nodes, fanout=2, env=env)
    grid.join(*(f"n{n}" for n in range(1, nodes)), env=env)
    root.exits(0)
    model.check(grid.out, model.steps)


@pytest.mark.sanitize
def test_a_crash_a_leave_and_a_pause_within_loops_change_nothing(grid):
    model = RandomModel(grid.folder, 0, MOST_STEPS)
    grid.found(model.path, min_nodes=3, **GENTLE)
    grid.join("n1", "n2", **GENTLE)
    grid.until_checkpoint()
    grid.kill(max(grid.until_progress().working - {"root"}))
    grid.until(lambda status: len(status.nodes) == 2, "the loss is noticed")
    grid.until_progress()
    grid.grow("n3", **GENTLE)
    grid.dismiss(min(name for name in ("n1", "n2") if grid[name].is_running))
    grid.until_progress()
    grid.rerun(grid["root"].send(signal.SIGINT).exits(130)).says("resumes")
    model.check(grid.out, cut_short(grid, model.path))
    assert grid.summary()["rollbacks"] > 0
    grid.dismiss()


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=LONG)])
def test_a_job_that_starts_from_another_ends_as_the_whole_run_does(grid, seed):
    model = RandomModel(grid.folder, seed, 40)
    grid.found(model.path, set="steps=17", output=grid.folder / "first").exits(0)
    second = grid.start("root", model.path, set=["start=first", "steps=29"]).exits(0)
    assert "step 0" not in second.log
    grid.start("root", model.path, set="start=first").exits(0, "resumes at step 29")
    model.check(grid.out, 40, first=17)
