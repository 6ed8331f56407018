"""Commands in the sandbox, suspended commands, and the logs of tasks."""

import json
import signal
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from harness import wait_until
from study import COMMANDS, Study

COUNTING = {"shape": [8, 8], "steps": 2, "fields": {"u": {}}, "source": "STAGE(update) { NEXT(u) = u(0,0) + 1; }"}


@pytest.fixture
def study(grid):
    return Study(grid)


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0]


def attempt_all(**commands):
    """A command that prints which of these work."""
    return "; ".join(f"if ({run}) >/dev/null 2>&1; then echo {name}; fi" for name, run in commands.items())


@pytest.mark.sanitize
def test_a_confined_command_has_its_folder_and_what_is_opened(grid, study):
    drop = grid.folder / "drop"
    drop.mkdir()
    (grid.folder / "table").write_text("1")
    works = {
        "opened": f"cat {grid.folder}/table",
        "writable": f"echo x > {drop}/x",
        "script": "echo true > s && chmod +x s && ./s && cp -p s t && ./t && ln -s s link",
        "temporary": 'echo x > "$(mktemp)" && echo x > ~/x',
        "signal": "sleep 99 & kill $!",
        "timeout": "timeout 0.01 sleep 99; test $? = 124",
        "python": "/usr/bin/python3 -c \"import shutil; shutil.copy2('s', 'u')\"",
        "variables": 'test "$LICENCE$GRID_CORES" = ok1',
    }
    address = grid.found(
        **COMMANDS,
        confine=True,
        sandbox_read=grid.folder,
        sandbox_write=drop,
        sandbox_env="LICENCE",
        env={"LICENCE": "ok", "SECRET": "hush"},
    ).address
    host, port = address.split(":")
    fails = {
        "key": f"cat {grid.key}",
        "key_link": f"ln {grid.key} k",
        "key_mode": f"ln -s {grid.key} m; chmod 644 m",
        "state": f"cat {grid['root'].state}/store/identity",
        "other_tasks": "ls ../..",
        "read_only": f"echo x >> {grid.folder}/table",
        "secret": 'test -n "$SECRET$GRID_KEY_FILE$GRID_SCRIPT"',
        "nodes_variables": f"cat /proc/{grid['root'].popen.pid}/environ",
        "script_in_view": "cat /proc/[0-9]*/cmdline | grep -a 'script_in_[v]iew'",
        "nodes_process": f"kill -0 {grid['root'].popen.pid}",
        "network": f"/usr/bin/python3 -c \"import socket; socket.create_connection(('{host}', {port}))\"",
    }
    study.write({"name": "try", "run": attempt_all(**works, **fails) + "; echo end >> /dev/stderr"})
    grid.ctl("submit", study.path, wait=True, output=grid.out).exits(0)
    assert study.result("logs/try.log").split() == [*works, "end"]
    assert grid.key.stat().st_mode & 0o777 == 0o600


def test_a_confined_kernel_has_a_clean_environment_and_a_cache_apart(grid):
    (grid.folder / "job.json").write_text(json.dumps(COUNTING | {"steps": 10**9}))
    root = grid.found(confine=True, env={"SECRET": "hush"})
    grid.submit(grid.folder / "job.json")
    grid.until_progress()
    [worker] = root.children()
    assert b"hush" not in Path(f"/proc/{worker}/environ").read_bytes()
    assert "/guest-" in str(Path(f"/proc/{worker}/cwd").resolve())


@pytest.mark.sanitize
def test_a_confined_simulations_files_are_read_in_the_sandbox(grid, study):
    values = np.arange(64, dtype="f4").reshape(8, 8)
    with h5py.File(grid.folder / "u.h5", "w") as file:
        file.create_dataset("u", data=values, compression="gzip")
    np.save(grid.folder / "rain.npy", np.stack([values, 2 * values, 3 * values]))
    fields = {"u": {"from": "u.h5", "variable": "u"}, "rain": {"series": "rain.npy", "every": 1}}
    source = "STAGE(update) { NEXT(u) = u(0,0) + rain(0,0); }"
    (grid.folder / "sim.json").write_text(json.dumps(COUNTING | {"fields": fields, "source": source}))
    study.write({"name": "solve", "job": "sim.json", "outputs": ["u.npy"]})
    root = grid.found(confine=True, devices="none", env={"SECRET": "hush"})
    client = grid.ctl("submit", study.path, wait=True, output=grid.out)
    grid.until(lambda status: len(status.jobs) == 2, "its files have been read")
    [executor] = root.children()
    [reader] = Path(f"/proc/{executor}/task/{executor}/children").read_text().split()
    assert "NoNewPrivs:\t1" in Path(f"/proc/{reader}/status").read_text()
    assert b"hush" not in Path(f"/proc/{reader}/environ").read_bytes()
    grid.grow("n1")
    client.exits(0)
    assert np.array_equal(np.load(grid.out / "u.npy"), 4 * values)


