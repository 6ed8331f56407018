"""An output folder through any series of edits and kills: once complete it is a fresh run's, and nothing is lost."""

import json
import os
import random
import re
import shutil
import subprocess

import numpy as np
import pytest
from harness import PATIENCE_S
from models import write_job

SOURCE = """STAGE(update) { NEXT(u) = u(0,1) * 3 % 1009 + STEP + I; NEXT(v) += 0.5; }
STAGE(monitor) { REDUCE(top, v(0,0)); }"""
# The client dies just before its KILL_AT-th change to a file.
KILLER = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
void _exit(int);
#define WRAP(name) long name(long a, long b, long c, long d) { \\
    if (++changes == atoi(getenv("KILL_AT"))) _exit(99); \\
    return ((long (*)(long, long, long, long))dlsym(RTLD_NEXT, #name))(a, b, c, d); }
static int changes;
WRAP(renameat) WRAP(unlinkat) WRAP(pwrite64) WRAP(ftruncate64) WRAP(sendfile64)
"""
KILLED = 99
CHOICES = {
    "steps": range(1, 60),
    "value": [0, 0, 0, 1],
    "fields": [["u"], ["u", "v"], ["v"]],
    "every": [None, 5, 10, 7],
    "view": [None, ([1, ":"], 4), ([1, ":"], 8), ([2, ":"], 4)],
    "probe": [None, ("u", 1), ("u", 3), ("v", 2)],
    "sampled": [4, 6],
    "until": [None, None, 6, 11, 20],
}


def write(grid, wish):
    output = {"fields": wish["fields"], "every": wish["every"]}
    if wish["view"]:
        output["views"] = {"row": {"field": "u", "at": wish["view"][0], "every": wish["view"][1]}}
    if wish["probe"]:
        output["probes"] = {"p": {"field": wish["probe"][0], "points": [[1, 2], [3, 0]], "every": wish["probe"][1]}}
    return write_job(
        grid.folder,
        shape=[6, 5],
        steps=wish["steps"],
        fields={"u": {"type": "i32", "value": wish["value"]}, "v": {}},
        radius=1,
        boundary="periodic",
        monitor={"every": wish["sampled"], "values": {"top": "max"}, "until": wish["until"] and f"top > {wish['until']}"},
        output=output,
        source=SOURCE,
    )


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*")} if folder.exists() else {}


def visible(files):
    return {name: data for name, data in files.items() if not re.search(r"^\.|\.old(\.\d+)?$", name)}


def definitions(wish):
    """Of each output, by the start of its files' names."""
    snapshots = {f"{name}.0": name in wish["fields"] and wish["every"] for name in "uv"}
    return snapshots | {"row.": wish["view"], "p.npy": wish["probe"], "monitor.csv": wish["sampled"]}


def check_against_fresh_run(grid, wish, may_be_late):
    fresh = grid.folder / "fresh"
    grid.submit(write(grid, wish), owner="another", restart=True, wait=True, output=fresh)
    found, wanted = visible(contents(grid.out)), visible(contents(fresh))
    assert json.loads(found.pop("summary.json"))["steps"] == json.loads(wanted.pop("summary.json"))["steps"]
    assert found.keys() <= wanted.keys()
    for name in (name for name, data in wanted.items() if found.get(name) != data):
        if name.endswith(".xdmf"):
            assert found.keys() != wanted.keys()
            continue
        assert name.startswith(tuple(may_be_late)), f"{name} is not a fresh run's"
        if name not in found:
            continue
        if name == "monitor.csv":
            assert wanted[name].endswith(found[name].split(b"\n", 1)[1])
        else:
            late, whole = np.load(grid.out / name), np.load(fresh / name)
            gap = np.isnan(late[:, 0]).sum()
            assert name == "p.npy"
            assert np.isnan(late[:gap]).all()
            np.testing.assert_array_equal(late[gap:], whole[gap:])


def check_nothing_is_lost(before, after):
    """Final fields may be replaced by later ones, and so may the row of a last step."""
    for name, data in before.items():
        if name.startswith("monitor.csv"):
            assert any(other.startswith(data[: data.rfind(b"\n", 0, -1)]) for other in after.values()), name
        elif name.startswith("p.npy"):
            assert any(other[128:].startswith(data[128:]) for other in after.values()), name
        elif re.search(r"\d{8}|\.old", name) and not name.startswith("."):
            assert data in after.values(), name


@pytest.fixture
def killer(grid):
    library = grid.folder / "killer.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=KILLER.encode(), check=True)
    return library


@pytest.mark.parametrize(
    "seed",
    [pytest.param(n, marks=[] if n == 1 else pytest.mark.long) for n in range(int(os.environ.get("GRID_TEST_SEEDS", "3")))],
)
def test_any_series_of_edits_and_kills(grid, killer, seed):
    chance = random.Random(seed)
    root = grid.found()
    wish = {key: chance.choice(values) for key, values in CHOICES.items()} | {"steps": chance.randrange(1, 15)}
    tried = []
    for _ in range(14):
        last = wish
        wish = wish | {key: chance.choice(values) for key, values in CHOICES.items() if chance.random() < 0.15}
        wish["steps"] += chance.choice([0, 0, 1, 4, 9])
        restart, kill_at = chance.random() < 0.15, chance.choice([0, 0, chance.randint(1, 8), chance.randint(1, 50)])
        if chance.random() < 0.1:
            shutil.rmtree(grid.out, ignore_errors=True)
        before, env = contents(grid.out), {"LD_PRELOAD": str(killer), "KILL_AT": str(kill_at)}
        options = {"grid": root.address, "wait": True, "output": grid.out, "restart": restart or None}
        client = grid.run("gridctl", "submit", write(grid, wish), env=env, **options)
        code, after = client.popen.wait(PATIENCE_S), contents(grid.out)
        print(wish, "restart" * restart, kill_at, code, client.log)
        assert code in (0, 2, KILLED)
        if not restart:
            check_nothing_is_lost(before, after)
        if code == 2:
            assert after == before
            assert re.search("another job|would now end", client.log)
            wish = last
            continue
        tried = [wish] if restart and code == 0 else [*tried, wish]
        assert code == KILLED or "summary.json" in after
        if code == 0 or ("summary.json" in after and visible(after) != visible(before)):
            changed = [name for name, now in definitions(wish).items() if any(definitions(t)[name] != now for t in tried)]
            check_against_fresh_run(grid, wish, changed)
