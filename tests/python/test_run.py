"""run and submit, with what people pass to them."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gridnode
import numpy as np
import pytest
import xarray as xr
from harness import wait_until
from samples import ROLL, U0, rolled


def test_a_dict_takes_numpy_values_and_paths_from_the_current_folder(grid):
    Path("roll.cl").write_text(ROLL["source"])
    np.save("u0.npy", U0)
    spec = ROLL | {"source": None, "kernel": Path("roll.cl"), "steps": np.int64(4), "shape": np.array([6, 8])}
    spec |= {"fields": {"u": {"from": "u0.npy"}}, "allow_nan": np.False_, "output": {"dir": Path("my results")}}
    np.testing.assert_array_equal(gridnode.run(spec, params={"a": np.float32(1)}).u, rolled(4))
    assert Path("my results/summary.json").exists()


def test_a_field_is_anything_that_numpy_makes_an_array_of(grid, capsys):
    Path("jobs").mkdir()
    Path("jobs/roll.json").write_text(json.dumps(ROLL))
    np.save("u0.npy", U0)
    for u in U0.tolist(), xr.DataArray(U0), np.asfortranarray(U0, ">f8"), U0.repeat(2, 1)[:, ::2], Path("u0.npy"):
        np.testing.assert_array_equal(gridnode.run("jobs/roll.json", fields={"u": u}).u, rolled(7))
    assert (gridnode.run("jobs/roll.json", fields={"u": np.float64(3)}, set={"shape": (6, 8)}).u == 3).all()
    assert not Path("roll.out").exists()
    assert not grid.key.exists()
    assert "Lending" not in capsys.readouterr().err


def test_runs_without_an_output_keep_their_results_apart_also_in_threads(grid):
    with ThreadPoolExecutor(2) as pool:
        runs = list(pool.map(lambda a: gridnode.run(ROLL, params={"a": a}, fields={"u": U0}), np.array([1.0, 2.0])))
    np.testing.assert_array_equal([run.u for run in runs], [rolled(7), rolled(7, 2)])


def test_a_folder_is_used_again_and_replaced_only_on_request(grid):
    first = gridnode.run(ROLL, fields={"u": U0}, output="a.out")
    again = gridnode.run(ROLL, fields={"u": U0}, output="a.out")
    np.testing.assert_array_equal(first.u, rolled(7))
    with pytest.raises(gridnode.Error, match="restart=True") as refusal:
        gridnode.run(ROLL, fields={"u": U0 + 1}, output="a.out")
    assert pickle.loads(pickle.dumps(refusal.value)).exit_code == 2
    replaced = gridnode.run(ROLL, fields={"u": U0 + 1}, output="a.out", restart=True)
    np.testing.assert_array_equal(replaced.u, rolled(7) + 1)
    with pytest.raises(gridnode.Error, match="were replaced"):
        again.u.load()


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"set": {"source": "STAGE(update) { oops; }"}}, "(?s)does not compile.*oops"),
        ({"params": {"b": 1}}, "neither the job file nor the kernel has this param"),
        ({"params": {"a": 1j}}, "params.a: a job cannot hold a complex"),
        ({"params": {"a": np.nan}}, "NaN"),
        ({"fields": {"u": [[1], [2, 3]]}}, "fields.u: "),
        ({"fields": {"u": U0 * 1j}}, "fields.u: expected real numbers"),
        ({"fields": {"u": np.ma.masked_greater(U0, 0.5)}}, r"from: fields.u.from.npy: the value nan at \[0, 1\]"),
        ({"fields": {"u": "absent.npy"}}, "absent.npy"),
        ({"options": ["--no-such"]}, "--no-such"),
    ],
)
def test_bad_input_raises_with_its_cause(grid, changes, words):
    with pytest.raises(gridnode.Error, match=words) as refusal:
        gridnode.run(ROLL, **{"fields": {"u": U0}} | changes)
    assert refusal.value.exit_code == 2


def test_a_job_that_fails_raises_and_its_notes_are_shown(grid, capsys):
    with pytest.raises(gridnode.Error, match="infinit") as failure:
        gridnode.run(ROLL, params={"a": 2}, fields={"u": U0.astype(float) * 1e37})
    assert failure.value.exit_code == 1
    assert "values are rounded to f32" in capsys.readouterr().err


def test_a_mistyped_field_draws_a_warning(grid, capsys):
    with pytest.raises(gridnode.Error):  # spares a compile
        gridnode.run(ROLL, fields={"U": U0}, set={"source": "STAGE(update) { oops; }"})
    assert "has the field 'U', so it is added" in capsys.readouterr().err


def test_a_submitted_job_is_steered_and_collected(grid):
    address = grid.found().address
    endless = gridnode.submit(ROLL | {"name": "endless", "steps": 2e9}, fields={"u": U0}, grid=address)
    wait_until(lambda: endless.status()["step"], "it runs")
    endless.pause()
    assert gridnode.Job(endless.id, address).status()["state"] == "paused"
    endless.resume()
    wait_until(lambda: endless.status()["state"] == "running", "it runs again")
    endless.cancel()
    with pytest.raises(gridnode.Error, match="cancelled") as failure:
        endless.result()
    assert failure.value.exit_code == 1
    job = gridnode.submit(ROLL, fields={"u": U0}, grid=address, key=grid.key)
    np.testing.assert_array_equal(job.result().u, rolled(7))
    np.testing.assert_array_equal(gridnode.run(ROLL, fields={"u": U0}, set={"steps": 9}, grid=address).u, rolled(9))
    with pytest.raises(gridnode.Error, match="no job 1$"):
        gridnode.Job(1, address).status()
