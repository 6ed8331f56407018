"""Arrays from .npz, HDF5 and NetCDF files."""

import os
import random
import re
import sys
import zipfile

import h5py
import netCDF4
import numpy as np
import pytest
from harness import BIN
from models import write_job

SHAPE = (20, 30)
U = np.random.default_rng(1).random(SHAPE, np.float32)
PACKED = (U * 60000 - 30000).astype("i2")
CLASSIC = ["NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA"]
IDLE = "STAGE(update) { }"
# From a small process, as a child's peak begins at its parent's size.
PEAK = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"


def put_hdf5(path, data, attributes=(), name="u", **storage):
    with h5py.File(path, "a") as file:
        file.create_dataset(name, data=data, **storage).attrs.update(attributes)


def put_netcdf(path, data, kind="NETCDF4", fill=None, **attributes):
    """With coordinates, and a first axis that can grow."""
    axes = ("t", "y", "x")[-data.ndim :]
    with netCDF4.Dataset(path, "w", format=kind) as file:
        for axis, length in zip(axes, data.shape):
            file.createDimension(axis, None if axis == axes[0] else length)
        file.createVariable("x", "f8", ("x",))[:] = np.arange(data.shape[-1])
        file.createVariable("height", "f4", ())[...] = 2
        u = file.createVariable("u", data.dtype, axes, fill_value=fill, zlib=True)
        u.set_auto_maskandscale(False)
        u.setncatts({"coordinates": "height", **attributes})
        u[:] = data


