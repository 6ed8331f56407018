"""Maps a .npy file into memory."""

from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing

from ._error import Error

Array = numpy.typing.NDArray[Any]


def map_file(path: Path) -> Array:
    try:
        return np.asarray(np.load(path, mmap_mode="r"))
    except (OSError, ValueError, EOFError) as error:
        raise Error(f"cannot read {path}: {error}") from error
