"""Flows of shell tasks and simulations on real nodes."""

import csv
import json
import os
import re
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from harness import wait_until
from models import GENTLE
from study import COMMANDS, Study

DOUBLING = {
    "steps": 5,
    "params": {"gain": 1},
    "fields": {"u": {"from": "u0.npy"}},
    "source": "STAGE(update) { NEXT(u) = gain * u(0,0); }",
}


@pytest.fixture
def study(grid):
    return Study(grid)


def until_gone(pid):
    def is_gone():
        try:
            return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0] == "Z"
        except OSError:
            return True

    wait_until(is_gone, f"process {pid} has ended")


@pytest.mark.sanitize
def test_a_sweep_of_simulations_between_commands(grid, study):
    np.save(grid.folder / "raw.npy", np.ones((700, 700), "f4"))
    (grid.folder / "sim.json").write_text(json.dumps(DOUBLING))
    study.write(
        study.task("sizes", "wc -c gain-*/u.npy > sizes; echo weighed", inputs=["gain-*/u.npy"], outputs=["sizes"]),
        {
            "name": "solve",
            "job": "sim.json",
            "sweep": {"n": [2, 3]},
            "set": {"params.gain": 2, "steps": "$n"},
            "outputs": ["gain-$n/u.npy"],
        },
        study.task("mesh", "cp raw.npy u0.npy", inputs=["raw.npy"], outputs=["u0.npy"]),
    )
    root = grid.found(study.path)
    root.says("'mesh' needs a node that was started with --allow-commands")
    grid.join("n1", **COMMANDS)
    root.exits(0, "4 tasks ran")
    for n in 2, 3:
        assert np.array_equal(np.load(grid.out / f"gain-{n}/u.npy"), np.full((700, 700), 2**n, "f4"))
    assert study.result("solve.sweep.csv") == "task,n,state\nsolve-2,2,done\nsolve-3,3,done\n"
    assert study.result("sizes").count("u.npy") == 2
    assert (study.result("logs/sizes.log"), study.report("mesh")["node"]) == ("weighed\n", "n1")


def test_a_sweeps_table_follows_failures_edits_and_fetches(grid, study):
    source = DOUBLING["source"] + " STAGE(monitor) { REDUCE(peak, u(0,0)); }"
    monitor = {"every": 1, "values": {"peak": "max"}}
    np.save(grid.folder / "u0.npy", np.ones((4, 4), "f4"))
    (grid.folder / "sim.json").write_text(json.dumps(DOUBLING | {"steps": 3, "source": source, "monitor": monitor}))
    table = grid.out / "run.sweep.csv"

    def run(gains, name="run-$sweep"):
        study.write({"name": name, "job": "sim.json", "sweep": {"gain": gains}, "set": {"params.gain": "$gain"}})
        return grid.ctl("submit", study.path, wait=True, output=grid.out)

    def rows():
        return [
            (row["task"], row["gain"], row["state"], row["step"], row["peak"])
            for row in csv.DictReader(table.read_text().splitlines())
        ]

    grid.found()
    run([-0.5, "=1/2"]).exits(1)
    first = ("run-gain=-0.5", "-0.5", "done", "3", "-0.125")
    assert rows() == [first, ("run-gain=%3D1%2F2", "'=1/2", "failed", "", "")]
    run({"from": -0.5, "to": 1.5, "count": 2}).exits(0, "1 task ran, and 1 had run before")
    whole = [first, ("run-gain=1.5", "1.5", "done", "3", "3.375")]
    assert (rows(), list(grid.out.glob("*.old*"))) == (whole, [])
    table.write_text("mine")
    grid.ctl("fetch", grid.summary()["id"], output=grid.out).exits(0, "run.sweep.csv .* set aside")
    assert (rows(), study.result("run.sweep.csv.old")) == (whole, "mine")
    run(["none"], name="other").exits(1)
    assert [path.name for path in grid.out.glob("*.csv")] == ["other.sweep.csv"]