def put_matlab(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("u", data=U.astype("f8")).attrs["MATLAB_class"] = np.bytes_("double")
        file["#refs#/a"] = [0]
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")


def job_of(grid, field, **keys):
    return write_job(grid.folder, **{"steps": 1, "fields": {"u": field}, "source": IDLE} | keys)


def refused(grid, field, *patterns, env=None, **keys):
    return grid.run("gridctl", "check", job_of(grid, field, **keys), env=env).exits(2, *patterns)


def assert_read(grid, cases):
    """Of (the field's keys, its values), all in one job."""
    fields = {f"a{n}": {"constant": True, **keys} for n, (keys, _) in enumerate(cases)}
    job = write_job(
        grid.folder, steps=1, type="f64", allow_nan=True, fields={**fields, "u": {}}, source=IDLE, output={"fields": [*fields]}
    )
    grid.start("root", job).exits(0)
    for name, (keys, values) in zip(fields, cases):
        assert np.array_equal(np.load(grid.out / f"{name}.npy"), values, equal_nan=True), keys


def plain_cases(folder):
    np.savez(folder / "stored.npz", other=U + 1, u=U.astype(">f8"))
    np.savez_compressed(folder / "deflated.npz", np.asfortranarray(U))
    put_matlab(folder / "a.mat")
    yield from [({"from": "stored.npz", "variable": "u"}, U), ({"from": "deflated.npz"}, U), ({"from": "a.mat"}, U)]
    for code in ("?", "i1", "u1", ">i2", "u2", ">u4", "i8", "f2", "f4", ">f8", "g"):
        values = (U * 100).astype(code) if code != "?" else U > 0.5
        put_hdf5(folder / "types.h5", values, name=f"run 1/{code}")
        yield {"from": "types.h5", "variable": f"/run 1/{code}"}, values
    put_hdf5(folder / "no ending", U, name="a/b", chunks=(7, 9), compression="gzip", shuffle=True, fletcher32=True)
    with h5py.File(folder / "no ending", "a") as file:
        file["alias"] = h5py.SoftLink("a/b")
    yield from [({"from": "no ending"}, U), ({"from": "no ending", "variable": "alias"}, U)]
    put_hdf5(folder / "unwritten.h5", None, shape=SHAPE, dtype="i2", fillvalue=-32767)
    yield {"from": "unwritten.h5"}, np.full(SHAPE, -32767)
    for kind in [*CLASSIC, "NETCDF4_CLASSIC", "NETCDF4"]:
        put_netcdf(folder / f"{kind}.nc", U, kind)
        yield {"from": f"{kind}.nc"}, U


def packed_cases(folder, kind):
    def holed(values, *cells):
        values = values.copy()
        values[3, : len(cells)] = cells
        return values

    single, wide, nan = np.float32, PACKED.astype("f8"), np.nan
    cases = [
        (PACKED, {"scale_factor": 0.1, "add_offset": 5.3}, wide * 0.1 + 5.3),
        (PACKED, {"scale_factor": single(0.1), "add_offset": single(5.3)}, PACKED * single(0.1) + single(5.3)),
        (holed(PACKED, 31000, -32767), {"fill": 31000, "add_offset": 1.0}, holed(wide + 1, nan, -32766)),
        (holed(PACKED, 31000, 31001, -32767), {"missing_value": np.int16([31000, 31001])}, holed(wide, nan, nan, nan)),
        (holed(U, 1e20, netCDF4.default_fillvals["f4"]), {"missing_value": 1e20}, holed(U, nan, nan)),
        (holed(np.full(SHAPE, -2, "i1"), -1), {"_Unsigned": "true", "fill": -1}, holed(np.full(SHAPE, 254.0), nan)),
        (np.full(SHAPE, -127, "i1"), {}, np.full(SHAPE, -127)),
        (np.full(SHAPE, 2**31 - 1, "i4"), {}, np.full(SHAPE, 2**31 - 1)),
    ]
    for n, (stored, attributes, values) in enumerate(cases):
        put_netcdf(folder / f"{kind}-{n}.nc", stored, kind, **attributes)
        yield {"from": f"{kind}-{n}.nc"}, values


@pytest.mark.sanitize
def test_each_format_gives_its_values(grid):
    folder = grid.folder
    assert_read(grid, [*plain_cases(folder), *packed_cases(folder, CLASSIC[0]), *packed_cases(folder, "NETCDF4")])


def test_a_job_is_the_same_whatever_files_hold_its_arrays(grid):
    rng = np.random.default_rng(2)
    arrays = {"u": U, "rain": rng.random((4, *SHAPE), np.float32), "w": rng.random(5, np.float32)}
    arrays |= {"at": np.array([[3.5, 4]]), "cells": np.array([[1, 2], [3, 4]])}
    for name, values in arrays.items():
        np.save(grid.folder / name, values)
        put_hdf5(grid.folder / "all.h5", values, name=name, compression="gzip" if name == "u" else None)
    np.savez_compressed(grid.folder / "all.npz", **arrays)
    put_netcdf(grid.folder / "rain.nc", arrays["rain"], CLASSIC[0])

    def run(steps, array, series, **options):
        job = write_job(
            grid.folder,
            steps=steps,
            fields={"u": array("u"), "rain": series},
            tables={"w": array("w")},
            sources={"shot": {"field": "u", "at": array("at"), "signal": array("w")}},
            output={"probes": {"p": {"field": "u", "points": array("cells")}}},
            source="STAGE(update) { NEXT(u) += rain(0,0) * w(1); }",
        )
        return grid.start("root", job, **options).exits(0)

    def npy(name):
        return {"from": f"{name}.npy"}

    run(1, npy, {"series": "rain.npy"})
    for steps, path in (2, "all.h5"), (3, "all.npz"):
        node = run(steps, lambda name, path=path: {"from": path, "variable": name}, {"series": path, "variable": "rain"})
        assert f"step {steps - 1}" in node.log
    assert "step 3" in run(4, npy, {"series": "rain.nc"}).log
    mixed = {name: (grid.out / name).read_bytes() for name in ("u.npy", "p.npy")}
    run(4, npy, {"series": "rain.npy"}, restart=True)
    assert mixed == {name: (grid.out / name).read_bytes() for name in mixed}


def test_a_flow_brings_the_files_along(grid):
    np.savez(grid.folder / "at.npz", cells=[[1, 2]], other=[0])
    put_netcdf(grid.folder / "rain.nc", np.stack([U, U]))
    job = write_job(
        grid.folder,
        steps=1,
        fields={"u": {}, "rain": {"series": "rain.nc"}},
        output={"probes": {"p": {"field": "u", "points": {"from": "at.npz", "variable": "cells"}}}},
        source="STAGE(update) { NEXT(u) = rain(0,0); }",
    )
    flow = grid.folder / "flow.yaml"
    flow.write_text(f"tasks: [{{name: a, job: {job.name}, outputs: [u.npy]}}]")
    grid.start("root", flow).exits(0)
    assert np.array_equal(np.load(grid.out / "u.npy"), U)


@pytest.mark.sanitize
def test_a_wrong_or_missing_variable_lists_the_file(grid):
    np.savez(grid.folder / "a.npz", first=U, second=U)
    refused(grid, {"from": "a.npz"}, "a.npz", "'variable'", "first, second")
    refused(grid, {"series": "a.npz", "variable": "third"}, "'third'", "first, second")
    put_hdf5(grid.folder / "a.h5", U, name="run/u")
    refused(grid, {"from": "a.h5", "variable": "run"}, "holds: run/u")
    for kind in CLASSIC[0], "NETCDF4":
        put_netcdf(grid.folder / "a.nc", U, kind)
        log = refused(grid, {"from": "a.nc", "variable": "y"}).log
        assert sorted(log.split("holds: ")[1].strip().split(", ")) == ["height", "u", "x"]
    np.save(grid.folder / "u.npy", U)
    refused(grid, {"from": "u.npy", "variable": "u"}, "remove 'variable'")
    refused(grid, {"variable": "u"}, "add 'from'")
    refused(grid, {"series": "absent.nc"}, "absent.nc: No such file")


def test_what_cannot_be_read_is_refused_with_the_cause(grid):
    path = grid.folder / "a.h5"
    put_hdf5(path, U + 1j, name="complex")
    put_hdf5(path, [b"a"], name="text")
    put_hdf5(path, U, name="lzf", compression="lzf")
    put_hdf5(path, U, {"scale_factor": "large"}, name="scale_factor")
    put_hdf5(path, np.zeros([1] * 6), name="axes")
    put_hdf5(path, None, name="TMPDIR", shape=(2**22, 2**22), chunks=(9, 9), dtype="f8")
    for name in "complex", "text", "lzf", "scale_factor", "axes", "TMPDIR":
        refused(grid, {"from": "a.h5", "variable": name}, f"'{name}': .*{name}")
    with h5py.File(path, "a"):
        refused(grid, {"from": "a.h5"}, "open for writing")
    put_netcdf(grid.folder / "a.nc", PACKED, fill=PACKED[0, 2])
    refused(grid, {"from": "a.nc"}, rf"fill value {PACKED[0, 2]} at \[0, 2\].*allow_nan")
    refused(grid, {"from": "a.nc", "type": "i32"}, "fill value .* does not fit i32", allow_nan=True)
    refused(grid, {"from": "a.nc"}, "absent: No such file.*TMPDIR", env={"TMPDIR": "absent"})


def test_a_file_leads_to_no_other(grid):
    """Opening the pipe would hang."""
    pipe = str(grid.folder / "pipe")
    os.mkfifo(pipe)
    with h5py.File(grid.folder / "a.h5", "w") as file:
        file["link"] = h5py.ExternalLink(pipe, "u")
        file["soft"] = h5py.SoftLink("link")
        file.create_dataset("storage", SHAPE, "f4", external=[(pipe, 0, U.nbytes)])
        layout = h5py.VirtualLayout(SHAPE, "f4")
        layout[:] = h5py.VirtualSource(pipe, "u", SHAPE)
        file.create_virtual_dataset("virtual", layout)
    for name in "link", "link/u", "soft", "storage", "virtual":
        refused(grid, {"from": "a.h5", "variable": name}, "other files are not read")


def samples(folder):
    np.savez(folder / "stored.npz", U)
    np.savez_compressed(folder / "deflated.npz", U)
    put_hdf5(folder / "plain.h5", U)
    put_hdf5(folder / "chunked.h5", U, chunks=(7, 9), compression="gzip")
    for kind in [*CLASSIC, "NETCDF4"]:
        put_netcdf(folder / f"{kind}.nc", U, kind)
    return {path.name: path.read_bytes() for path in sorted(folder.iterdir()) if path.suffix in (".npz", ".h5", ".nc")}


@pytest.mark.sanitize
def test_a_damaged_file_is_refused(grid):
    files = samples(grid.folder)
    for name, whole in files.items():
        for length in 40, len(whole) // 2, len(whole) - 1:
            (grid.folder / name).write_bytes(whole[:length])
            refused(grid, {"from": name}, f"{name}: it (is damaged|is truncated|holds no arrays)")
    for name in "stored.npz", "deflated.npz", "chunked.h5":
        changed = bytearray(files[name])
        changed[-200] ^= 1
        (grid.folder / name).write_bytes(changed)
        refused(grid, {"from": name}, f"{name}: it is damaged")
    with zipfile.ZipFile(grid.folder / "short.npz", "w") as archive:
        np.save(grid.folder / "u.npy", U)
        archive.writestr("u.npy", (grid.folder / "u.npy").read_bytes()[:-1])
    refused(grid, {"from": "short.npz"}, "truncated")


@pytest.mark.parametrize(
    ("place", "damage"),
    [pytest.param(24, b"\xff\xff\xff\x0f", id="crash"), pytest.param(16, bytes(48), id="loop", marks=pytest.mark.long)],
)
def test_a_file_that_defeats_its_library_is_refused(grid, place, damage):
    """libhdf5 1.10 trusts the sizes in the heap that holds an attribute's text."""
    path = grid.folder / "a.h5"
    put_hdf5(path, U, {"coordinates": "x"})
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(b"GCOL") + place)
        file.write(damage)
    refused(grid, {"from": "a.h5"}, "a.h5: it is damaged")


