"""What the tests of gridtop share: the mock grid of the unit tests, and a `gridtop --web` with a client for it."""

import http.client
import json
import os
import signal
import subprocess
from urllib.parse import urlsplit

from harness import BIN, HOST, wait_until
from models import write_job

MARKUP_NAME = "<img src=x>"  # of a barred node, in a mock of 60 nodes or more


class MockGrid:
    """Three members that describe any number of nodes, and compute nothing."""

    def __init__(self, grid):
        self.grid = grid
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        env = {name: value for name, value in os.environ.items() if not name.startswith("CK_")}
        self.popen = subprocess.Popen([BIN / "tests/unit/client/mock_grid"], env=env | {"CK_FORK": "no"}, **pipes)
        _, folder, *members = next(line for line in self.popen.stdout if line.startswith("mock ")).split()
        self.addresses, self.pids = members[::2], [int(pid) for pid in members[1::2]]
        self.address = self.addresses[1]
        grid.env["GRID_KEY_FILE"] = f"{folder}/key"

    def set(self, **numbers):
        for name, number in numbers.items():
            print(name, number, file=self.popen.stdin, flush=True)
            assert self.popen.stdout.readline() == "done\n"

    def submit(self, **keys):
        source = "STAGE(update) {}\nSTAGE(monitor) { REDUCE(heat, u(0,0,0)); REDUCE(change, v(0,0,0)); }"
        monitor = {"every": 4, "values": {"heat": "sum", "change": "max"}, "until": "change < 1e-9"}
        job = {"shape": [8, 40, 60], "steps": 5000, "fields": {"u": {}, "v": {}}, "monitor": monitor, "source": source}
        self.grid.run("gridctl", "submit", write_job(self.grid.folder, "drift", **job | keys), grid=self.address).exits()

    def send(self, number, *members):
        for member in members or range(len(self.pids)):
            os.kill(self.pids[member], number)

    def close(self):
        self.send(signal.SIGCONT)
        self.popen.communicate()


class Site:
    def __init__(self, grid, address, host=HOST):
        self.process = grid.run("gridtop", address, web=f"{host}:0")
        wait_until(lambda: "\n" in self.process.printed or not self.process.is_running, "the URL is printed")
        assert self.process.is_running, self.process.log
        self.url = self.process.printed.strip()
        self.port, self.prefix = urlsplit(self.url).port, urlsplit(self.url).path

    def request(self, path, method="GET", **headers):
        """A path that begins with a slash goes without the token."""
        connection = http.client.HTTPConnection(HOST, self.port)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, path if path.startswith("/") else self.prefix + path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def until(self, path, condition, what):
        """Gives the first JSON that meets the condition."""
        return wait_until(lambda: (found := json.loads(self.request(path).body)) and condition(found) and found, what)

    def until_job(self):
        return self.until("status.json", lambda s: s["grid"] and s["grid"]["jobs"], "a job shows")["grid"]["jobs"][0]
