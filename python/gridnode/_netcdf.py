"""Saves a DataArray as CDF-5, so that the programs see its dimensions and coordinates as they do a file's."""

import math
import struct
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

DIMENSIONS, VARIABLES, ATTRIBUTES = 10, 11, 12
TYPES = {"i1": 1, "i2": 3, "i4": 4, "f4": 5, "f8": 6, "u1": 7, "u2": 8, "u4": 9, "i8": 10, "u8": 11}


def name_of(name: object) -> bytes:
    text = str(name).encode()
    return struct.pack(">q", len(text)) + text + bytes(-len(text) % 4)


def list_of(tag: int, items: list[bytes]) -> bytes:
    return struct.pack(">iq", tag if items else 0, len(items)) + b"".join(items)


def type_of(values: "np.ndarray[Any, Any]") -> str:
    code = values.dtype.str[1:]
    return str(code if code in TYPES else "u1" if code == "b1" else "f8")


def save(path: Path, labelled: xr.DataArray, values: "np.ndarray[Any, Any]") -> None:
    variables = [
        (name, [axis], labelled[name].values)
        for axis, name in enumerate(labelled.dims)
        if name in labelled.coords and labelled[name].dtype.kind in "iuf"
    ]
    variables.append(("__values__", list(range(values.ndim)), values))
    dimensions = [name_of(name) + struct.pack(">q", length) for name, length in zip(labelled.dims, values.shape)]
    no_fill = list_of(ATTRIBUTES, [name_of("_FillValue") + struct.pack(">iqd", TYPES["f8"], 1, math.nan)])

    def header(begin: int) -> bytes:
        entries = []
        for name, axes, array in variables:
            size = (array.size * np.dtype(type_of(array)).itemsize + 3) // 4 * 4
            place = struct.pack(">iqq", TYPES[type_of(array)], size, begin)
            entries.append(name_of(name) + struct.pack(f">{1 + len(axes)}q", len(axes), *axes) + no_fill + place)
            begin += size
        lists = list_of(DIMENSIONS, dimensions) + list_of(ATTRIBUTES, []) + list_of(VARIABLES, entries)
        return b"CDF\5" + bytes(8) + lists

    with path.open("wb") as file:
        file.write(header(len(header(0))))
        for _, _, array in variables:
            for part in array if array.ndim > 1 else [array]:
                file.write(part.astype(">" + type_of(array)).tobytes())
            file.write(bytes(-file.tell() % 4))
