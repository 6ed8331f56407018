"""Lazy arrays over a folder's .npy files. They hold only names, so they can be pickled and keep no file open."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from ._error import Error
from ._folder import MANIFEST, Folder, origin_of, read_json
from ._npy import Array, map_file

CHUNK_BYTES = 128 << 20


def take(array: Array, key: tuple[Any, ...]) -> Array:
    """Indexes each axis by itself, and copies only the cells that are selected."""
    view = array[(*(slice(None) if isinstance(part, np.ndarray) else part for part in key), ...)]
    kept = [part for part in key if isinstance(part, (slice, np.ndarray))]
    if not any(isinstance(part, np.ndarray) for part in kept):
        return view.copy()
    lists = [np.arange(count) if isinstance(part, slice) else part for part, count in zip(kept, view.shape)]
    return np.asarray(view[np.ix_(*lists)])


class StoredArray(BackendArray):
    """`entry` is the name of its files in the manifest."""

    shape: tuple[int, ...]
    dtype: "np.dtype[Any]"

    def __init__(self, folder: Folder, entry: str) -> None:
        self.folder, self.entry, self.origin = folder.path, entry, origin_of(folder.manifest, entry)

    def __getitem__(self, key: Any) -> Any:
        return indexing.explicit_indexing_adapter(key, self.shape, indexing.IndexingSupport.OUTER, self.read_checked)

    def read_checked(self, key: tuple[Any, ...]) -> Array:
        """Checks last, as a later run changes the manifest before it writes its files."""
        try:
            return self.read(key)
        finally:
            if origin_of(read_json(self.folder / MANIFEST) or {}, self.entry) != self.origin:
                raise Error(
                    f"the results in {self.folder} were replaced or removed after they were opened; "
                    "open it again, or call .load() on results that must outlast their folder"
                )

    def read(self, key: tuple[Any, ...]) -> Array:
        raise NotImplementedError

    def variable(self, dims: Sequence[str]) -> xr.Variable:
        room, chunks = CHUNK_BYTES // self.dtype.itemsize, {}
        for axis, dim in enumerate(dims):
            chunks[dim] = max(1, min(self.shape[axis], room // max(1, math.prod(self.shape[axis + 1 :]))))
        return xr.Variable(dims, indexing.LazilyIndexedArray(self), encoding={"preferred_chunks": chunks})


class FileArray(StoredArray):
    """One file, or its first rows. A probe's file and a histogram's may grow after they are opened."""

    def __init__(self, folder: Folder, entry: str, name: str, rows: int | None = None) -> None:
        super().__init__(folder, entry)
        self.name = name
        array = map_file(self.folder / name)[:rows]
        self.shape, self.dtype = array.shape, array.dtype

    def read(self, key: tuple[Any, ...]) -> Array:
        return take(map_file(self.folder / self.name)[: self.shape[0]], key)


class SeriesArray(StoredArray):
    """A file for each step. A step that has None for a name is NaN."""

    def __init__(self, folder: Folder, entry: str, names: Sequence[str | None]) -> None:
        super().__init__(folder, entry)
        self.names = names
        frame = map_file(self.folder / next(filter(None, names)))
        self.shape = (len(names), *frame.shape)
        self.dtype = frame.dtype if all(names) else np.promote_types(frame.dtype, np.float32)

    def read(self, key: tuple[Any, ...]) -> Array:
        chosen = np.arange(len(self.names))[key[0]]
        lengths = [
            len(range(count)[part]) if isinstance(part, slice) else len(part)
            for part, count in zip(key[1:], self.shape[1:])
            if isinstance(part, (slice, np.ndarray))
        ]
        cells = np.empty((*chosen.shape, *lengths), self.dtype)
        for place, index in np.ndenumerate(chosen):
            name = self.names[index]
            cells[place] = take(map_file(self.folder / name), key[1:]) if name else np.nan
        return cells