@pytest.mark.sanitize
def test_a_second_run_redoes_only_what_is_missing_or_changed(grid, study):
    source = grid.folder / "n"
    source.write_text("1000")
    tasks = [
        study.task("count", "seq $(cat n) > list", inputs=["n"], outputs=["list"]),
        study.task("tail", "tail -n 1 list > last", inputs=["list"], outputs=["last"]),
        study.task("aside", "seq 500 > aside", outputs=["aside"]),
    ]
    study.write(*tasks)
    study.run().exits(0)
    (grid.out / "list").unlink()
    (grid.out / "last").write_text("spoilt")
    study.run().exits(0, "3 had run before")
    assert (study.attempts(), study.result("last"), len(study.result("list").split())) == ([], "1000\n", 1000)
    assert study.result("last.old") == "spoilt"
    source.write_text("1000\n")
    study.run().exits(0)
    assert study.attempts() == ["count"]
    source.write_text("2000")
    study.run().exits(0)
    assert (study.attempts(), study.result("last")) == (["count", "tail"], "2000\n")
    study.write(*tasks[:2], study.task("aside", "seq 5 > aside", outputs=["aside"]))
    study.run().exits(0)
    assert study.attempts() == ["aside"]
    study.run(restart=True).exits(0)
    assert study.attempts() == ["aside", "count", "tail"]
    assert [path.name for path in grid.out.rglob("*.old*")] == ["last.old"]


@pytest.mark.sanitize
def test_a_failure_stops_only_what_depends_on_it(grid, study):
    study.write(
        study.task("bad", f"seq 1000; test -e {grid.folder}/gate || exit 7; touch x", outputs=["x"], retries=2),
        study.task("after", inputs=["x"]),
        study.task("flaky", f"test ! -e left && touch left && test $(grep -c flaky {study.trace}) = 2"),
    )
    root = study.run().exits(1, r"'bad' failed with exit status 7, on root.*ends:\n986\n(.*\n)*1000\n")
    assert "\n985\n" not in root.log
    assert study.attempts() == ["bad"] * 3 + ["flaky"] * 2
    tasks = json.loads(study.result("unfinished.json"))["tasks"]
    assert [task["state"] for task in tasks] == ["failed", "not run", "done"]
    assert not (grid.out / "summary.json").exists()
    assert len(study.result("logs/bad.log").split()) == 1000
    study.release()
    study.run().exits(0)
    assert study.attempts() == ["after", "bad"]
    assert not (grid.out / "unfinished.json").exists()


def test_a_pattern_that_no_output_matches_takes_the_files_beside_the_flow(grid, study):
    folder = grid.folder / "run [1]"
    (folder / "data/old.csv").mkdir(parents=True)
    for name in "b.csv", "a.csv", "c.txt":
        (folder / "data" / name).write_text(name)
    study.path = folder / "study.json"
    study.write(study.task("join", "cat data/* > all", inputs=["data/*.csv"], outputs=["all"]))
    study.run().exits(0)
    assert study.result("all") == "a.csvb.csv"


def test_each_attempt_finds_only_its_inputs(study):
    litter = 'test -z "$(ls -A)" && mkdir -p a/b && touch .hidden a/b/c && ln -s .. up'
    study.write(study.task("t", litter, sweep={"i": {"to": 4}}, retries=0))
    study.run().exits(0, "4 tasks ran")


def test_outputs_must_be_files_in_the_folder(grid, study):
    study.write(
        study.task("idle", outputs=["a"]),
        study.task("linker", f"ln -s {study.trace} b", outputs=["b"]),
        study.task("nester", "mkdir c", outputs=["c"]),
    )
    study.run().exits(1, "'idle' did not make its output a", "'linker' .* leaves its folder", "'nester' .* plain file")
    assert not (grid.out / "b").exists()


