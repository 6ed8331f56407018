"""A command changes only its user's own job, and a folder says truly what it holds."""

import json
import re
import signal

import numpy as np
import pytest
from harness import wait_until
from models import ENDLESS, GENTLE, assert_same_bits, read_monitor, write_job

COUNTS = "STAGE(update) { NEXT(u) += 1; } STAGE(monitor) { REDUCE(top, u(0,0)); }"
TURNS_NAN = "STAGE(update) { NEXT(u) = STEP == when ? NAN : u(0,0) + 1; } STAGE(monitor) { REDUCE(top, u(0,0)); }"
PROBE = {"p": {"field": "u", "points": [[1, 1]]}}


def counting(grid, **keys):
    monitor = {"every": 10, "values": {"top": "max"}}
    usual = {"shape": [8, 8], "steps": 40, "type": "i32", "fields": {"u": {}}, "monitor": monitor, "source": COUNTS}
    return write_job(grid.folder, **usual | keys)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def listed(grid):
    return {job["id"]: job for job in grid.until(bool, "the root answers").jobs}


@pytest.mark.sanitize
def test_a_job_that_a_client_waits_for_is_not_changed_by_another(grid):
    grid.found(**GENTLE)
    job = counting(grid, steps=ENDLESS)
    first = grid.ctl("submit", job, wait=True, output=grid.out)
    grid.until_progress()
    number = grid.job_id()
    grid.ctl("pause", number).exits()
    steps = grid.until_state("paused").job["step"] + 7
    second = grid.ctl("submit", job, set=f"steps={steps}", wait=True, output=grid.folder / "second")
    second.exits(0, f"another client waits for job {number}")
    assert read_monitor(grid.folder / "second")["top"].tolist() == sorted({*range(0, steps, 10), steps})
    grid.ctl("submit", job, set="steps=5", restart=True, wait=True, output=grid.folder / "third").exits(0)
    assert (listed(grid)[number]["state"], listed(grid)[number]["steps"]) == ("paused", ENDLESS)
    assert first.is_running


def test_restart_discards_only_its_owners_job_even_if_its_client_was_killed(grid):
    grid.found(**GENTLE)
    job = counting(grid, steps=ENDLESS)
    theirs = grid.submit(job, owner="grace", set="steps=40")
    grid.until_state("done")
    killed = grid.ctl("submit", job, owner="ada", wait=True, output=grid.out)
    wait_until(lambda: killed.printed, "the id is printed")
    killed.kill()
    ours = grid.submit(job, owner="ada", set="steps=5", restart=True, wait=True, output=grid.out)
    grid.until(lambda status: [job["id"] for job in status.jobs] == [theirs, ours], "the old job is discarded")
    grid.ctl("fetch", theirs, output=grid.folder / "theirs").exits()
    assert np.all(np.load(grid.folder / "theirs/u.npy") == 40)


@pytest.mark.parametrize("change", [{"restart": True, "set": "source=STAGE(update) { NEXT(u) += ; } STAGE(monitor) { REDUCE(top, 1); }"},
                                    {"set": "steps=30"}, {"set": "monitor.until=top > 15"},
                                    {"set": ["monitor.until=top > 15", "monitor.every=4"]}])
def test_a_refusal_changes_nothing(grid, change):
    job = counting(grid, output={"every": 20, "probes": PROBE})
    grid.start("root", job).exits(0)
    before = contents(grid.out)
    grid.start("root", job, **change).exits(2)
    assert contents(grid.out) == before
    grid.start("root", job).exits(0)
    assert grid.summary()["steps_redone"] == 0


def test_restart_keeps_every_input(grid):
    grid.start("root", counting(grid, output={"probes": {"p": {"field": "u", "points": [[1, 1]], "every": 20}}})).exits(0)
    np.save(grid.out / "w.npy", np.zeros(3))
    before = contents(grid.out)
    source = COUNTS.replace("+= 1", "+= 1 + w(0)")
    job = counting(grid, fields={"u": {"from": "out/u.npy"}}, tables={"w": {"from": "out/w.npy"}}, source=source)
    grid.start("root", job, restart=True).exits(0)
    after = contents(grid.out)
    assert (after["u.npy.old"], after["w.npy"]) == (before["u.npy"], before["w.npy"])
    assert "p.npy" not in after
    assert np.all(np.load(grid.out / "u.npy") == 80)


def test_samples_from_before_a_probe_was_added_are_nan_in_an_integer_field_too(grid):
    grid.start("root", counting(grid)).exits(0)
    grid.start("root", counting(grid, steps=43, output={"probes": PROBE})).exits(0, "new outputs begin after")
    np.testing.assert_array_equal(np.load(grid.out / "p.npy")[:, 0], [*[np.nan] * 41, 41, 42, 43])


def test_outputs_that_the_folder_lacks_and_the_grid_has_dropped_are_computed_again(grid):
    job = counting(grid, output={"every": 10})
    root = grid.found()
    grid.submit(job, wait=True, output=grid.out)
    grid.dismiss()
    for chunk in root.state.glob("store/chunk-*"):
        chunk.unlink()
    (grid.out / "u.00000020.npy").unlink()
    grid.start("root", job).exits(0)
    assert np.all(np.load(grid.out / "u.00000020.npy") == 20)


