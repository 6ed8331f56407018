"""The folder of a call that was given no output."""

import atexit
import math
import os
import shutil
import tempfile
import time
from pathlib import Path

from ._folder import read_json
from ._progress import Display

WORTH_KEEPING_S = 60


class Scratch:
    """It lasts as long as Python does, since any slice of a lazy Dataset may still read it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="gridnode-results-")).absolute()
        self.maker, self.made_at, self.is_kept = os.getpid(), time.monotonic(), False
        atexit.register(self.remove)

    def remove(self) -> None:
        if os.getpid() == self.maker and not self.is_kept:
            shutil.rmtree(self.path, ignore_errors=True)

    def keep_if_costly(self, display: Display, began_earlier: bool) -> None:
        """A job that began before the call may have run for days. Only its summary says otherwise."""
        for results in self.path.iterdir():
            summary = read_json(results / "summary.json") or {"seconds": math.inf if began_earlier else 0}
            if max(time.monotonic() - self.made_at, summary.get("seconds", 0)) >= WORTH_KEEPING_S:
                self.is_kept = True
                display.say(
                    f"as no output= was given, the results are in {results}, and stay there when Python ends. "
                    "Move them, since the system may empty that place"
                )
