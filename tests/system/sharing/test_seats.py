"""Several jobs on one node, what they need of it, and the queue's limits."""

import json

import pytest
from harness import BIN
from models import GENTLE, Parity, write_job


def found_server(grid, **options):
    grid.found(**GENTLE | {"threads": 2, "allow_commands": True} | options)
    grid.until(lambda status: status.nodes["root"]["weight"], "the root has reported")


def submit(grid, path, *sets, **options):
    return json.loads(grid.ctl("submit", path, json=True, set=list(sets), **options).exits().printed)["id"]


def until_seated(grid, wanted, node="root"):
    """Waits until just these jobs compute on the node, each with so many cores."""

    def holds(status):
        seats = {job["id"]: job["cores"] for job in status.nodes[node]["jobs"] if job["cells"]}
        return seats == wanted and all(job["state"] == "running" for job in status.jobs if job["id"] in wanted)

    return grid.until(holds, f"{node} has the jobs {wanted}")


def job_of(status, number):
    return next(job for job in status.jobs if job["id"] == number)


def finish(grid, parity, number, *sets):
    """Ends the job a little further on, and checks its bits."""
    grid.ctl("pause", number).exits()
    status = grid.until(lambda status: job_of(status, number)["state"] == "paused", "it has paused")
    steps, folder = job_of(status, number)["step"] + 23, grid.folder / f"out-{number}"
    grid.submit(parity.path, set=[*sets, f"steps={steps}"], wait=True, output=folder)
    parity.check(steps, folder)
    return json.loads((folder / "summary.json").read_text())


def test_an_elastic_job_gives_a_thread_up_and_takes_it_back_with_the_same_bits(grid, parity):
    found_server(grid)
    elastic, other = submit(grid, parity.path), Parity(grid, "other", 1)
    until_seated(grid, {elastic: 2})
    rigid = submit(grid, other.path, "needs.cores=1")
    until_seated(grid, {elastic: 1, rigid: 1})
    screen = grid.spawn([BIN / "gridtop", "--once", grid["root"].address], "gridtop").exits().printed
    assert f"job {elastic} x1;" in screen and f"job {rigid} x1;" in screen
    finish(grid, other, rigid, "needs.cores=1")
    until_seated(grid, {elastic: 2})
    summary = finish(grid, parity, elastic)
    assert (summary["rollbacks"], summary["steps_redone"]) == (0, 0)


@pytest.mark.parametrize("needs", [["needs.cores=1", "needs.time=3h"], pytest.param([], marks=pytest.mark.long)])
def test_a_command_starts_beside_a_simulation(grid, parity, needs):
    found_server(grid, zone="lab")
    number = submit(grid, parity.path, *needs)
    grid.until_progress()
    task = {"name": "hello", "run": "echo hi > said", "outputs": ["said"], "memory": "10M", "needs": {"zone": "lab"}}
    grid.submit(write_job(grid.folder, "flow", tasks=[task]), wait=True, output=grid.out)
    assert (grid.out / "said").read_text() == "hi\n"
    assert not job_of(until_seated(grid, {number: 1 if needs else 2}), number)["rollbacks"]


def test_other_jobs_get_the_core_that_running_commands_leave_free(grid, parity):
    found_server(grid, threads=4)
    sleepers = [{"name": f"sleep{number}", "run": f"sleep 360{number}"} for number in range(3)]
    grid.submit(write_job(grid.folder, "slow", tasks=sleepers))
    grid.until_state("running")
    greeters = [{"name": word, "run": f"echo {word} > {word}", "outputs": [word]} for word in ("hi", "ho", "ha")]
    grid.submit(write_job(grid.folder, "quick", tasks=greeters), wait=True, output=grid.out)
    assert (grid.out / "ho").read_text() == "ho\n"
    until_seated(grid, {submit(grid, parity.path): 1})


def test_two_reservations_of_one_core_both_run_and_outlive_the_root(grid):
    grid.found(devices="none")
    grid.grow("a", threads=2, **GENTLE)
    grid.until(lambda status: status.nodes["a"]["weight"], "a has reported")
    numbers = []
    for seed, owner in enumerate(["ada", "bob"]):
        grid.ctl("reserve", "--from", "+0s", "--for", "1h", cores=1, owner=owner).exits()
        numbers.append(submit(grid, Parity(grid, owner, seed).path, "needs.cores=1", owner=owner))
    until_seated(grid, dict.fromkeys(numbers, 1), "a")
    grid.kill("root")
    grid.until_members(["a"])
    until_seated(grid, dict.fromkeys(numbers, 1), "a")


def test_needs_that_no_node_meets_are_named(grid, parity):
    found_server(grid, zone="lab", memory="1G")
    for setting, complaint in [
        ("needs.gpus=1", "1 GPU, and the whole grid lends 0"),
        ("needs.memory=2G", "of memory, and the whole grid lends"),
        ("needs.memory=much", "not a size"),
        ("needs.zone=attic", "no node is in zone 'attic'"),
    ]:
        grid.ctl("submit", parity.path, set=setting).exits(2, complaint)
    task = {"name": "train", "run": "true", "gpus": 1, "zone": "attic"}
    grid.ctl("submit", write_job(grid.folder, "flow", tasks=[task], needs={"zone": "lab"})).exits(2, "in zone 'lab'")
    grid.submit(write_job(grid.folder, "flow", tasks=[task]))
    grid.until(lambda status: "1 GPU on one node in zone attic" in (status.job["reason"] or ""), "the task says why")


