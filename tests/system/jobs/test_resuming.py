"""The same command again always carries on."""

import shutil
import signal

import numpy as np
import pytest
from harness import wait_until
from models import GENTLE, assert_same_bits, read_monitor, write_job


@pytest.mark.sanitize
def test_ctrl_c_pauses_and_the_same_command_resumes(grid, parity):
    parity.launch()
    root = grid["root"].send(signal.SIGINT).exits(130)
    step = int(root.says(r"paused at step (\d+); the same command")[1])
    assert not (grid.out / "u.npy").exists()
    grid.start("root", parity.path, set=f"steps={step + 10}").exits(0, f"resumes at step {step}\n")
    parity.check(step + 10)
    assert (grid.summary()["resumed_from"], grid.summary()["steps_redone"]) == (step, 0)


def test_two_signals_at_once_are_one_request_to_stop(grid, parity):
    parity.launch()
    root = grid["root"].send(signal.SIGSTOP).send(signal.SIGHUP).send(signal.SIGTERM).send(signal.SIGCONT)
    assert "leaving at once" not in root.exits(0, "handing over").log
    grid.rerun(root).says(r"resumes at step [1-9]")


def test_a_power_cut_loses_no_committed_checkpoint(grid, parity):
    parity.launch("n1", "n2")
    saved = grid.until_checkpoint(after=grid.until_checkpoint())
    grid.kill(*grid.nodes)
    grid.found(parity.path, **GENTLE)
    grid.join("n1", "n2", **GENTLE)
    assert grid.until_working(grid.nodes).job["checkpoint_step"] >= saved
    assert "is running at step 0" not in grid["root"].log
    parity.finish()


def test_a_crashed_root_finds_its_old_grid(grid, parity):
    parity.launch("n1", "n2")
    grid.until_checkpoint()
    grid.kill("root")
    heir = grid.until_working(["n1", "n2"]).root
    grid.start("root", parity.path, **GENTLE).says(r"job \d+ is still running")
    status = grid.until_working(grid.nodes, via="n1")
    assert (status.root, len(status.jobs)) == (heir, 1)
    parity.finish()


def test_more_steps_carry_on_and_restart_begins_again(grid, parity):
    grid.start("root", parity.path, set="steps=40").exits(0)
    shutil.rmtree(grid.out)
    grid.start("root", parity.path, set="steps=40").exits(0, "collecting")
    parity.check(40)
    parity.path.write_text("# a comment changes nothing\n" + parity.path.read_text())
    grid.start("root", parity.path, set="steps=100").exits(0, "resumes at step 40")
    parity.check(100)
    assert grid.summary()["resumed_from"] == 40
    grid.start("root", parity.path, set="steps=120", restart=True).exits(0, "starts at step 0")
    parity.check(120)
    assert grid.summary()["resumed_from"] == 0


def test_other_input_makes_a_new_job_that_needs_another_folder(grid, parity):
    grid.start("root", parity.path, set="steps=20").exits(0)
    before = (grid.out / "u.npy").read_bytes()
    parity.start[5, 5] += 1
    np.save(grid.folder / "parity.npy", parity.start)
    grid.start("root", parity.path, set="steps=20").exits(2, "another job", "--restart")
    assert (grid.out / "u.npy").read_bytes() == before
    grid.start("root", parity.path, set="steps=20", output=grid.folder / "new").exits(0, "new job: it differs")
    parity.check(20, grid.folder / "new")


def test_results_outlive_the_first_root(grid, parity):
    grid.found(**GENTLE)
    grid.grow("n1", "n2", **GENTLE)
    number = grid.submit(parity.path, via="n2", set="steps=200", owner="ada")
    grid.until_state("done")
    grid.kill("root")
    grid.until_members(["n1", "n2"])
    assert "parity" in grid.ctl("jobs", via="n2").exits().printed
    grid.ctl("fetch", number, via="n2", output=grid.out).exits()
    parity.check(200)
    assert grid.until_state("done").job["owner"] == "ada"


def test_interrupting_a_waiting_client_only_detaches(grid, parity):
    grid.found(**GENTLE)
    client = grid.ctl("submit", parity.path, wait=True, output=grid.out)
    wait_until(lambda: client.printed == f"{grid.job_id()}\n", "the id is printed")
    grid.until_progress()
    client.send(signal.SIGINT).exits(130, f"gridctl fetch {grid.job_id()}")
    parity.finish()


