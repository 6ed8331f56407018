"""Turns Python's values into a job file and --set options. The programs check what they mean."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import xarray as xr

from . import _netcdf
from ._error import Error

PathLike = str | os.PathLike[str]
Spec = PathLike | Mapping[str, Any]
Key = tuple[str, ...]

# Where a job names files. A * is one of the user's own names.
FILE_KEYS = ("kernel", "start", "output.dir")
POSITION_KEYS = ("sources.*.at", "output.probes.*.at", "output.probes.*.points")
FIELD_KEYS = ("fields.*.from", "fields.*.series")
ARRAY_KEYS = (
    *FIELD_KEYS,
    *("tables.*.from", "sources.*.signal"),
    *(f"{key}.from" for key in (*POSITION_KEYS, "sources.*.signal")),
)
LABELLED = ".DataArray"  # messages show this ending


def is_among(key: Key, patterns: tuple[str, ...]) -> bool:
    return any(
        len(parts) == len(key) and all(part in ("*", word.lower()) for part, word in zip(parts, key))
        for parts in (pattern.split(".") for pattern in patterns)
    )


def to_array(key: Key, value: Any) -> "np.ndarray[Any, Any]":
    """A masked cell becomes NaN, which the programs refuse, and not the number that lies under the mask."""
    try:
        is_masked = isinstance(value, np.ma.MaskedArray) and value.mask.any()
        array = np.asarray(value.astype(float).filled(np.nan) if is_masked else value)
    except (TypeError, ValueError) as error:
        raise Error(f"{'.'.join(key)}: NumPy cannot make an array of this: {error}") from error
    if array.dtype.kind not in "biuf":
        raise Error(f"{'.'.join(key)}: expected real numbers, and this array holds {array.dtype}")
    return array


class Encoder:
    """Gives values that JSON can hold. It saves arrays in `folder`, and resolves paths from the current folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def encode(self, key: Key, value: Any) -> Any:
        if isinstance(value, (str, os.PathLike)):
            names_file = is_among(key, FILE_KEYS + ARRAY_KEYS + POSITION_KEYS) and value != ""
            return absolute(value) if names_file else os.fspath(value)
        if isinstance(value, Mapping):
            return {str(name): self.encode((*key, str(name)), item) for name, item in value.items()}
        if value is not None and is_among(key, ARRAY_KEYS + POSITION_KEYS):
            return self.save(key, value)
        if isinstance(value, (list, tuple, range)):
            return [self.encode((*key, str(index)), item) for index, item in enumerate(value)]
        if isinstance(value, np.longdouble):
            return str(value)
        if hasattr(value, "__array__"):
            return self.encode(key, np.asarray(value).tolist())
        return encode_plain(key, value)

    def save(self, key: Key, value: Any) -> str:
        array = to_array(key, value)
        is_labelled = isinstance(value, xr.DataArray) and is_among(key, FIELD_KEYS) and array.size > 1
        path = self.folder / (quote(".".join(key), safe="") + (LABELLED if is_labelled else ".npy"))
        try:
            if is_labelled:
                _netcdf.save(path, value, array)
            else:
                np.save(path, np.asarray(array, order="C"))  # a series needs that, and another order is another job
        except OSError as error:
            raise Error(f"{'.'.join(key)}: cannot save it in {self.folder.parent}: {error}; set TMPDIR") from error
        return str(path)


def absolute(path: PathLike) -> str:
    return str(Path(os.path.expanduser(path)).absolute())


def encode_plain(key: Key, value: Any) -> Any:
    if isinstance(value, slice):
        return ":".join("" if part is None else str(part) for part in (value.start, value.stop, value.step))
    if isinstance(value, float) and not math.isfinite(value):
        return ".nan" if math.isnan(value) else ".inf" if value > 0 else "-.inf"
    if value is None or isinstance(value, (int, float)):
        return value
    raise Error(f"{'.'.join(key)}: a job cannot hold a {type(value).__name__}")


def field_settings(name: str, value: Any) -> Iterator[tuple[Key, Any]]:
    """A field's first values replace those of the job, and its other keys stay."""
    if not isinstance(value, Mapping):
        if not isinstance(value, (str, os.PathLike)) and not (isinstance(value, xr.DataArray) and value.ndim):
            value = to_array(("fields", name), value)
        is_number = isinstance(value, np.ndarray) and not value.ndim
        value = {"value": value + 0} if is_number else {"from": value}
    if value.keys() & {"from", "value", "series"}:
        value = {"from": None, "value": None, **value}
    for part, item in value.items():
        yield ("fields", name, part), item


def drops_variable(key: Key, value: Any) -> bool:
    """The job's `variable` names an array of its own file. A number, a .npy file or snapshots have none."""
    if is_among(key, ("fields.*.value",)):
        return value is not None
    if value is None or not is_among(key, ARRAY_KEYS) or key[-1] not in ("from", "series"):
        return False
    return str(value).endswith((".npy", LABELLED)) or not os.path.exists(str(value))


def job_arguments(
    spec: Spec,
    params: Mapping[str, Any] | None,
    fields: Mapping[str, Any] | None,
    changes: Mapping[str, Any] | None,
    folder: Path,
) -> list[str]:
    """The job file and its --set options. What they need is written to `folder`."""
    encoder = Encoder(folder)
    if isinstance(spec, Mapping):
        if "tasks" in spec:
            raise Error("a flow's files lie beside its own; save it, and give its path")
        path = folder / "job.json"
        path.write_text(json.dumps(encoder.encode((), spec), ensure_ascii=False), "utf-8", "surrogateescape")
        arguments = [str(path)]
    else:
        arguments = [absolute(spec)]
    settings: list[tuple[Key, Any]] = [(tuple(key.split(".")), value) for key, value in (changes or {}).items()]
    settings += [(("params", name), value) for name, value in (params or {}).items()]
    for name, value in (fields or {}).items():
        settings += field_settings(name, value)
    for key, value in settings:
        encoded = encoder.encode(key, value)
        arguments += ["--set", f"{'.'.join(key)}={json.dumps(encoded, ensure_ascii=False)}"]
        if drops_variable(key, encoded):
            arguments += ["--set", f"{'.'.join(key[:-1])}.variable="]
    return arguments