def test_limits_hold_for_the_whole_process_tree(grid, study):
    daemon = "(setsid sh -c 'trap \"\" TERM; echo $$ > pid; exec sleep 1000' &); until test -s pid; do :; done; cat pid"
    study.write(
        study.task("slow", f"{daemon}; sleep 1000", time={"lab": "1s", "default": "1h"}),
        study.task("quick", daemon),
        study.task("narrow", "sh -c 'grep Cpus_allowed_list /proc/self/status'; mkdir a; touch a/b; chmod 500 a"),
        study.task("value", 'echo "$word"', sweep={"word": ["$(echo x); 'y'"]}),
    )
    study.run(zone="lab").exits(1, "'slow' was killed at its time limit of 1")
    for name in "slow", "quick":
        assert not Path("/proc", study.result(f"logs/{name}.log").strip()).exists()
    assert int(study.result("logs/narrow.log").split()[1]) in os.sched_getaffinity(0)
    assert study.result("logs/value-$(echo x); 'y'.log") == "$(echo x); 'y'\n"
    assert not list(grid["root"].state.glob("tasks/*/work/*"))


def test_a_process_that_widens_its_affinity_is_narrowed_again(study):
    widen = f"os.sched_setaffinity(0, {os.sched_getaffinity(0)})"
    greedy = f"import os, time\n{widen}\nwhile len(os.sched_getaffinity(0)) > 1: time.sleep(0.05)"
    study.write(study.task("greedy", f"sh -c \"{sys.executable} -c '{greedy}' & wait\""))
    study.run().exits(0, "1 task ran")


@pytest.mark.parametrize("policy", ["backfill", "graphene", "spear", "heft"])
def test_a_node_is_never_given_more_than_its_cores(grid, study, policy):
    lock = grid.folder / "lock"
    study.write(
        study.task("wide", f"flock -n -x {lock} sleep 0.03", cores=3, sweep={"i": {"to": 3}}, retries=0),
        study.task("narrow", f"flock -n -s {lock} sleep 0.01", sweep={"i": {"to": 12}}, retries=0),
        policy=policy,
    )
    study.run(threads=3).exits(0, "15 tasks ran")


def test_tasks_go_to_the_zone_that_has_proved_faster(grid, study):
    # The probes wait for each other, so each zone runs one.
    probe = f"until test $(grep -c probe {study.trace}) = 2; do sleep 0.01; done; sleep $SLOWNESS; touch $i"
    study.write(
        study.task("probe", probe, sweep={"i": [1, 2]}, outputs=["$i"]),
        study.task("next", inputs=["1", "2"], time="1m"),
    )
    root = grid.found(study.path, min_nodes=2, zone="slow", env={"SLOWNESS": "3"}, **COMMANDS)
    grid.join("n1", zone="fast", env={"SLOWNESS": "0.2"}, **COMMANDS)
    root.exits(0)
    assert study.report("next")["node"] == "n1"


@pytest.mark.sanitize
def test_an_idle_zone_is_passed_over_only_while_another_would_end_sooner(grid, study):
    study.write(
        study.task("far", sweep={"i": {"to": 3}}, time={"lab": "90d", "centre": "1m"}),
        study.task("near", time={"lab": "1m", "centre": "90d"}),
    )
    root = grid.found(study.path, min_nodes=2, zone="lab", **COMMANDS)
    grid.join("n1", zone="centre", **COMMANDS)
    root.exits(0)
    assert [task["node"] for task in grid.summary()["tasks"]] == ["n1", "n1", "n1", "root"]


def test_a_long_chain_starts_first_however_many_tasks_are_listed_before_it(grid, study):
    study.write(
        study.task("filler", sweep={"i": {"to": 5000}}, time="1m"),
        study.task("head", f"{study.hold}; touch a", outputs=["a"], time="1m"),
        study.task("tail", inputs=["a"], time="1h"),
    )
    study.run()
    study.until_started("head")
    assert study.attempts() == ["head"]