@pytest.mark.long
def test_no_change_to_a_file_crashes_or_hangs_the_program(grid):
    """The second field's NaN ends each run before anything is compiled."""
    np.save(grid.folder / "nan.npy", U * np.nan)
    rng = random.Random(3)
    for name, whole in samples(grid.folder).items():
        for _ in range(60):
            changed = bytearray(whole)
            for _ in range(4):
                changed[rng.randrange(min(len(whole), rng.choice([300, 3000, 30000])))] = rng.randrange(256)
            (grid.folder / name).write_bytes(changed)
            refused(grid, {}, fields={"u": {"from": name}, "v": {"from": "nan.npy"}})


@pytest.mark.long
@pytest.mark.parametrize("name", ["a.npz", "a.h5", "a.nc"])
def test_a_series_is_read_in_a_tenth_of_its_size(grid, name):
    frames, shape, memory = 640, (250, 1050), 64 << 20
    frame = np.arange(np.prod(shape), dtype="f4").reshape(shape) % 251
    series = frame + np.arange(frames, dtype="f4")[:, None, None]
    if name == "a.npz":
        np.savez_compressed(grid.folder / name, series)
    elif name == "a.h5":
        put_hdf5(grid.folder / name, series, chunks=(frames, 16, 50), compression="gzip", compression_opts=1)
    else:
        put_netcdf(grid.folder / name, series, CLASSIC[1])
    job = write_job(
        grid.folder,
        steps=frames,
        fields={"u": {}, "rain": {"series": name, "reverse": True}},
        source="STAGE(update) { NEXT(u) += rain(0,0); }",
    )
    grid.found(memory="256M")
    submit = [BIN / "gridctl", "submit", job, "--wait", "--grid", grid["root"].address, "--output", grid.out]
    assert int(grid.spawn([sys.executable, "-c", PEAK, *submit], "client").exits(0).printed.split()[-1]) * 1024 < memory
    assert np.array_equal(np.load(grid.out / "u.npy"), series.sum(axis=0))
    (grid.folder / name).unlink()


