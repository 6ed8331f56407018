"""run and submit, with what people pass to them."""

import json
import pickle
import re
import sys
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


def test_an_array_or_a_number_replaces_a_file_with_its_variable(grid):
    np.savez("all.npz", u=U0 + 1, other=U0)
    spec = ROLL | {"fields": {"u": {"from": "all.npz", "variable": "u"}}}
    np.testing.assert_array_equal(gridnode.run(spec).u, rolled(7) + 1)
    np.testing.assert_array_equal(gridnode.run(spec, fields={"u": U0}).u, rolled(7))
    np.testing.assert_array_equal(gridnode.run(spec, set={"fields.u.from": U0}).u, rolled(7))
    assert (gridnode.run(spec, fields={"u": 3}, set={"shape": (6, 8)}).u == 3).all()


def test_a_transposed_series_and_points_from_an_archive(grid):
    np.savez("all.npz", points=[[1, 2]], other=U0)
    probe = {"field": "u", "points": {"from": "all.npz", "variable": "points"}}
    spec = {"steps": 2, "fields": {"u": {}, "rain": {"series": "all.npz", "variable": "other"}}}
    spec |= {"source": "STAGE(update) { NEXT(u) = rain(0,0); }", "output": {"probes": {"p": probe}}}
    done = gridnode.run(spec, fields={"rain": {"series": np.asfortranarray([U0, U0 + 1])}})
    np.testing.assert_array_equal(gridnode.open(done, "p").p[:, 0], [0, U0[1, 2], U0[1, 2] + 1])


def test_results_without_an_output_outlast_python_only_if_they_took_long(grid):
    np.save("u0.npy", U0)
    run = f"gridnode.run({ROLL}, fields={{'u': 'u0.npy'}})"
    script = f"import gridnode._scratch as s, gridnode; s.WORTH_KEEPING_S = 1e9; {run}; s.WORTH_KEEPING_S = 0; {run}"
    python = grid.spawn([sys.executable, "-c", script], "python")
    python.exits()
    (kept,) = map(Path, re.findall("the results are in (.*), and stay there", python.log))
    assert list(Path("tmp").resolve().iterdir()) == [kept.parent.resolve()]
    np.testing.assert_array_equal(gridnode.open(kept).u, rolled(7))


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


def test_a_submitted_job_is_steered_and_collected(grid, capsys):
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
    assert "stay there when Python ends" in capsys.readouterr().err
    job = gridnode.submit(ROLL, fields={"u": U0}, grid=address, key=grid.key)
    np.testing.assert_array_equal(job.result().u, rolled(7))
    np.testing.assert_array_equal(gridnode.run(ROLL, fields={"u": U0}, set={"steps": 9}, grid=address).u, rolled(9))
    with pytest.raises(gridnode.Error, match="submitted with 7 steps, and again with 9"):
        job.result()
    with pytest.raises(gridnode.Error, match="no job 1$"):
        gridnode.Job(1, address).status()


def test_a_data_array_must_lie_as_the_named_axes_do(grid):
    u = xr.DataArray(U0, dims=("y", "x"), coords={"y": -np.arange(6)})
    with pytest.raises(gridnode.Error, match="'y' falls"):
        gridnode.run(ROLL, fields={"u": u}, set={"grid.axes": ["y", "x"]})
    with pytest.raises(gridnode.Error, match="transpose"):
        gridnode.run(ROLL, fields={"u": u.T}, set={"grid.axes": ["y", "x"]})
    whole = (u * 0 - 32767).astype("i2")  # NetCDF's default fill value
    space = {"axes": ["y", "x"], "spacing": [-1, 1]}
    assert (gridnode.run(ROLL, fields={"u": whole}, set={"grid": space}).u == -32767).all()


def test_first_values_for_a_series_point_to_its_key(grid):
    with pytest.raises(gridnode.Error, match='{"R": {"series": frames}}'):
        gridnode.run(ROLL | {"fields": {"u": {}, "R": {"series": [U0]}}}, fields={"R": U0})


def test_a_failed_call_names_the_folder_that_has_its_results(grid, capsys):
    loop = {"repeat": ["update"], "until": "total < 0", "max": 2}
    source = "STAGE(update) { REDUCE(total, u(0,0)); }"
    spec = ROLL | {"totals": {"total": "sum"}, "stages": [loop], "source": source, "allow_nan": True}
    with pytest.raises(gridnode.Error, match="skip masked cells with isnan"):
        gridnode.run(spec, fields={"u": U0 * np.nan})
    assert Path(re.search("temporary folder (.*) has the results", capsys.readouterr().err)[1]).is_dir()
