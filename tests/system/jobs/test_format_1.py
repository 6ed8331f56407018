"""The state folder, output folders and key that the first release wrote still work. format-1/README.md lists them."""

import functools
import json
import math
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
import yaml
from harness import BIN
from models import assert_same_bits, read_monitor

FORMAT_1 = Path(__file__).parents[1] / "format-1"
PAUSED, UNFETCHED, FETCHED, STUDY = 1, 2, 3, 4
PAUSED_AT = 20992


@pytest.fixture(autouse=True)
def old_folders(grid):
    shutil.copytree(FORMAT_1, grid.folder, dirs_exist_ok=True)
    grid.key.chmod(0o600)  # git keeps no such mode
    grid.env["TRACE"] = str(grid.folder / "trace")


def start_lab(grid):
    grid.start("lab1", state=grid.folder / "state", zone="lab", allow_commands=True)
    return grid.until(lambda status: status.jobs, "the stored jobs are listed")


def listed(status):
    return [(job["id"], job["name"], job["owner"], job["state"], job["step"]) for job in status.jobs]


def read_job(name):
    return yaml.safe_load((FORMAT_1 / "jobs" / f"{name}.yaml").read_text())


@functools.cache
def states(name, steps):
    """What jobs/model.cl gives, as {step: (u, n)}, at each step at which the job has an output."""
    job = read_job(name)
    u = np.load(FORMAT_1 / "jobs/u0.npy")
    n = np.full(u.shape, job["fields"]["n"]["value"], np.int32)
    cells, rows = np.arange(u.size).reshape(u.shape), np.indices(u.shape, np.int32)[0]
    above, below, left, right = (np.roll(cells, by, axis) for axis in (0, 1) for by in (1, -1))
    gap = math.gcd(job["monitor"]["every"], *(probe["every"] for probe in job["output"]["probes"].values()))
    kept = {}
    for step in range(steps):
        if step % gap == 0:
            kept[step] = u, n
        u = np.float32(0.5) * (u.take(below) + u.take(left)) + (n - 505).astype(np.float32) / np.float32(64)
        n = (5 * n + n.take(above) + 3 * n.take(right) + step + rows) % 1009 + 1
    return kept | {steps: (u, n)}


def check_results(folder, name, steps):
    """Checks that the folder holds all the results of a run of so many steps, and no other. Gives its summary."""
    job, at = read_job(name), states(name, steps)
    output = job["output"]

    def due(every):
        return range(0, steps + 1, every)

    arrays = {
        "u.npy": at[steps][0],
        "n.npy": at[steps][1],
        "warmth.npy": np.array([at[step][0][[0, 5], [0, 7]] for step in due(output["probes"]["warmth"]["every"])]),
        "count.npy": np.array([at[step][1][[3], [4]] for step in due(output["probes"]["count"]["every"])]),
    }
    for step in due(output["every"])[1:]:
        u, n = at[step]
        arrays |= {f"u.{step:08}.npy": u, f"n.{step:08}.npy": n, f"row.{step:08}.npy": u[2, ::2]}
    others = {"monitor.csv", "summary.json", "u.png", "n.png", f"{name}.xdmf"}
    assert {path.name for path in folder.glob("[!.]*")} == set(arrays) | others
    for file, expected in arrays.items():
        assert_same_bits(folder / file, expected)
    sampled = sorted({*due(job["monitor"]["every"]), steps})
    rows = [(step, math.fsum(at[step][0].flat), at[step][1].max()) for step in sampled]
    assert read_monitor(folder).tolist() == rows
    summary = json.loads((folder / "summary.json").read_text())
    assert (summary["name"], summary["steps"]) == (name, steps)
    return summary


def check_carried_on(grid):
    summary = check_results(grid.folder / "paused.out", "paused", read_job("paused")["steps"])
    assert (summary["id"], summary["resumed_from"], summary["steps_redone"]) == (PAUSED, PAUSED_AT, 0)


