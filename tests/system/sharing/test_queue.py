"""Several jobs on one grid: backfill, elastic jobs, fair share, reservations and zones."""

import json
import re

from models import GENTLE, Parity


def ask(grid, *arguments, **options):
    return json.loads(grid.ctl(*arguments, json=True, **options).exits().printed)


def needing(cores, time, *more):
    return [f"needs.cores={cores}", f"needs.time={time}", *more]


def until_states(grid, wanted):
    def holds(status):
        return all(status.jobs[number - 1]["state"] == state for number, state in wanted.items())

    return grid.until(holds, f"the jobs are {wanted}")


def assemble(grid, *others, **options):
    grid.found(**GENTLE | options)
    grid.join(*others, **GENTLE)
    grid.until(lambda s: len(s.nodes) > len(others) and all(n["weight"] for n in s.nodes.values()), "all have reported")


def test_a_short_job_is_backfilled_and_a_long_one_is_not(grid):
    assemble(grid, "a")
    first, wide, long, short = (Parity(grid, f"job{seed}", seed) for seed in range(4))
    grid.submit(first.path, set=needing(1, "1h"))
    grid.submit(wide.path, set=needing(2, "1h", "steps=9"))
    grid.submit(long.path, set=needing(1, "2h"))
    grid.submit(short.path, set=needing(1, "10m", "steps=40"), wait=True, output=grid.out)
    short.check(40)

    jobs = until_states(grid, {1: "running", 2: "queued", 3: "queued", 4: "done"}).jobs
    assert f"job {jobs[0]['id']}" in jobs[1]["reason"]
    assert 3000 < jobs[1]["starts_in_s"] <= 3600
    assert abs(jobs[2]["starts_in_s"] - jobs[1]["starts_in_s"] - 3600) < 1
    assert re.search(f"the cores of job {jobs[0]['id']}; planned to start in", grid.ctl("jobs").exits().printed)
    grid.ctl("cancel", grid.job_id()).exits()
    until_states(grid, {2: "done", 3: "running"})


def test_an_elastic_job_shrinks_and_grows_back_with_the_same_bits(grid, parity):
    assemble(grid, "a")
    grid.submit(parity.path)
    grid.until_working(["root", "a"])
    claim = grid.submit(Parity(grid, "claim", 1).path, set=["needs.cores=1"])
    status = until_states(grid, {1: "running", 2: "running"})
    assert [node["cells"] for node in status.nodes.values()] == [Parity.CELLS] * 2

    grid.ctl("cancel", claim).exits()
    grid.ctl("forget", claim).exits()
    grid.until_working(["root", "a"])
    summary = parity.finish()
    assert (summary["rollbacks"], summary["steps_redone"]) == (0, 0)


def test_two_owners_converge_on_their_shares(grid):
    assemble(grid)
    grid.ctl("queue", shares="ada=2", window="1h", turn="1s").exits()
    for seed, owner in enumerate(["bob", "ada"]):
        grid.submit(Parity(grid, owner, seed).path, owner=owner)

    def has_converged(_):
        owners = {owner["name"]: owner for owner in ask(grid, "queue")["owners"]}
        assert abs(owners["ada"]["target"] - 2 / 3) < 1e-9
        return owners["bob"]["core_seconds"] > 3 and abs(owners["ada"]["share"] - 2 / 3) < 0.05

    jobs = grid.until(has_converged, "ada has had two thirds of the grid").jobs
    assert all(job["step"] and not job["rollbacks"] for job in jobs)


def test_a_job_past_its_time_is_paused_and_can_go_on(grid, parity):
    assemble(grid)
    grid.submit(parity.path, set=needing(1, "0.5s"))
    job = grid.until_state("paused").job
    assert job["checkpoint_step"] == job["step"] > 0
    assert "has had its time" in job["reason"]
    grid.ctl("resume", grid.job_id()).exits()
    grid.until(lambda status: status.job["state"] == "paused" and status.job["step"] > job["step"], "it ran again")


def test_a_new_root_keeps_running_jobs_on_their_nodes(grid):
    grid.found(devices="none")
    grid.grow("a", "b", **GENTLE)
    grid.until(lambda status: all(status.nodes[name]["weight"] for name in "ab"), "all have reported")
    for seed, priority in enumerate([0, 0, 100]):
        grid.submit(Parity(grid, f"job{seed}", seed).path, set=needing(1, "1h"), priority=priority)
    until_states(grid, {1: "running", 2: "running", 3: "queued"})
    grid.kill("root")
    grid.until_members(["a", "b"])
    assert until_states(grid, {1: "running", 2: "running", 3: "queued"}).jobs[2]["starts_in_s"] > 3000


