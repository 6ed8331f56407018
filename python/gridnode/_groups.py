"""Builds a folder's Datasets: the final fields, and a group for each series."""

import warnings
from collections.abc import Callable, Container, Sequence
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from ._arrays import FileArray, SeriesArray
from ._folder import Folder, Json
from ._npy import Array
from ._tables import Series, read_columns

SWEEP_TABLE = ".sweep.csv"


def unused(name: str, taken: Container[str]) -> str:
    """The user's names stay as they are: beside a field `k`, the third axis is `k_`."""
    return unused(name + "_", taken) if name in taken else name


def times_at(folder: Folder, steps: Array) -> Array | None:
    """A scalar that is the time was kept only with snapshots, views and the monitor's rows. Elsewhere it is NaN."""
    if "step_time" in folder.contents:
        return steps * float(folder.contents["step_time"])
    if "clock" not in folder.contents:
        return None
    rows, files = Series(folder.path / "monitor.csv"), Series(folder.path / "times.csv")
    known = rows.by_step(folder.contents["clock"]) | files.by_step("time")
    return np.array([known.get(step, np.nan) for step in steps.tolist()])


class Builder:
    """Gathers one Dataset. `names` are those of its variables, which dimensions and coordinates avoid."""

    def __init__(self, folder: Folder, names: Sequence[str] = ()) -> None:
        self.folder = folder
        self.taken = {*names}
        self.step = unused("step", self.taken)
        self.variables: dict[str, Any] = {}
        self.coords: dict[str, Any] = {}

    def label_steps(self, steps: int | Sequence[int] | Array) -> None:
        array = np.asarray(steps, int)
        dims = (self.step,) * array.ndim
        self.coords[self.step] = (dims, array)
        times = times_at(self.folder, array.ravel())
        if times is not None:
            name = unused("time", self.taken | {*self.folder.contents.get("names", [])})
            self.coords[name] = (dims, times.reshape(array.shape))

    def label_cells(self, array: Json) -> list[str]:
        contents, dims = self.folder.contents, []
        fields = {field["name"] for field in self.folder.arrays("fields")}
        for cells in array["cells"]:
            axis = cells["axis"]
            dims.append(unused(contents.get("names", "ijk")[axis], self.taken | fields | {self.step}))
            places = cells["first"] + cells["stride"] * np.arange(cells["count"])
            places = places * contents["spacing"][axis] if "spacing" in contents else places
            self.coords[dims[-1]] = places + contents["origin"][axis] if "origin" in contents else places
        return dims + self.component_dims(array)

    def component_dims(self, array: Json) -> list[str]:
        """Fields share the dimension if they can."""
        if "components" not in array:
            return []
        fields = self.folder.arrays("fields")
        is_shared = array not in fields or len({field["components"] for field in fields if "components" in field}) == 1
        name = "component" if is_shared else f"{array['name']}_component"
        return [unused(name, self.taken | {*self.coords})]

    def finish(self) -> xr.Dataset:
        attrs = {"job": self.folder.manifest["name"], "complete": int(self.folder.summary is not None)}
        dataset = xr.Dataset(self.variables, self.coords, attrs)
        dataset.encoding["source"] = str(self.folder.path)
        return dataset


def final_fields(folder: Folder) -> xr.Dataset:
    """Of an unfinished job, the newest step that has a snapshot of every field."""
    fields = folder.arrays("fields")
    builder = Builder(folder, [field["name"] for field in fields])
    if folder.is_flow:
        return builder.finish()
    if folder.summary:
        step = folder.summary["steps"]
    else:
        steps = [{*folder.steps[field["file"]]} for field in fields]
        step = max(set.intersection(*steps), default=None) if steps else None
        instead = "it has no snapshot of them yet" if step is None else f"these are its snapshots of step {step}"
        warnings.warn(f"{folder.path} is not complete, so it has no final fields; {instead}", stacklevel=2)
        if step is None:
            return builder.finish()
    builder.label_steps(step)
    for field in fields:
        entry = field["file"] + (".npy" if folder.summary else ".*.npy")
        array = FileArray(folder, entry, entry if folder.summary else folder.step_file(field, step))
        builder.variables[field["name"]] = array.variable(builder.label_cells(field))
    return builder.finish()