def logged_in_as(grid, login):
    """Gives the command that runs another under this login name."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    if subprocess.run([*unshare, "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs the right to make user and mount namespaces")
    (grid.folder / "passwd").write_text(f"{login}:x:0:0::{grid.folder}:/bin/sh\n")
    return [*unshare, "sh", "-c", 'mount --bind passwd /etc/passwd && exec "$@"', "sh"]


@pytest.mark.sanitize
def test_the_jobs_and_the_reservation_are_listed_and_unfetched_results_are_there(grid):
    assert listed(start_lab(grid)) == [
        (PAUSED, "paused", "ada", "paused", PAUSED_AT),
        (UNFETCHED, "unfetched", "grace", "done", 40),
        (FETCHED, "fetched", "ada", "done", 45),
        (STUDY, "study", "grace", "paused", 2),
    ]
    (reservation,) = json.loads(grid.ctl("reserve", json=True).exits().printed)
    begin, end = (datetime.strptime(reservation[key], "%Y-%m-%dT%H:%M:%S%z") for key in ("from", "until"))
    assert (reservation["id"], reservation["owner"], reservation["cores"]) == (1, "grace", 1)
    assert (begin, end - begin) == (datetime(2100, 1, 1, 8, tzinfo=UTC), timedelta(hours=4))

    grid.ctl("fetch", UNFETCHED).exits()
    assert check_results(grid.folder / "unfetched.out", "unfetched", 40)["id"] == UNFETCHED
    assert "is running" not in grid["lab1"].log


def test_the_history_has_the_stored_jobs_under_their_dates(grid):
    start_lab(grid)
    jobs = json.loads(grid.ctl("history", since="2020-01-01", json=True).exits().printed)["jobs"]
    assert [job["id"] for job in jobs] == [PAUSED, UNFETCHED, FETCHED, STUDY]
    assert all(job["submitted"] > "2020" for job in jobs)


def test_the_node_that_ran_alone_has_its_own_job_1(grid):
    grid.start("desk1", state=grid.folder / "state-alone")
    assert listed(grid.until(lambda status: status.jobs, "the job is listed")) == [(1, "alone", "ada", "done", 30)]


def test_a_command_on_an_id_that_two_stored_jobs_share_lists_both_and_acts_on_neither(grid):
    start_lab(grid)
    grid.join("desk1", state=grid.folder / "state-alone")
    before = listed(grid.until(lambda status: len(status.jobs) == 5, "both tables are merged"))
    for verb in "fetch", "resume", "cancel", "forget":
        refusal = grid.ctl(verb, 1).exits(2, r"1:\w{4} +paused, of ada", r"1:\w{4} +alone, of ada")
    assert listed(grid.until(bool, "the root answers")) == before
    grid.ctl("fetch", refusal.says(r"(1:\w{4}) +alone")[1]).exits()
    assert read_monitor(grid.folder / "alone.out")["step"].tolist() == [0, 10, 20, 30]


@pytest.mark.sanitize
def test_the_paused_job_is_resumed_and_fetched(grid):
    start_lab(grid)
    grid.ctl("resume", PAUSED).exits()
    grid.ctl("fetch", PAUSED).exits()
    check_carried_on(grid)


def test_the_paused_job_carries_on_when_its_owner_submits_it(grid):
    start_lab(grid)
    grid.ctl("submit", "jobs/paused.yaml", owner="ada", wait=True).exits()
    check_carried_on(grid)


def test_the_paused_job_carries_on_by_the_same_command(grid):
    prefix = logged_in_as(grid, "ada")
    grid.start("lab1", "jobs/paused.yaml", prefix=prefix, state=grid.folder / "state", output=None).exits(0)
    check_carried_on(grid)


def test_the_complete_folder_is_accepted_as_it_is_and_then_extended(grid):
    folder = grid.folder / "fetched.out"
    start_lab(grid)
    grid.ctl("submit", "jobs/fetched.yaml", owner="ada", wait=True).exits()
    assert check_results(folder, "fetched", 45)["id"] == FETCHED
    assert "is running" not in grid["lab1"].log

    grid.ctl("submit", "jobs/fetched.yaml", owner="ada", wait=True, set="steps=70").exits()
    assert check_results(folder, "fetched", 70)["resumed_from"] == 45


@pytest.mark.parametrize("by_id", [True, False], ids=["resume", "submit"])
def test_the_flow_reuses_its_finished_tasks(grid, by_id):
    start_lab(grid)
    if by_id:
        grid.ctl("resume", STUDY).exits()
        grid.ctl("fetch", STUDY).exits()
    else:
        command = [BIN / "gridctl", "submit", "/dev/stdin", "--grid", grid["lab1"].address, "--owner", "grace"]
        with (grid.folder / "jobs/study.yaml").open() as flow:
            grid.spawn([*command, "--wait"], "gridctl", stdin=flow).exits()
    folder = grid.folder / "study.out"
    assert (grid.folder / "trace").read_text() == "last\n"
    assert (folder / "last.txt").read_text().split() == [*map(str, range(1, 201)), "200"]
    tasks = json.loads((folder / "summary.json").read_text())["tasks"]
    assert [(task["name"], task["state"]) for task in tasks] == [("large", "done"), ("small", "done"), ("last", "done")]