def test_an_edited_job_pauses_the_version_that_a_crash_left_behind(grid, parity):
    parity.launch()
    grid.kill("root")
    shutil.rmtree(grid.out)
    grid.start("root", parity.path, set=["seed=1", "steps=30"]).exits(0, r"job \d+, its earlier version, is paused")
    parity.check(30)


def write_counter(folder, **keys):
    """A job whose monitor gives the step at which it was taken."""
    return write_job(
        folder,
        shape=[8, 8],
        steps=6,
        type="f64",
        fields={"u": {}},
        monitor={"every": 4, "values": {"top": "max"}},
        source="STAGE(update) { NEXT(u) += 1; } STAGE(monitor) { REDUCE(top, u(0,0)); }",
        **keys,
    )


def test_no_sample_is_lost_or_left_over_when_outputs_change(grid):
    job = write_counter(grid.folder)
    probe = "output.probes.p={field: u, points: [[1, 1]], every: 1000}"
    grid.start("root", job).exits(0)
    shutil.rmtree(grid.out)
    grid.start("root", job, set=["steps=10", "output.every=5"]).exits(0, "at step 6; new outputs begin after")
    assert list(read_monitor(grid.out)["top"]) == [0, 4, 8, 10]
    grid.start("root", job, set=["steps=13", probe]).exits(0)
    assert list(read_monitor(grid.out)["top"]) == [0, 4, 8, 12, 13]

    grid.found(job, set=["steps=2000000000", probe], **GENTLE)
    grid.until_progress()
    step = int(grid["root"].send(signal.SIGINT).exits(130).says(r"paused at step (\d+)")[1])
    assert list(read_monitor(grid.out)["top"]) == list(range(0, step + 1, 4))


def test_changing_outputs_first_writes_those_that_were_never_fetched(grid):
    job = write_counter(grid.folder, output={"every": 3})
    changes = ["steps=13", "output.probes.p={field: u, points: [[1, 1]], every: 1000}"]
    grid.found(**GENTLE)
    grid.submit(job)
    grid.until_state("done")
    grid.ctl("submit", job, set=changes).exits(2, "never fetched", f"gridctl fetch {grid.job_id()} --now")
    grid.ctl("submit", job, set=changes, wait=True, output=grid.out).exits(0, "resumes at step 6")
    assert list(read_monitor(grid.out)["top"]) == [0, 4, 8, 12, 13]
    assert [np.load(path)[0, 0] for path in sorted(grid.out.glob("u.*.npy"))] == [3, 6, 9, 12]

    endless = ["steps=2000000000", "output.every=1000000000"]
    grid.submit(job, set=[*endless, changes[1]])
    step = grid.until_progress().job["step"]
    client = grid.ctl("submit", job, set=endless, wait=True, output=grid.out)
    resumed = int(client.says(r"resumes at step (\d+)")[1])
    client.send(signal.SIGINT).exits(130)
    rows = list(read_monitor(grid.out)["top"])
    assert rows == list(range(0, 4 * len(rows), 4))
    assert step <= resumed < 4 * len(rows)


@pytest.mark.parametrize("nodes", [1, 2])
def test_a_monitor_that_reads_its_last_sample_is_not_sampled_again_by_a_resume(grid, nodes):
    source = """STAGE(update) { NEXT(u) = (u(0,0) + (int)MONITOR(total)) % 251; }
                STAGE(monitor) { REDUCE(total, u(0,0) + (CELL == 0 ? (int)MONITOR(total) % 1000 : 0)); }"""
    u = np.random.default_rng(1).integers(0, 251, (64, 96), np.int32)
    keys = {"type": "i32", "fields": {"u": {"from": "u0.npy"}}, "monitor": {"every": 5, "values": {"total": "sum"}}}
    job = write_job(grid.folder, arrays={"u0.npy": u}, steps=1, source=source, **keys)
    grid.found()
    grid.grow(*["n1"][: nodes - 1])
    for steps in 10, 13, 20, 30:  # on a sample, and between two
        grid.submit(job, set=f"steps={steps}", min_nodes=nodes, wait=True, output=grid.out)
    assert grid.summary()["resumed_from"] == 20
    rows, total = [], 0
    for step in range(31):
        if step % 5 == 0:
            total = int(u.sum()) + total % 1000
            rows.append((step, total))
        u = (u + total) % 251 if step < 30 else u
    assert read_monitor(grid.out).tolist() == rows
    assert_same_bits(grid.out / "u.npy", u)
