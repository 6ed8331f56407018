"""A command that a program prints does what it says when a shell gets it as it is."""

import re
import signal
import subprocess

import pytest
from harness import BIN
from models import write_job

AWKWARD = "it's a \"b\" $HOME;*"


def words_of(command):
    return subprocess.check_output(["bash", "-c", f"printf '%s\\0' {command}"], text=True).split("\0")[:-1]


@pytest.mark.parametrize("name", [AWKWARD, "tab\tand\nline"])
def test_the_command_to_join_names_the_key(grid, name):
    root = grid.found(key=grid.folder / name, devices="none")
    words = words_of(root.says(r"gridnode --join .*\n")[0])
    assert words == ["gridnode", "--join", root.address, "--key", str(grid.folder / name)]


def test_the_command_to_fetch_reaches_the_same_grid_and_folder(grid):
    key, out = grid.folder / f"{AWKWARD}.key", grid.folder / AWKWARD
    job = write_job(grid.folder, shape=[4], steps=1, fields={"u": {}}, source="STAGE(update) { }")
    grid.found(key=key)
    command = re.search("`(gridctl fetch .*)`", grid.ctl("submit", job, key=key, output=out).exits(0).log)[1]
    grid.spawn(["bash", "-c", command], "pasted", env={"PATH": f"{BIN}:/usr/bin:/bin"}).exits(0)
    assert (out / "u.npy").exists()

    waiting = grid.ctl("submit", job, key=key, output=out / "b", wait=True, min_nodes=2, set="name=b")
    waiting.says("b is waiting")
    words = words_of(re.search("`(gridctl fetch .*)`", waiting.send(signal.SIGINT).exits(130).log)[1])
    assert words[3:] == ["--output", str(out / "b"), "--grid", grid["root"].address, "--key", str(key)]