@pytest.mark.long
def test_a_simulation_in_a_flow_gets_the_needs_of_its_task(grid, parity):
    found_server(grid, zone="lab 2", memory="1G")
    task = {"name": "solve", "job": parity.path.name, "inputs": ["parity.npy"], "cores": 1, "memory": "600M"}
    grid.submit(write_job(grid.folder, "flow", tasks=[task], needs={"zone": "lab 2"}))
    status = grid.until(lambda status: any(job["cells"] for job in status.nodes["root"]["jobs"]), "it runs")
    (seat,) = status.nodes["root"]["jobs"]
    assert (seat["cores"], job_of(status, seat["id"])["zone"]) == (2, "lab 2")


@pytest.mark.long
def test_memory_and_zone_choose_the_threads(grid, parity):
    found_server(grid, zone="lab")
    grid.join("a", zone="hall", threads=2, memory="1G", **GENTLE)
    grid.until(lambda status: status.nodes.get("a", {}).get("weight"), "a has reported")
    number = submit(grid, parity.path, "needs.cores=1", "needs.zone=hall", "needs.memory=600M")
    assert job_of(until_seated(grid, {number: 2}, "a"), number)["zone"] == "hall"


def test_limits_hold_for_each_owner_and_each_reservation(grid, parity):
    found_server(grid)
    rules = json.loads(grid.ctl("queue", max_cores=1, max_reservation="2h", json=True).exits().printed)
    assert (rules["max_cores"], rules["max_reservation_s"]) == (1, 7200)
    grid.ctl("queue", max_cores=0).exits(2, "--max-cores")
    grid.ctl("reserve", "--from", "+1d", "--for", "3h", cores=1).exits(1, "limit for a reservation")
    grid.ctl("reserve", "--from", "+1d", "--for", "2h", cores=1).exits()
    grid.ctl("reserve", "--from", "+25h", "--for", "2h", cores=1).exits(1, "2 cores reserved at once")
    grid.ctl("submit", parity.path, set="needs.cores=2").exits(2, "limit is 1 for each owner")

    first = submit(grid, parity.path, "needs.cores=1", "needs.time=1h")
    second = submit(grid, Parity(grid, "second", 1).path, "needs.cores=1", "needs.time=1h")
    grid.until(lambda status: "limit of 1" in (job_of(status, second)["reason"] or ""), "the second waits")
    grid.ctl("queue", max_cores="none").exits()
    until_seated(grid, {first: 1, second: 1})


def test_an_owner_has_a_limit_of_their_own_and_the_grid_logs_who_set_it(grid, parity):
    found_server(grid, threads=4)
    grid.grow("a", devices="none")
    ada = grid.folder / "ada.key"
    grid.ctl("key", "add", "ada", role="user", out=ada).exits()
    grid.ctl("queue", max_cores="ada=9", key=ada).exits(3)
    for wrong in ("=2", "ada=0", "ada=", "default"):
        grid.ctl("queue", max_cores=wrong).exits(2, "--max-cores")
    grid.ctl("queue", max_cores=[1, "ada=2", "bob=none"]).exits()
    grid.ctl("submit", parity.path, set="needs.cores=3", key=ada).exits(2, "limit is 2 for ada")
    grid.ctl("reserve", "--from", "+1d", "--for", "1h", cores=3, key=ada).exits(1, "may have 2")
    grid.ctl("reserve", "--from", "+1d", "--for", "1h", cores=2, key=ada).exits()
    grid.ctl("reserve", "--from", "+2d", "--for", "1h", cores=4, owner="bob").exits()
    grid.ctl("reserve", cancel=1, key=ada).exits()
    sleepers = [{"name": f"sleep{number}", "run": f"sleep 360{number}"} for number in range(4)]
    submit(grid, write_job(grid.folder, "slow", tasks=sleepers), owner="ada")
    grid.until(lambda status: [job["cores"] for job in status.nodes["root"]["jobs"]] == [2], "ada has two cores")
    grid.ctl("queue", max_cores="bob=default").exits()

    grid.kill("root")
    grid.until_members(["a"])
    owners = json.loads(grid.ctl("queue", json=True).exits().printed)["owners"]
    assert {owner["name"]: owner["max_cores"] for owner in owners} == {"ada": 2, "bob": 1}
    events = json.loads(grid.ctl("log", json=True).exits().printed)["events"]
    assert [event["event"] for event in events] == ["key"] + ["queue"] * 3 + ["reserve"] * 3 + ["queue"]
    assert [event["by"] == "ada" for event in events[4:7]] == [True, False, True]
    assert all(event["by"] for event in events)
    assert "asked by ada: reservation 1 of ada is cancelled" in grid.ctl("log").exits().printed
    grid.ctl("log", key=ada).exits(3)


def test_a_task_that_no_node_can_run_is_named_before_its_turn(grid):
    found_server(grid)
    first = {"name": "first", "run": "sleep 3600", "outputs": ["x"]}
    wide = {"name": "wide", "run": "true", "inputs": ["x"], "cores": 3}
    grid.submit(write_job(grid.folder, "flow", tasks=[first, wide]))
    grid.until_state("running")
    assert "task 'wide' needs 3 cores on one node" in grid.ctl("jobs").exits().printed
