"""run, submit and Job: each call is a command of gridnode or gridctl."""

import json
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import xarray as xr

from ._backend import open as open_folder
from ._error import FAILED, Error
from ._programs import INPUTS_PREFIX, Outcome, call
from ._progress import Display, choose_display
from ._scratch import Scratch
from ._spec import PathLike, Spec, absolute, job_arguments

Values = Mapping[str, Any] | None


def grid_options(grid: str | None, key: PathLike | None) -> list[str]:
    return ([] if grid is None else ["--grid", grid]) + ([] if key is None else ["--key", absolute(key)])


def private_state() -> dict[str, str]:
    """Private nodes keep their state folders apart, so that none takes over the folder of a grid's member."""
    home = os.environ.get("XDG_STATE_HOME") or "~/.local/state"
    return {"XDG_STATE_HOME": os.path.join(absolute(home), "gridnode-python")}


class Collector:
    """Where a command writes its results."""

    def __init__(self, output: PathLike | None, restart: bool) -> None:
        self.output = None if output is None else absolute(output)
        self.scratch = Scratch() if output is None else None
        self.cwd = self.scratch.path if self.scratch else None
        self.options = (["--output", self.output] if self.output else []) + ["--restart"] * restart

    @contextmanager
    def collecting(self, display: Display, began_earlier: bool = False) -> Iterator[None]:
        try:
            yield
        finally:
            if self.scratch:
                self.scratch.keep_if_costly(display, began_earlier)

    def open(self, outcome: Outcome) -> xr.Dataset:
        if not outcome.folder:
            raise Error("the node was told to leave before the job ended; the same call carries on", FAILED)
        return open_folder(self.output or Path(self.cwd or "", outcome.folder))


@dataclass(frozen=True)
class Job:
    """A job on a grid. `submit` gives one, and `Job(id, grid)` finds it again in another process."""

    id: int
    grid: str | None = None
    key: PathLike | None = None
    _steps: int | None = field(default=None, repr=False, compare=False)  # as submitted

    def status(self) -> dict[str, Any]:
        """The job's entry in `gridctl jobs --json`, with "state", "step", "steps" and "eta"."""
        for job in self._ask("jobs"):
            if job["id"] == self.id:
                return dict(job)
        raise Error(f"the grid has no job {self.id}")

    def pause(self) -> None:
        """Stops it at a checkpoint, and returns once it has stopped."""
        self._ask("pause", str(self.id))

    def resume(self) -> None:
        """Lets it carry on from its checkpoint."""
        self._ask("resume", str(self.id))

    def cancel(self) -> None:
        """Ends it before its last step."""
        self._ask("cancel", str(self.id))

    def result(self, output: PathLike | None = None, *, restart: bool = False, progress: bool = True) -> xr.Dataset:
        """Writes the results as they come, and opens them at the end. Ctrl-C leaves the job running."""
        self._check_steps()
        collector, display = Collector(output, restart), choose_display(progress)
        arguments = ["fetch", str(self.id), *grid_options(self.grid, self.key), *collector.options]
        with collector.collecting(display, began_earlier=True):
            outcome = call("gridctl", arguments, display, collector.cwd)
        return collector.open(outcome.check(display))

    def _check_steps(self) -> None:
        """To the grid, the same job with other steps is an edit, so a sweep over steps is one job."""
        for job in self._ask("jobs") if self._steps is not None else []:
            if job["id"] == self.id and job["steps"] != self._steps:
                raise Error(
                    f"job {self.id} was submitted with {self._steps} steps, and again with {job['steps']}, "
                    'which changed it; to keep both, give each its own name, as in set={"name": "short"}'
                )

    def _ask(self, *words: str) -> Any:
        outcome = call("gridctl", [*words, "--json", *grid_options(self.grid, self.key)], Display())
        return json.loads(outcome.check(Display()).printed)


def run_on_grid(arguments: list[str], grid: str, key: PathLike | None, display: Display, cwd: Path | None) -> Outcome:
    outcome = call("gridctl", ["submit", *arguments, "--wait", *grid_options(grid, key)], display, cwd)
    if outcome.was_interrupted and outcome.exit_code and outcome.printed:
        job = Job(int(outcome.printed), grid, key)
        try:
            job.pause()
        except Error as error:
            return replace(outcome, message=f"job {job.id} was not paused: {error}")
        return replace(outcome, message=f"job {job.id} is paused; the same call, without restart=True, carries on")
    return outcome


def run(
    spec: Spec,
    *,
    params: Values = None,
    fields: Values = None,
    set: Values = None,
    output: PathLike | None = None,
    restart: bool = False,
    grid: str | None = None,
    key: PathLike | None = None,
    options: Sequence[str] = (),
    progress: bool = True,
) -> xr.Dataset:
    """Runs a job to its end, and opens its final fields. Ctrl-C pauses it, and the same call carries on.

    spec:     a job file, or the same keys as a dict
    params:   values for the job's params
    fields:   first values for its fields: arrays, numbers or files
    set:      values for any other keys, as {"steps": 100, "output.every": 10}
    output:   the results' folder; default: the job's output.dir, or else a temporary one
    restart:  begin again at step 0, and replace the results in that folder
    grid:     any member of the grid to run on; default: a private node that ends with the call
    key:      the file with that grid's key; default: $GRID_KEY_FILE, or ~/.config/gridnode/key
    options:  further words for `gridnode`, or with a grid for `gridctl submit`, as ["--threads", "4"]
    progress: whether to show a bar in a terminal or a notebook
    """
    if key is not None and grid is None:
        raise Error("a key is for a grid, and a private node makes its own; give grid= too")
    collector, display = Collector(output, restart), choose_display(progress)
    with tempfile.TemporaryDirectory(prefix=INPUTS_PREFIX) as name, collector.collecting(display):
        inputs = Path(name).absolute()
        arguments = [*job_arguments(spec, params, fields, set, inputs), *collector.options, *map(str, options)]
        if grid is None:
            private = ["--listen", "127.0.0.1:0", "--key", str(inputs / "key")]
            outcome = call("gridnode", [*private, *arguments], display, collector.cwd, private_state())
        else:
            outcome = run_on_grid(arguments, grid, key, display, collector.cwd)
    return collector.open(outcome.check(display))


def submit(
    spec: Spec,
    *,
    params: Values = None,
    fields: Values = None,
    set: Values = None,
    restart: bool = False,
    grid: str | None = None,
    key: PathLike | None = None,
    options: Sequence[str] = (),
) -> Job:
    """Gives a job to a grid, by default this machine's, and returns once that has its input. See `run`."""
    with tempfile.TemporaryDirectory(prefix=INPUTS_PREFIX) as name:
        arguments = job_arguments(spec, params, fields, set, Path(name).absolute())
        arguments += [*grid_options(grid, key), *["--restart"] * restart, *map(str, options)]
        outcome = call("gridctl", ["submit", *arguments, "--json"], Display()).check(Display())
    job = json.loads(outcome.printed)
    return Job(job["id"], grid, None if key is None else absolute(key), job["steps"])
