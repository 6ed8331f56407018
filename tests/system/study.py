"""A flow for tests."""

import json

from harness import wait_until

COMMANDS = {"allow_commands": True, "devices": "none"}


class Study:
    """A flow file whose commands leave a trace of each attempt, and can wait for the test."""

    def __init__(self, grid):
        self.grid = grid
        self.path = grid.folder / "study.json"
        self.trace = grid.folder / "trace"
        self.trace.touch()
        self.hold = f"until test -e {grid.folder}/gate; do sleep 0.05; done"

    def task(self, name, run="true", **keys):
        return {"name": name, "run": f"echo $GRID_TASK $$ >> {self.trace}; {run}", **keys}

    def write(self, *tasks, **keys):
        self.path.write_text(json.dumps({"tasks": tasks, **keys}))
        return self.path

    def run(self, **options):
        """Runs it on one node, and forgets earlier attempts."""
        self.trace.write_text("")
        return self.grid.start("root", self.path, **COMMANDS | options)

    def attempts(self):
        return sorted(line.split()[0] for line in self.trace.read_text().splitlines())

    def until_started(self, name, times=1):
        """Gives the process id of that attempt's shell."""
        wait_until(lambda: self.attempts().count(name) >= times, f"{name} has started {times} times")
        return int([line.split()[1] for line in self.trace.read_text().splitlines() if line.split()[0] == name][-1])

    def release(self):
        (self.grid.folder / "gate").touch()

    def result(self, name):
        return (self.grid.out / name).read_text()

    def report(self, name):
        return next(task for task in self.grid.summary()["tasks"] if task["name"] == name)