def test_a_node_loads_none_of_the_libraries(grid):
    put_netcdf(grid.folder / "a.nc", U)
    node = grid.found(job_of(grid, {"from": "a.nc"}), devices="none")
    with open(f"/proc/{node.popen.pid}/maps") as maps:
        assert not re.search("libhdf5|libnetcdf|libzip|libcurl", maps.read())


@pytest.mark.parametrize("kind", ["NETCDF3_CLASSIC", "NETCDF4"])
def test_a_file_that_lies_otherwise_than_the_named_axes_is_refused(grid, kind):
    with netCDF4.Dataset(grid.folder / "a.nc", "w", format=kind) as file:
        for axis in "t", "lat", "x":
            file.createDimension(axis, 4)
        file.createVariable("lat", "f4", ("lat",))[:] = [60, 50, 40, 30]
        for name, axes in {"u": ("lat", "x"), "frames": ("t", "lat", "x"), "late": ("lat", "x", "t")}.items():
            file.createVariable(name, "f4", axes)[:] = 1
    first, series = {"from": "a.nc", "variable": "u"}, {"series": "a.nc", "variable": "frames"}

    def check(field, space, **keys):
        # A job that gets as far as its missing table has passed, and needs no compiler.
        job = job_of(grid, {}, fields={"u": {}, "v": field}, tables={"a": {"from": "absent.npy"}}, **keys)
        return grid.run("gridctl", "check", job, "--set", f"grid={space}")

    for field in first, series:
        check(field, "{axes: [y, x]}").exits(2, "'lat' falls, and the job's axis 'y' rises", "negative grid.spacing")
        check(field, "{axes: [x, y], spacing: -1}").exits(2, "has 'x' as its axis", "transpose")
        check(field, "{axes: [y, x], spacing: [-10, 1]}").exits(2, "absent.npy")
        check(field, "{spacing: 1}").exits(2, "absent.npy")
    check(series | {"variable": "late"}, "{axes: [lat, x]}").exits(2, "'lat' as its axis 0, .* must be axis 1")
    check({"from": "a.nc"}, "{}").exits(2, r"one of: ((u|frames|late)(, |\s*$)){3}")
    check(first | {"variable": "frames"}, "{}", shape=[4, 4]).exits(2, "write 'series' in place of 'from'")


def test_a_source_in_the_wrong_place_or_with_a_number_for_its_signal(grid):
    for at, signal, words in ([1, 9], "a.npy", "9 on axis x,"), ([1, 1], -300, "numpy.full.steps, -300"):
        sources = {"well": {"field": "u", "at": [at], "signal": signal}}
        job = job_of(grid, {}, shape=[4, 4], sources=sources)
        grid.run("gridctl", "check", job, "--set", "grid.axes=[y, x]").exits(2, words)


def test_the_verdict_of_a_check_points_to_its_warnings(grid):
    job = job_of(grid, {}, shape=[4, 4], radius=1, boundary=0, source="STAGE(update) { NEXT(u) = u(0,2); }")
    assert "compiles, but see the warnings" in grid.run("gridctl", "check", job).exits(0).printed