def test_the_queue_and_usage_outlive_the_root_and_a_power_cut(grid):
    def usage():
        return {owner["name"]: owner["core_seconds"] for owner in ask(grid, "queue")["owners"]}

    grid.found(devices="none")
    grid.grow("a", **GENTLE)
    grid.until(lambda status: status.nodes["a"]["weight"], "a has reported")
    grid.submit(Parity(grid, "past", 0).path, owner="ada", set=needing(1, "0.5s"))
    grid.until_state("paused")
    for seed, priority in [(1, 100), (2, -50), (3, 50)]:
        grid.submit(Parity(grid, f"job{seed}", seed).path, owner="bob", set=needing(1, "1h"), priority=priority)
    until_states(grid, {2: "running"})

    grid.kill("root")
    grid.until_members(["a"])
    assert usage()["ada"] >= 0.49
    grid.kill("a")
    grid.found(name="a", **GENTLE)
    jobs = until_states(grid, {1: "paused", 2: "running", 3: "queued", 4: "queued"}).jobs
    assert jobs[3]["starts_in_s"] < jobs[2]["starts_in_s"]
    assert usage()["ada"] >= 0.49


def test_an_owner_is_charged_for_the_threads_that_a_job_holds(grid, parity):
    assemble(grid, threads=2)
    grid.submit(parity.path, set=needing(2, "1s"))
    grid.until_state("paused")
    assert ask(grid, "queue")["owners"][0]["core_seconds"] >= 1.99


def test_a_job_that_counts_on_more_nodes_may_ask_for_their_cores(grid, parity):
    assemble(grid)
    grid.ctl("submit", parity.path, set=needing(2, "1h")).exits(2, "--min-nodes")
    grid.ctl("submit", parity.path, set=needing(2, "1h"), min_nodes=2).says("1 of the 2 nodes")
    grid.join("a", **GENTLE)
    grid.until_working(["root", "a"])


def test_reservations_and_rules_outlive_the_root_and_a_power_cut(grid):
    assemble(grid, "a")
    made = ask(grid, "reserve", "--from", "+1h", "--for", "1h", cores=2, owner="ada")
    refused = grid.ctl("reserve", "--from", "+90m", "--for", "10m", cores=1).exits(1, "the earliest time that fits")
    assert made["until"] in refused.log
    grid.ctl("reserve", "--from", "+1d", "--for", "1h", cores=3).exits(1, "no time fits")
    assert ask(grid, "reserve", "--from", made["until"], "--for", "10m", cores=1)["id"] == 2
    grid.ctl("queue", policy="conservative").exits()
    grid.ctl("reserve", cancel=2).exits()

    grid.kill("root")
    grid.until_members(["a"])
    assert ask(grid, "reserve") == [made]
    grid.kill("a")
    grid.found(name="a")
    assert ask(grid, "reserve") == [made]
    assert ask(grid, "queue")["policy"] == "conservative"


def test_reserved_cores_serve_only_their_owner(grid, parity):
    assemble(grid)
    grid.ctl("reserve", "--from", "+0s", "--for", "1h", cores=1, owner="ada").exits()
    grid.submit(parity.path, owner="bob")
    grid.until(lambda status: "reservation 1 to end" in (status.job["reason"] or ""), "bob waits")
    grid.submit(Parity(grid, "own", 1).path, owner="ada", set=needing(1, "2h", "steps=5"))
    assert until_states(grid, {1: "queued", 2: "done"}).jobs[0]["step"] == 0
    grid.ctl("reserve", cancel=1).exits()
    until_states(grid, {1: "running"})


def test_deadline_and_budget_choose_among_zones(grid, parity):
    grid.found(zone="dear", price=10, **GENTLE)
    grid.join("a", zone="cheap", price=1, **GENTLE)
    grid.until(lambda status: status.nodes.get("a", {}).get("weight"), "a has reported")
    for needs, complaint in [
        (needing(3, "1h"), "3 cores, and the whole grid lends 2"),
        (needing(1, "1h", "needs.deadline=+30m"), "deadline cannot be met"),
        (needing(1, "1h", "needs.deadline=soon"), "not a time"),
        (needing(1, "1h", "needs.budget=0.5"), "budget of 0.5"),
    ]:
        grid.ctl("submit", parity.path, set=needs).exits(2, complaint)

    job = ask(grid, "submit", parity.path, set=needing(1, "1h"), via="a")
    assert (job["zone"], job["price"]) == ("cheap", 1)
    grid.until_working(["a"])
    job = ask(grid, "submit", Parity(grid, "thrifty", 1).path, set=needing(1, "2h", "needs.budget=5"))
    assert (job["zone"], job["price"]) == ("cheap", 2)
    job = ask(grid, "submit", Parity(grid, "hasty", 2).path, set=needing(1, "1h", "needs.deadline=+90m"), via="a")
    assert (job["zone"], job["price"]) == ("dear", 10)
    until_states(grid, {1: "running", 2: "queued", 3: "running"})


def test_an_accepted_deadline_outranks_later_jobs_and_reservations(grid, parity):
    assemble(grid)
    grid.submit(parity.path, set=needing(1, "1h"))
    grid.submit(Parity(grid, "due", 1).path, set=needing(1, "1h", "needs.deadline=+150m"))
    grid.ctl("reserve", "--from", "+90m", "--for", "2h", cores=1, owner="ada").exits(1, r"job \d+ would miss")
    grid.submit(Parity(grid, "pushy", 2).path, set=needing(1, "1h"), priority=100)
    grid.until(lambda status: (status.jobs[2]["starts_in_s"] or 0) > 3600, "the later job is planned last")