@pytest.mark.sanitize
def test_a_lost_node_costs_only_the_task_that_it_ran(grid, study):
    study.write(
        study.task("make", "seq 400000 > big", outputs=["big"]),
        study.task("use", f"{study.hold}; wc -l < big > count", inputs=["big"], outputs=["count"], retries=0),
    )
    root = grid.found(study.path, devices="none", timeout=2)
    grid.join("n1", **COMMANDS)
    shell = study.until_started("use")
    # Three pieces of the file, and a page of outcomes.
    wait_until(lambda: len(list(root.state.rglob("chunk-*"))) >= 4, "the root has the second copy")
    status = grid.until(lambda status: status.job["eta"], "there is a forecast")
    assert (status.job["step"], status.job["steps"], status.job["flow"]["running"]) == (1, 2, 1)
    assert status.nodes["n1"]["state"] == "working"
    grid.run("gridtop", root.address, once=True).exits(0)
    assert "1 of 2 tasks done, 1 running" in grid.processes[-1].printed
    grid.kill("n1")
    until_gone(shell)
    study.release()
    grid.join("n2", **COMMANDS)
    root.exits(0)
    assert (study.attempts(), study.result("count")) == (["make", "use", "use"], "400000\n")


@pytest.mark.sanitize
def test_tasks_run_on_when_the_root_is_lost(grid, study):
    (grid.folder / "seed").write_text("x" * 5000)
    study.write(
        study.task("first", "cat seed seed > a", inputs=["seed"], outputs=["a"]),
        study.task("second", f"{study.hold}; cat a a > b", inputs=["a"], outputs=["b"]),
        study.task("third", "wc -c < b > c", inputs=["b"], outputs=["c"]),
    )
    grid.found(devices="none", timeout=2)
    grid.grow("n1", devices="none")
    grid.grow("n2", **COMMANDS)
    job = grid.submit(study.path)
    study.until_started("second")
    grid.kill("root")
    grid.until(lambda status: status.root != "root" and status.job["flow"]["running"], "the heir knows the task")
    study.release()
    grid.ctl("fetch", job, output=grid.out).exits(0)
    assert (study.attempts(), study.result("c")) == (["first", "second", "third"], "20000\n")


def test_a_file_with_no_copy_left_is_made_again(grid, study):
    study.write(
        study.task("make", "seq 400000 > big", outputs=["big"]),
        study.task("use", f"{study.hold}; wc -l < big > count", inputs=["big"], outputs=["count"]),
    )
    grid.found(devices="none", timeout=2, disk="64K")
    grid.grow("n1", **COMMANDS)
    job = grid.submit(study.path)
    study.until_started("use")
    grid.kill("n1")
    study.release()
    grid.join("n2", **COMMANDS)
    grid.ctl("fetch", job, output=grid.out).exits(0)
    assert (study.attempts(), study.result("count")) == (["make", "make", "use", "use"], "400000\n")


def test_pausing_leaving_and_cancelling_end_the_command(grid, study):
    study.write(study.task("first", "touch a", outputs=["a"]), study.task("held", study.hold, inputs=["a"], retries=0))
    root = study.run()
    shell = study.until_started("held")
    root.send(signal.SIGINT).exits(130, "paused")
    until_gone(shell)
    grid.found(devices="none")
    grid.grow("n1", **COMMANDS)
    grid.ctl("resume", grid.job_id()).exits(0)
    shell = study.until_started("held", 2)
    grid.grow("n2", **COMMANDS)
    grid.dismiss("n1")
    until_gone(shell)
    shell = study.until_started("held", 3)
    grid.ctl("cancel", grid.job_id()).exits(0)
    until_gone(shell)
    assert study.attempts() == ["first", "held", "held", "held"]


def test_the_same_command_finds_the_files_on_the_nodes_that_stayed(grid, study):
    study.write(study.task("make", "seq 400000 > big", outputs=["big"]))
    root = grid.found(study.path, devices="none")
    grid.join("n1", **COMMANDS)
    root.exits(0)
    (grid.out / "big").unlink()
    study.run().exits(0, "1 had run before")
    assert (study.attempts(), len(study.result("big").split())) == ([], 400000)


def simulation_steps(status):
    return max((job["step"] for job in status.jobs if not job["flow"] and job["state"] == "running"), default=0)


def attempt_logs(node):
    return "".join(log.read_text() for log in node.state.glob("tasks/*.log"))