def series(folder: Folder, arrays: Sequence[Json]) -> xr.Dataset:
    builder = Builder(folder, [array["name"] for array in arrays])
    steps = sorted({step for array in arrays for step in folder.steps[array["file"]]})
    builder.label_steps(steps)
    for array in arrays:
        if own := {*folder.steps[array["file"]]}:
            names = [folder.step_file(array, step) if step in own else None for step in steps]
            stored = SeriesArray(folder, f"{array['file']}.*.npy", names)
            builder.variables[array["name"]] = stored.variable([builder.step, *builder.label_cells(array)])
    return builder.finish()


def infer_every(folder: Folder, samples: int) -> int | None:
    """The one `every` that gives so many samples in a finished job, if there is only one."""
    if samples == 1:
        return 1
    last = folder.summary["steps"] if folder.summary else 0
    fits = range(last // samples + 1, last // (samples - 1) + 1)
    return fits[0] if len(fits) == 1 else None


def probe(folder: Folder, array: Json) -> xr.Dataset:
    builder, name, samples = Builder(folder, [array["name"]]), f"{array['file']}.npy", 0
    if (folder.path / name).exists():
        stored = FileArray(folder, name, name)
        dims = [builder.step, unused("point", builder.taken), *builder.component_dims(array)]
        builder.variables[array["name"]], samples = stored.variable(dims), stored.shape[0]
    if every := array["every"] or infer_every(folder, max(samples, 1)):
        builder.label_steps((-(-folder.contents["first_step"] // every) + np.arange(samples)) * every)
    else:
        warnings.warn(
            f"the release that wrote {folder.path} did not record how often '{array['name']}' was sampled, "
            "so its steps have no labels; sample n is step n * every",
            stacklevel=2,
        )
    return builder.finish()


def monitor(folder: Folder) -> xr.Dataset:
    table, histograms = Series(folder.path / "monitor.csv"), folder.arrays("bins")
    columns = table.columns
    if folder.contents.get("clock") == "time":  # that column becomes the coordinate
        columns.pop("time", None)
    builder = Builder(folder, [*columns, *(array["name"] for array in histograms)])
    builder.label_steps(table.steps)
    builder.variables |= {name: (builder.step, column) for name, column in columns.items()}
    for array in histograms if len(table.steps) else []:
        name = f"{array['file']}.npy"
        dim = unused("bin" if len(histograms) == 1 else f"{array['name']}_bin", builder.taken)
        stored = FileArray(folder, name, name, len(table.steps))
        builder.variables[unused(array["name"], columns)] = stored.variable([builder.step, dim])
    return builder.finish()


def sweep(folder: Folder, name: str) -> xr.Dataset:
    return xr.Dataset({heading: ("task", column) for heading, column in read_columns(folder.path / name).items()})


def list_groups(folder: Folder) -> dict[str, Callable[[], xr.Dataset]]:
    if folder.is_flow:
        tables = [name for name in folder.files if name.endswith(SWEEP_TABLE) and (folder.path / name).exists()]
        return {name.removesuffix(SWEEP_TABLE): partial(sweep, folder, name) for name in tables}
    groups: dict[str, Callable[[], xr.Dataset]] = {}
    fields = folder.arrays("fields")
    entries = [folder.files.get(f"{field['file']}.*.npy") for field in fields]
    are_due = any(isinstance(entry, dict) and "every" in entry for entry in entries)
    if are_due or any(folder.steps[field["file"]] for field in fields):
        groups["snapshots"] = partial(series, folder, fields)
    if "monitor.csv" in folder.files:
        groups["monitor"] = partial(monitor, folder)
    for view in folder.arrays("views"):
        groups[unused(view["name"], groups)] = partial(series, folder, [view])
    for array in folder.arrays("probes"):
        groups[unused(array["name"], groups)] = partial(probe, folder, array)
    return groups