def test_confined_code_waits_for_a_node_with_a_sandbox(grid, study):
    (grid.folder / "job.json").write_text(json.dumps(COUNTING))
    study.write({"name": "one", "run": "true"})
    grid.found(allow_commands=True, confine=True, env={"GRID_SANDBOX": "off"})
    grid.submit(study.path)
    grid.until(lambda status: "which root lacks (GRID_SANDBOX is off)" in str(status.job["reason"]), "it says why")
    grid.join("n1", **COMMANDS, confine=True)
    grid.until_state("done")
    grid.submit(grid.folder / "job.json")
    grid.until(lambda status: "kernel may run only in the sandbox" in str(status.job["reason"]), "it says why")


@pytest.mark.parametrize("option", [{"sandbox_read": "nowhere"}, {"sandbox_write": "nowhere"}, {"sandbox_env": "A=b"}])
def test_wrong_openings_are_refused(grid, option):
    grid.start("root", **option).exits(2, "--sandbox-.*(nowhere: No such file|not 'A=b')")


@pytest.mark.sanitize
def test_a_command_is_suspended_for_a_desktops_user(grid, study):
    here, child = grid.folder / "here", grid.folder / "child"
    study.write(study.task("held", f"setsid sleep 999 & echo $! > {child}; {study.hold}", retries=0))
    root = study.run(busy_when=f"test -e {here}")
    shell = study.until_started("held")
    daemon = int(wait_until(lambda: child.exists() and child.read_text(), "the daemon runs"))
    here.touch()
    wait_until(lambda: state_of(shell) in "TD" and state_of(daemon) == "T", "both are stopped")
    study.release()
    grid.until(lambda status: "'held' is suspended while root is away" in str(status.job["reason"]), "it says so")
    here.unlink()
    root.exits(0)
    assert study.attempts() == ["held"]


@pytest.mark.long
def test_a_suspension_does_not_count_towards_the_limit(grid, study):
    here = grid.folder / "here"
    study.write(study.task("held", f"touch {here}; {study.hold}", time="6s"))
    root = study.run(busy_when=f"test -e {here}")
    shell = study.until_started("held")
    wait_until(lambda: state_of(shell) in "TD", "the command is stopped")
    limit_passes = time.monotonic() + 6
    wait_until(lambda: time.monotonic() > limit_passes, "the limit has passed")
    study.release()
    here.unlink()
    root.exits(0)
    assert study.attempts() == ["held"]


def test_a_command_ends_if_the_user_stays(grid, study):
    here = grid.folder / "here"
    study.write(study.task("held", study.hold, retries=0))
    root = study.run(busy_when=f"test -e {here}", suspend_for="0.1s")
    shell = study.until_started("held")
    here.touch()
    wait_until(lambda: not Path(f"/proc/{shell}").exists(), "the command has ended")
    study.release()
    here.unlink()
    root.exits(0)
    assert study.attempts() == ["held", "held"]


@pytest.mark.sanitize
def test_logs_are_read_while_a_task_runs_and_outlive_a_retry_and_the_root(grid, study):
    first, second = ("".join(f"{n}\n" for n in range(1, last + 1)) for last in (300, 200000))
    run = f"if test $(grep -c flaky {study.trace}) = 1; then seq 300; exit 7; fi; seq 200000; {study.hold}; echo end"
    study.write(study.task("flaky", run))
    grid.found(devices="none")
    job = grid.submit(study.path)
    grid.ctl("task-log", job, "flaky").exits(1, "has no log")
    grid.ctl("task-log", job, "flakey").exits(2, "no task named 'flakey'")
    follower = grid.ctl("task-log", job, "flaky", attempt=2, follow=True)
    grid.grow("n1", **COMMANDS)
    wait_until(lambda: follower.printed == second, "the running attempt's log is printed")
    assert grid.ctl("task-log", job, "flaky", via="n1").exits(0, "attempt 2 of 2, on n1: running").printed == second
    grid.ctl("task-log", job, "flaky", attempt=3).exits(2, "its latest is 2")
    grid["root"].send(signal.SIGTERM).exits(0)
    earlier = json.loads(grid.ctl("task-log", job, "flaky", attempt=1, json=True).exits(0).printed)
    assert (earlier["state"], earlier["reason"], earlier["log"]) == ("failed", "failed with exit status 7", first)
    follower.kill()
    follower = grid.ctl("task-log", job, "flaky", follow=True)
    wait_until(lambda: follower.printed == second, "the next root shows the log")
    study.release()
    assert follower.exits(0).printed == second + "end\n"
    grid.until_state("done")
    grid.ctl("fetch", job, output=grid.out).exits(0)
    assert (study.result("logs/flaky.log.1"), study.result("logs/flaky.log")) == (first, second + "end\n")