def test_a_flow_shares_the_nodes_with_its_simulation(grid, study, parity):
    study.write(
        study.task("first", study.hold),
        study.task("second", f"{study.hold}; sleep 1000", inputs=["go"]),
        study.task("go", "touch go", outputs=["go"]),
        {"name": "solve", "job": parity.path.name},
    )
    grid.found(allow_commands=True, **GENTLE)
    grid.grow("n1", **GENTLE)
    job = grid.submit(study.path)
    grid.until(lambda status: simulation_steps(status) and status.working == {"n1"}, "the simulation has one node")
    study.release()
    study.until_started("second")
    grid.ctl("cancel", job).exits(0)
    grid.until_state("paused")


def test_a_simulation_outlives_the_node_that_submitted_it(grid, study, parity):
    study.write({"name": "solve", "job": parity.path.name})
    grid.found(devices="none", timeout=2)
    grid.grow("n1", **GENTLE)
    job = grid.submit(study.path)
    grid.until(simulation_steps, "the simulation runs")
    grid.until_checkpoint()
    assert not attempt_logs(grid["n1"])
    grid.kill("root")
    said = wait_until(lambda: attempt_logs(grid["n1"]), "the next attempt has submitted it")
    assert re.match(r"job \d+ (is still running,|resumes) at step [1-9]", said)
    grid.ctl("cancel", job).exits(0)
    assert len(grid.until_state("paused").jobs) == 2


@pytest.mark.parametrize("verb", ["pause", "cancel"])
def test_a_simulation_stops_with_its_flow_although_the_node_that_submitted_it_is_lost(grid, study, parity, verb):
    study.write({"name": "solve", "job": parity.path.name, "sweep": {"i": [1, 2]}})
    grid.found(**GENTLE)
    grid.grow("n1", "n2", devices="none")
    job = grid.submit(study.path)
    limits = wait_until(lambda: next((n for n in ("n1", "n2") if attempt_logs(grid[n])), None), "a child tends one")
    tended = wait_until(lambda: re.search(r"(?m)^job (\d+)", attempt_logs(grid[limits])), "it names its job")[1]
    grid.until(lambda status: len(status.jobs) == 3, "both simulations are submitted")
    grid[limits].send(signal.SIGSTOP)
    grid.ctl(verb, job).exits(0)
    grid.kill(limits)
    grid.until(lambda status: all(job["state"] == "paused" for job in status.jobs[1:]), "both are paused")
    grid.ctl("resume", tended).exits(0)
    step = simulation_steps(grid.until(simulation_steps, "it runs without its flow"))
    grid.until(lambda status: simulation_steps(status) > step, "it goes on")


def test_a_simulation_has_the_limit_of_the_zone_where_it_computes(grid, study, parity):
    study.write({"name": "solve", "job": parity.path.name, "time": {"lab": "1s", "office": "1h"}})
    root = grid.found(study.path, devices="none", zone="office")
    grid.join("n1", zone="lab", **GENTLE)
    root.exits(1, r"'solve' .* past its time limit of 1(\.0)? ?s")
    grid.until_state("paused")


def test_a_job_file_that_a_task_makes_cannot_reach_out_of_its_folder(grid, study):
    np.save(grid.folder / "secret.npy", np.ones((4, 4), "f4"))
    job = json.dumps(DOUBLING | {"fields": {"u": {"from": str(grid.folder / "secret.npy")}}})
    study.write(
        study.task("write", f"echo '{job}' > sim.json", outputs=["sim.json"]),
        {"name": "solve", "job": "sim.json", "outputs": ["u.npy"]},
    )
    study.run().exits(1, "'solve' .*secret.npy.* outside the task's folder")


def test_check_reads_a_flow_without_a_grid(grid, study):
    study.write(study.task("t", sweep={"a": [1, 2], "b": {"to": 5}}))
    answer = json.loads(grid.run("gridctl", "check", study.path, json=True).exits(0).printed)
    assert (answer["tasks"], answer["simulations"], study.attempts()) == (10, 0, [])
