"""Reads a folder's CSV files, with every number exactly as it was written."""

import csv
from pathlib import Path

import numpy as np

from ._error import Error
from ._npy import Array


def read_lines(path: Path) -> list[str]:
    """Without a last one that is still being written."""
    try:
        return [line + "\n" for line in path.read_text("utf-8").split("\n")[:-1]]
    except FileNotFoundError:
        return []
    except (OSError, ValueError) as error:
        raise Error(f"cannot read {path}: {error}") from error


class Series:
    """A file of numbers whose first column is the step."""

    def __init__(self, path: Path) -> None:
        heading, *rows = read_lines(path) or ["step"]
        names = next(csv.reader([heading]))
        try:
            numbers = np.loadtxt(rows, delimiter=",", ndmin=2) if rows else np.zeros((0, len(names)))
            (_, steps), *columns = zip(names, numbers.T, strict=True)
        except ValueError as error:
            raise Error(f"cannot read {path}: {error}") from error
        self.steps: Array = steps.astype(int)
        self.columns: dict[str, Array] = dict(columns)

    def by_step(self, name: str) -> dict[int, float]:
        column = self.columns.get(name)
        return {} if column is None else dict(zip(self.steps.tolist(), column.tolist()))


def to_column(cells: tuple[str, ...]) -> Array:
    try:
        return np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return np.array(cells)


def read_columns(path: Path) -> dict[str, Array]:
    """A table of text and numbers."""
    return {column[0]: to_column(column[1:]) for column in zip(*csv.reader(read_lines(path)))}
