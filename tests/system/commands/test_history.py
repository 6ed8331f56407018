"""The history of jobs, their logs, usage, and the nodes that are down."""

import getpass
import json
from datetime import datetime, timedelta

import pytest
from harness import wait_until
from models import GENTLE, write_job
from study import COMMANDS, Study

ODD_OWNER = 'a "b" \\ é\x1b[2J'


def ask(grid, *arguments, **options):
    return json.loads(grid.ctl(*arguments, json=True, **options).exits().printed)


def down(grid):
    return json.loads(grid.run("gridtop", grid.living()[0].address, json=True).exits().printed)["down"]


@pytest.mark.sanitize
def test_a_forgotten_job_is_known_to_a_node_that_came_later_and_is_restarted(grid, parity):
    grid.found(**GENTLE)
    job = grid.submit(parity.path, owner=ODD_OWNER)
    grid.until_progress()
    for verb in ("pause", "resume"):
        grid.ctl(verb, job).exits()
    grid.until_progress()
    for verb in ("cancel", "forget"):
        grid.ctl(verb, job).exits()
    before = ask(grid, "log", job)
    grid.grow("heir", devices="none")
    wait_until(lambda: len(list((grid["heir"].state / "store").glob("note-history-*"))) == 2, "the heir has a copy")
    grid.kill("root", "heir")
    grid.start("heir", devices="none")
    grid.until_members(["heir"])

    assert ask(grid, "log", job) == before
    events = before.pop("events")
    assert ask(grid, "history", owner=ODD_OWNER, since="1h") == {"jobs": [before]}
    assert (before["state"], before["forgotten"], before["nodes"]) == ("cancelled", True, ["root"])
    assert before["submitted"] <= before["started"] < before["ended"]
    times = {key: datetime.fromisoformat(before[key]) for key in ("submitted", "ended")}
    assert 0 < before["core_seconds"] <= (times["ended"] - times["submitted"]).total_seconds() + 0.1
    asked = [(event["event"], event["by"]) for event in events if event["by"]]
    assert asked == [(verb, getpass.getuser()) for verb in ("submit", "pause", "resume", "cancel", "forget")]

    middle = times["submitted"] + (times["ended"] - times["submitted"]) / 2
    halves = [ask(grid, "usage", **{end: middle.isoformat()})["owners"][0] for end in ("since", "until")]
    assert {half["owner"] for half in halves} == {ODD_OWNER}
    assert sum(half["core_seconds"] for half in halves) == pytest.approx(before["core_seconds"], abs=0.005)
    later = (times["ended"] + timedelta(milliseconds=1)).isoformat()
    for choice in ({"owner": "nobody"}, {"since": later}, {"until": "2001-01-01"}):
        assert ask(grid, "history", **choice) == {"jobs": []}
    assert ask(grid, "history", until="today")["jobs"] == [before]
    for command in (["history"], ["usage"], ["log", job]):
        printed = grid.ctl(*command).exits().printed
        assert 'a "b"' in printed and "\x1b" not in printed


def test_a_failure_keeps_its_cause(grid):
    grid.found()
    source = "STAGE(update) { NEXT(u) = STEP == 5 ? NAN : 1; }"
    job = grid.submit(write_job(grid.folder, shape=[8], steps=9, fields={"u": {}}, source=source))
    grid.until_state("failed")
    grid.ctl("forget", job).exits()
    [entry] = ask(grid, "history")["jobs"]
    assert entry["state"] == "failed" and "NaN" in entry["reason"]
    assert "NaN" in grid.ctl("log", job).exits().printed
    assert ask(grid, "usage")["owners"][0]["failed"] == 1


def test_mistakes_are_named(grid):
    grid.found(devices="none")
    grid.ctl("log", 123).exits(2, "the history has no job 123")
    for time in ("soon", "2027", "2027-02-30"):
        grid.ctl("history", since=time).exits(2, "--since: .* is not a time")
    grid.ctl("usage", since="1h", until="2h").exits(2, "not before --until")


@pytest.mark.sanitize
def test_lost_nodes_stay_listed_until_they_return_or_are_drained(grid):
    grid.found(devices="none")
    grid.grow("heir", "lost", "leaver", devices="none")
    grid.dismiss("leaver")
    grid.kill("lost")
    grid.until_members(["root", "heir"])
    wait_until(lambda: "lost" in [node["name"] for node in down(grid)], "the loss is listed")
    grid.kill("root")
    grid.until_members(["heir"])
    lost, root = down(grid)
    assert (lost["name"], root["name"]) == ("lost", "root")
    assert lost["reason"] and "root" in root["reason"] and lost["since"] <= root["since"]
    printed = grid.run("gridtop", grid["heir"].address, once=True).exits().printed
    assert "(2 down)" in printed and f": {lost['reason']} (since " in printed
    grid.grow("lost", devices="none")
    assert [node["name"] for node in down(grid)] == ["root"]
    grid.ctl("drain", "root").exits()
    wait_until(lambda: not down(grid), "the list is empty")


def test_a_flows_log_has_each_failed_attempt(grid):
    study = Study(grid)
    study.write(study.task("flaky", "exit 7", retries=1))
    grid.found(**COMMANDS)
    job = grid.submit(study.path)
    grid.until_state("failed")
    log = ask(grid, "log", job)
    first, second = (event["cause"] for event in log["events"] if event["event"] == "task")
    assert "'flaky'" in second and "7" in second and first == f"{second}, and runs again"
    assert log["nodes"] == ["root"] and log["started"] and "flaky" in log["reason"]
