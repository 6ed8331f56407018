"""Works out the contents of a folder whose manifest does not list them, from its files and its XDMF index."""

import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from ._error import Error
from ._npy import map_file

Json = dict[str, Any]
# For each of the index's three axes: the first cell, the stride and the count.
Mesh = list[tuple[int, int, int]]


def read_index(path: Path) -> dict[str, tuple[str, Mesh, str]]:
    """By a file's stem: the array's name, its mesh, and one of its files."""
    found = {}
    try:
        for grid in ElementTree.parse(path).iterfind(".//Grid[@GridType='Uniform']"):
            first, stride = ([round(float(x)) for x in str(item.text).split()] for item in grid.iterfind("Geometry/*"))
            counts = [int(n) for topology in grid.iter("Topology") for n in topology.attrib["Dimensions"].split()]
            for attribute in grid.iterfind("Attribute"):
                file = attribute.findtext("DataItem", "")
                stem = re.sub(r"(\.\d{8,})?\.npy$", "", file)
                if (path.parent / file).exists():
                    found[stem] = attribute.attrib["Name"], list(zip(first, stride, counts)), file
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise Error(f"cannot read {path}, which describes this folder's arrays: {error}") from error
    return found


def count_axes(shape: tuple[int, ...], mesh: Mesh) -> int:
    """Of a whole field, whose file may have one more for its components."""
    counts = tuple(count for _, _, count in mesh)
    return len(shape) if (1,) * (3 - len(shape)) + shape == counts else len(shape) - 1


def describe(name: str, stem: str, shape: tuple[int, ...], mesh: Mesh) -> Json:
    """A view's file lacks the axes that were given as one index, which the mesh has with one cell."""
    rest, cells = list(shape), []
    for axis, (first, stride, count) in enumerate(mesh):
        if rest and rest[0] == count:
            cells.append({"axis": axis, "first": first, "stride": stride, "count": rest.pop(0)})
    return {"name": name, "file": stem, "cells": cells} | ({"components": rest[0]} if rest else {})


def describe_probe(folder: Path, stem: str, entry: Any) -> Json:
    """Format 1 does not give `every`."""
    path = folder / f"{stem}.npy"
    components = map_file(path).shape[2:] if path.exists() else ()
    every = entry.get("every") if isinstance(entry, dict) else None
    return {"name": stem, "file": stem, "every": every} | ({"components": components[0]} if components else {})


def is_of_simulation(files: Json) -> bool:
    """A flow's manifest lists its logs, or in format 1 no results at all."""
    has_results = any(name.endswith((".npy", ".csv")) for name in files)
    return has_results and not any(name.startswith("logs/") for name in files)


def recover_contents(folder: Path, files: Json) -> Json:
    index = next(folder / name for name in files if name.endswith(".xdmf"))
    if not index.exists() and any(folder.glob("*.png")):
        raise Error(f"{index} is missing, and a folder of this age needs it; run the job again to restore it")
    listed = read_index(index) if index.exists() else {}
    arrays = {stem: (name, map_file(folder / file).shape, mesh) for stem, (name, mesh, file) in listed.items()}
    fields = [stem for stem in arrays if f"{stem}.png" in files]
    axes = count_axes(*arrays[fields[0]][1:]) if fields else 3
    described = {stem: describe(name, stem, shape, mesh[3 - axes :]) for stem, (name, shape, mesh) in arrays.items()}
    probes = [name.removesuffix(".npy") for name in files if f".{name}.growing" in files]
    return {
        "axes": axes,
        "first_step": 0,
        "fields": [described[stem] for stem in fields],
        "views": [array for stem, array in described.items() if stem not in fields],
        "probes": [describe_probe(folder, stem, files[f"{stem}.npy"]) for stem in probes],
    }
