"""open, on new folders and on those of the release."""

import json
import pickle
import shutil
import tracemalloc

import gridnode
import numpy as np
import pytest
import xarray as xr
from conftest import enter
from harness import ROOT
from samples import ROLL, U0, rolled

OLD = ROOT / "tests/system/format-1"
EVERYTHING = ROLL | {
    "grid": {"spacing": [2, 0.5], "origin": [10, -1], "axes": ["y", "x"]},
    "time": "time",
    "scalars": {"time": 0},
    "fields": {"u": {"from": U0}, "x": {"type": "i32", "value": 3}, "v": {"components": 2}},
    "monitor": {"every": 3, "values": {"top": "max", "hist": {"op": "sum", "bins": 4}}},
    "output": {
        "every": 2,
        "views": {"a: row": {"field": "u", "at": [2, np.s_[::-3]], "every": 3}},
        "probes": {"p": {"field": "u", "points": np.array([[0, 0], [5, 7]]), "every": 1}},
    },
    "source": ROLL["source"]
    + """STAGE(control) { NEXT(time) = time + 0.25f; }
         STAGE(monitor) { REDUCE(top, u(0,0)); REDUCE(hist, (int)(4 * u(0,0)), 1); }""",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        out = enter(tmp_path_factory.mktemp("open") / "a b", monkeypatch).out
        gridnode.run(EVERYTHING, output=out)
    return out


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def test_final_fields_have_coordinates_and_keep_their_names(folder):
    final = gridnode.open(folder)
    np.testing.assert_array_equal(final.u, rolled(7))
    assert (final.step, final.time, final.complete) == (7, 1.75, 1)
    assert final.v.dims == ("y", "x_", "component")
    assert final.x.dtype == np.int32
    np.testing.assert_array_equal(final.y, 10 + 2 * np.arange(6))
    np.testing.assert_array_equal(final.x_, -1 + 0.5 * np.arange(8))
    assert gridnode.groups(final) == ["snapshots", "monitor", "a: row", "p"]


def test_each_series_has_its_steps_and_times(folder):
    movie, row, monitor, probe = (gridnode.open(folder, group) for group in ("snapshots", "a: row", "monitor", "p"))
    np.testing.assert_array_equal(movie.u, [rolled(step) for step in (2, 4, 6)])
    np.testing.assert_array_equal(row["a: row"], [rolled(step)[2, ::-3] for step in (3, 6)])
    np.testing.assert_array_equal(row.x_, movie.x_[::-3])
    np.testing.assert_array_equal(monitor.top, [U0.max()] * 4)
    np.testing.assert_array_equal(monitor["hist"], [np.bincount((4 * U0).astype(int).ravel())] * 4)
    np.testing.assert_array_equal(probe.p, [rolled(step)[[0, 5], [0, 7]] for step in range(8)])
    for series, steps in (movie, [2, 4, 6]), (row, [3, 6]), (monitor, [0, 3, 6, 7]):
        assert (list(series.step), list(series.time * 4)) == (steps, steps)
    np.testing.assert_array_equal(probe.time * 4, [0, np.nan, 2, 3, 4, np.nan, 6, 7])


def test_time_by_the_step_counts_on_from_a_start(grid):
    output = {"every": 2, "initial": True, "probes": {"p": {"field": "u", "points": [[0, 0]], "every": 3}}}
    gridnode.run(ROLL, fields={"u": U0}, output="first.out")
    final = gridnode.run(ROLL | {"start": "first.out", "steps": 12, "time": 0.5, "output": output})
    assert (final.u.dims, final.time) == (("i", "j"), 6)
    assert list(gridnode.open(final, "snapshots").time) == [3.5, 4, 5, 6]
    probe = gridnode.open(final, "p")
    assert list(probe.step) == [9, 12]
    assert list(probe.p[:, 0]) == [rolled(9)[0, 0], rolled(12)[0, 0]]


def test_any_selection_gives_what_numpy_does(folder):
    lazy, whole = gridnode.open(folder, "snapshots").u, gridnode.open(folder, "snapshots").u.load()
    parts = [0, -1, slice(None), slice(None, None, -2), slice(1, 1), [2, 0, 2], xr.DataArray([1, 0], dims="n")]
    for picks in np.random.default_rng(1).integers(len(parts), size=(60, 3)):
        key = tuple(parts[pick] for pick in picks)
        xr.testing.assert_identical(pickle.loads(pickle.dumps(lazy))[key].load(), whole[key])


def test_a_slice_of_results_larger_than_memory_reads_only_itself(copy):
    side = 1 << 17
    manifest = json.loads((copy / ".gridnode.json").read_text())
    (field,) = manifest["contents"]["fields"] = [one for one in manifest["contents"]["fields"] if one["name"] == "u"]
    for cells in field["cells"]:
        cells["count"] = side
    (copy / ".gridnode.json").write_text(json.dumps(manifest))
    for step in 2, 4, 6:
        np.lib.format.open_memmap(copy / f"u.{step:08}.npy", "w+", "f4", (side, side))[-1, 5] = step  # sparse
    tracemalloc.start()
    picked = gridnode.open(copy, "snapshots").u.isel(y=[0, -1], x=slice(4, 6)).values
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    shutil.rmtree(copy)
    assert picked.tolist() == [[[0, 0], [0, step]] for step in (2, 4, 6)]
    assert peak < 50 << 20


def test_a_folder_that_was_cut_off_opens_as_far_as_it_goes(copy):
    for name in "summary.json", "x.00000006.npy", "p.npy":
        (copy / name).unlink()
    (copy / "monitor.csv").write_text((copy / "monitor.csv").read_text()[:-3])
    with pytest.warns(UserWarning, match="snapshots of step 4"):
        np.testing.assert_array_equal(gridnode.open(copy).u, rolled(4))
    np.testing.assert_array_equal(gridnode.open(copy, "snapshots").x[:, 0, 0], [3, 3, np.nan])
    assert gridnode.open(copy, "monitor")["hist"].shape == (3, 4)
    assert gridnode.open(copy, "p").sizes == {"step": 0}


def test_what_cannot_be_opened_says_why(copy, tmp_path):
    (copy / "u.npy").write_bytes((copy / "u.npy").read_bytes()[:200])
    cases = [(tmp_path / "absent", None, "no such folder"), (tmp_path, None, "has no .gridnode.json")]
    cases.append((copy / "u.npy", None, "it is a file"))
    for path, group, words in [*cases, (copy, "q", "it has 'snapshots', 'monitor'"), (copy, None, "u.npy")]:
        with pytest.raises(gridnode.Error, match=words):
            gridnode.open(path, group)


def test_a_finished_folder_of_the_release_opens():
    old = OLD / "fetched.out"
    final, row = gridnode.open(old), gridnode.open(old, "row")
    assert (final.u.dims, final.step, set(final)) == (("i", "j"), 45, {"u", "n"})
    np.testing.assert_array_equal(final.u, np.load(old / "u.npy"))
    np.testing.assert_array_equal(row.row, gridnode.open(old, "snapshots").u[:, 2, ::2])
    assert (list(row.step), list(row.j)) == ([20, 40], [0, 2, 4, 6])
    assert list(gridnode.open(old, "monitor").step) == [0, 10, 20, 30, 40, 45]
    assert list(gridnode.open(old, "count").step) == list(range(0, 46, 5))
    with pytest.warns(UserWarning, match="no labels"):  # 10 and 11 both give five samples
        assert "step" not in gridnode.open(old, "warmth").coords


def test_components_and_views_are_recovered_without_the_manifests_list(folder, copy):
    manifest = json.loads((copy / ".gridnode.json").read_text())
    del manifest["contents"]
    (copy / ".gridnode.json").write_text(json.dumps(manifest))
    assert gridnode.open(copy).v.dims == ("i", "j", "component")
    assert gridnode.open(copy, "a: row")["a: row"].dims == ("step", "j")
    assert list(gridnode.open(copy, "p").step) == list(gridnode.open(folder, "p").step)


def test_unfinished_folders_of_the_release_open():
    with pytest.warns(UserWarning, match="snapshots of step 12000"):
        np.testing.assert_array_equal(gridnode.open(OLD / "paused.out").n, np.load(OLD / "paused.out/n.00012000.npy"))
    assert gridnode.groups(OLD / "paused.out") == ["snapshots", "monitor", "row", "warmth", "count"]
    assert not gridnode.groups(OLD / "study.out")
    assert not gridnode.open(OLD / "study.out").complete


@pytest.mark.long
def test_a_flow_gives_the_table_of_its_sweep(grid):
    (grid.folder / "roll.json").write_text(json.dumps(ROLL | {"shape": [6, 8]}))
    task = {"name": "s-$n", "job": "roll.json", "sweep": {"n": [1, 2]}, "set": {"steps": "$n"}, "outputs": ["$n/u.npy"]}
    (grid.folder / "study.json").write_text(json.dumps({"tasks": [task]}))
    table = gridnode.open(gridnode.run("study.json", output="out"), "s")
    assert (list(table.n), list(table.state)) == ([1, 2], ["done", "done"])