@pytest.mark.parametrize("when", [0, 1, 37])
def test_a_failed_job_leaves_all_that_was_due_and_allow_nan_is_not_remembered(grid, when):
    job = counting(grid, type="f32", params={"when": when}, source=TURNS_NAN, output={"every": 20, "probes": PROBE})
    grid.start("root", job, set="allow_nan=true", output=grid.folder / "allowed").exits(0)
    grid.start("root", job).exits(1, "NaN")
    assert read_monitor(grid.out)["top"].tolist() == list(range(0, when + 1, 10))
    assert np.load(grid.out / "p.npy")[:, 0].tolist() == list(range(when + 1))
    for step in {when, *range(20, when, 20)}:
        assert_same_bits(grid.out / f"u.{step:08}.npy", np.full((8, 8), step, np.float32))
    assert not {"u.npy", "summary.json"} & contents(grid.out).keys()


def test_a_job_that_an_earlier_gridnode_left_is_paused_and_named(grid):
    root = grid.found(counting(grid, steps=ENDLESS, name="long"), output=grid.folder / "long", **GENTLE)
    grid.until_progress()
    root.send(signal.SIGTERM).popen.wait()
    grid.start("root", counting(grid, seed=1)).exits(0, r"\(long\), which an earlier gridnode left, is paused")


def test_the_outputs_of_a_task_that_fails_now_are_set_aside(grid):
    def flow(*tasks):
        return write_job(grid.folder, "flow", tasks=list(tasks))

    first = {"name": "first", "run": "echo 1 > a", "outputs": ["a"], "retries": 0}
    second = {"name": "second", "run": "cp a b", "inputs": ["a"], "outputs": ["b"]}
    dropped = {"name": "dropped", "run": "echo 3 > c", "outputs": ["c"]}
    grid.found(devices="none", allow_commands=True)
    grid.submit(flow(first, second, dropped), wait=True, output=grid.out)
    grid.ctl("submit", flow(first | {"run": "exit 3"}, second), wait=True, output=grid.out).exits(1)
    assert {path.name for path in grid.out.glob("[!.]*")} == {"a.old", "b.old", "c.old", "logs", "unfinished.json"}

    number = grid.submit(flow(first, second | {"run": "sleep 1000"}))
    grid.ctl("fetch", number, now=True, output=grid.out).exits()
    assert not (grid.out / "summary.json").exists()
    assert json.loads((grid.out / "unfinished.json").read_text())["tasks"][1]["state"] == "not run"


def test_an_output_added_to_a_finished_job_is_computed_from_the_start(grid):
    grid.found()
    grid.submit(counting(grid), wait=True, output=grid.out)
    for folder, every in (grid.out, 1), (grid.folder / "new", 2):
        job = counting(grid, output={"probes": {"p": PROBE["p"] | {"every": every}}})
        grid.submit(job, wait=True, output=folder)
        assert np.load(folder / "p.npy")[:, 0].tolist() == list(range(0, 41, every))
        assert not list(folder.glob("*.old"))


def test_a_probe_that_was_saved_in_another_type_is_not_continued(grid):
    grid.start("root", counting(grid, output={"probes": PROBE})).exits(0)
    np.save(grid.out / "p.npy", np.load(grid.out / "p.npy").astype("f4"))
    grid.start("root", counting(grid, steps=50, output={"probes": PROBE})).exits(0)
    assert np.load(grid.out / "p.npy")[:, 0].tolist() == list(range(51))
    assert np.load(grid.out / "p.npy.old").dtype == "f4"


def test_a_failure_names_the_later_results_that_the_folder_keeps(grid):
    job = counting(grid, type="f32", params={"when": 7}, source=TURNS_NAN)
    grid.start("root", job, set="allow_nan=true").exits(0)
    before = contents(grid.out)
    grid.start("root", job).exits(1, "also keeps an earlier command's results, which go on to step 40")
    assert contents(grid.out)["u.png"] == before["u.png"]


def test_ctrl_c_does_not_advise_to_restart_again(grid):
    root = grid.found(counting(grid, steps=ENDLESS), restart=True, **GENTLE)
    grid.until_progress()
    root.send(signal.SIGINT).exits(130, "the command without --restart carries on")


def test_the_last_node_stays_for_a_paused_job_that_has_no_data(grid):
    root = grid.found(devices="none")
    number = grid.submit(counting(grid))
    grid.ctl("pause", number).exits()
    drain = grid.ctl("drain", "root")
    drain.says(f"only copy of data of job {number}.*or forget the job")
    grid.ctl("forget", number).exits()
    drain.exits(0, "may be switched off")
    root.exits()


def test_a_task_gets_whole_outputs_after_an_edit_and_a_failed_one_names_its_evidence(grid):
    def run(**keys):
        job = counting(grid, type="f32", source=TURNS_NAN, params={"when": 100}, **keys)
        flow = write_job(grid.folder, "flow", tasks=[{"name": "solve", "job": job.name, "outputs": ["r/p.npy"]}])
        return grid.ctl("submit", flow, wait=True, output=grid.out)

    grid.found()
    run(output={"probes": PROBE}).exits()
    run(steps=60, output={"probes": {"p": PROBE["p"] | {"every": 2}}}).exits()
    assert np.load(grid.out / "r/p.npy")[:, 0].tolist() == list(range(0, 61, 2))
    log = run(steps=200, output={"probes": PROBE}).exits(1).log
    grid.ctl("fetch", re.search(r"gridctl fetch (\d+) --now", log)[1], now=True, output=grid.folder / "why").exits()
    assert np.load(grid.folder / "why/p.npy")[:, 0].tolist() == list(range(101))
    assert np.all(np.load(grid.folder / "why/u.00000100.npy") == 100)
