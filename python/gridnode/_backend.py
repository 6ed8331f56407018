"""xarray's engine "gridnode"."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xarray as xr
from xarray.backends import BackendEntrypoint

from ._error import Error
from ._folder import MANIFEST, Folder
from ._groups import final_fields, list_groups
from ._spec import PathLike, absolute


class Backend(BackendEntrypoint):
    description = "Opens the output folder of a gridnode job"
    open_dataset_parameters = ("filename_or_obj", "drop_variables", "group")

    def open_dataset(
        self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None, group: str | None = None
    ) -> xr.Dataset:
        folder = Folder(Path(absolute(filename_or_obj)))
        known = list_groups(folder)
        if group and group not in known:
            has = f"it has {', '.join(map(repr, known))}" if known else "its job wrote no series"
            raise Error(f"{folder.path} has no group {group!r}; {has}")
        dataset = known[group]() if group else final_fields(folder)
        return dataset.drop_vars(drop_variables or [], errors="ignore")

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        return isinstance(filename_or_obj, (str, os.PathLike)) and os.path.isfile(Path(filename_or_obj, MANIFEST))


def folder_of(source: PathLike | xr.Dataset) -> str:
    if not isinstance(source, xr.Dataset):
        return absolute(source)
    if "source" not in source.encoding:
        raise Error("this Dataset does not say which folder it came from; give the one that run or open returned")
    return str(source.encoding["source"])


def open(source: PathLike | xr.Dataset, group: str | None = None, **options: Any) -> xr.Dataset:
    """Opens an output folder lazily.

    source:  the folder, or a Dataset that came from it
    group:   "snapshots", "monitor", or the name of a view or a probe; default: the final fields
    options: for xarray.open_dataset. With chunks={} and dask, results larger than memory can be reduced and saved
    """
    return xr.open_dataset(folder_of(source), engine=Backend, group=group, **options)


def groups(source: PathLike | xr.Dataset) -> list[str]:
    """The groups that `open` takes for this folder."""
    return list(list_groups(Folder(Path(folder_of(source)))))
