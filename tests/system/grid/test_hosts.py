"""Machines as labs have them: a shared home folder, a noexec mount, a batch system's warnings, a memory limit."""

import os
import signal
import subprocess
import time

import numpy as np
import pytest
from footprint import MIB, family_bytes
from harness import PATIENCE_S, wait_until
from models import GENTLE, assert_same_bits, write_job
from study import COMMANDS, Study

DEFAULT_FOLDER = {"state": None, **GENTLE}
WARNINGS = [signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU]
SAMPLE_GAP_S = 0.01


def inside(script):
    """The prefix that runs a node in namespaces of its own, after this script."""
    prefix = ["unshare", "--uts", "--mount", "sh", "-c", f'{script} && exec "$@"', "sh"]
    if subprocess.run([*prefix, "true"], capture_output=True, check=False).returncode:
        pytest.skip("needs the right to make namespaces and mounts, as root has")
    return prefix


def default_folders(grid):
    return sorted(grid.folder.glob("home/gridnode/node-*"))


@pytest.fixture
def machine(grid):
    """Gives the options of a node on the machine of that name. Its locks mean nothing to any other."""
    library = grid.folder / "local-locks.so"
    source = b"int flock(int fd, int how) { return 0; }"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", library], input=source, check=True)

    def options(name):
        identity = grid.folder / f"machine-id-{name}"
        identity.write_text(f"{name.encode().hex():0>32}\n")
        script = f"hostname {name} && {{ test ! -e /etc/machine-id || mount --bind {identity} /etc/machine-id; }}"
        return {"prefix": inside(f"{script} && export LD_PRELOAD={library}"), **DEFAULT_FOLDER}

    return options


def test_machines_that_share_a_home_each_keep_a_folder(grid, parity, machine):
    def start(order):
        for name in order:
            if name == "root":
                grid.found(parity.path, min_nodes=3, **machine(name))
            else:
                grid.start(name, join=grid["root"].address, **machine(name))
        return grid.until(lambda status: len(status.working) == 3, "all work", via="root")

    start(["root", "east", "west"])
    saved = grid.until_checkpoint()
    grid.kill(*grid.nodes)
    assert start(["west", "east", "root"]).job["checkpoint_step"] >= saved
    assert len(default_folders(grid)) == 3
    parity.finish()
    assert not any("damaged" in process.log for process in grid.processes)


def test_a_named_folder_is_refused_while_another_machine_uses_it(grid, machine):
    state = {"state": grid.folder / "state", "devices": "none"}
    first = grid.found(**machine("east") | state)
    grid.start("n1", **machine("west") | state).exits(2, rf"in use .*process {first.popen.pid} on east.*--state")
    grid.kill("root")
    grid.found(name="n1", **machine("west") | state)


def test_a_node_that_slept_through_a_takeover_stores_nothing_more(grid, parity, machine):
    state = {"state": grid.folder / "state"}
    sleeper = grid.found(**machine("east") | state).send(signal.SIGSTOP)
    grid.found(name="n1", devices="none", **machine("west") | state)
    sleeper.send(signal.SIGCONT)
    grid.ctl("submit", parity.path, via="root")
    sleeper.says("stores nothing more")
    assert not list(state["state"].glob("store/chunk-*"))


@pytest.mark.sanitize
@pytest.mark.parametrize("has_leases", [True, False], ids=["leased", "from_before_leases"])
def test_a_command_finds_its_folder_when_an_earlier_one_has_fallen_free(grid, parity, has_leases):
    grid.found(name="other", devices="none", state=None)
    root = grid.found(parity.path, **DEFAULT_FOLDER)
    grid.until_progress(via="root")
    step = int(root.send(signal.SIGINT).exits(130).says(r"paused at step (\d+);")[1])
    grid.dismiss("other")
    for lease in [] if has_leases else grid.folder.glob("home/gridnode/node-*/lease-*"):
        lease.unlink()
    grid.start("root", parity.path, set=f"steps={step + 10}", **DEFAULT_FOLDER).exits(0, f"resumes at step {step}")
    parity.check(step + 10)
    assert len(default_folders(grid)) == 2


def noexec(*folders):
    return inside(" && ".join(f"mount --bind {path} {path} && mount -o remount,bind,noexec {path}" for path in folders))


def test_kernels_run_from_a_temporary_folder_if_the_state_folder_is_noexec(grid, parity):
    state, temporary = grid.folder / "state", grid.folder / "temporary"
    state.mkdir()
    temporary.mkdir()
    env = {"GRID_KERNEL_CACHE": "", "TMPDIR": str(temporary)}
    grid.start("root", parity.path, set="steps=10", state=state, prefix=noexec(state), env=env).exits()
    parity.check(10)
    assert list(temporary.glob("gridnode-kernels-*/**/*.so"))


def test_a_script_that_a_noexec_mount_bars_gets_a_remedy(grid):
    state, study = grid.folder / "state", Study(grid)
    state.mkdir()
    study.write(study.task("script", "echo true > s; chmod +x s; ./s"))
    study.run(state=state, prefix=noexec(state)).exits(1, "noexec mount; run a script as `sh SCRIPT`")


def signal_family(node, number):
    """As Slurm and systemd do."""
    for pid in [node.popen.pid, *node.children()]:
        os.kill(pid, number)


@pytest.mark.parametrize("number", WARNINGS, ids=lambda number: number.name)
def test_a_warning_is_a_planned_leave(grid, parity, number):
    parity.launch("n1")
    signal_family(grid["n1"], number)
    grid["n1"].send(number).send(signal.SIGTERM).exits(0, "handing over")
    assert "leaving at once" not in grid["n1"].log
    grid.until_working(["root"])
    assert parity.finish()["steps_redone"] == 0


def test_a_lone_node_whose_worker_is_out_of_time_stops_at_a_checkpoint(grid, parity):
    step = parity.launch(sets=["checkpoint.every=1h"]).job["step"]
    (worker,) = grid["root"].children()
    os.kill(worker, signal.SIGXCPU)
    grid["root"].exits(0, "handing over")
    again = grid.found(parity.path, set="checkpoint.every=1h", **GENTLE)
    assert int(again.says(r"resumes at step (\d+)")[1]) >= step
    assert parity.finish()["steps_redone"] == 0


def test_a_warning_that_ends_a_command_does_not_fail_its_task(grid):
    study = Study(grid)
    grid.found(devices="none")
    (node,) = grid.join("n1", **COMMANDS)
    client = grid.ctl("submit", study.write(study.task("held", study.hold, retries=0)), wait=True, output=grid.out)
    shell = study.until_started("held")
    for pid in [*node.children(), shell]:  # the node's own signal comes last
        os.kill(pid, signal.SIGUSR1)
    study.until_started("held", times=2)
    node.send(signal.SIGUSR1).exits()
    study.release()
    grid.join("n2", **COMMANDS)
    client.exits()


def counting(grid, side, steps, points=None, **keys):
    """Each cell holds the step."""
    arrays = {}
    if points:
        arrays["points.npy"] = np.random.default_rng(0).integers(0, side, (points, 2))
        keys["output"] = {"probes": {"spots": {"field": "u", "points": "points.npy"}}}
    source = "STAGE(update) { NEXT(u) = u(0,0) + 1; }"
    keys |= {"shape": [side, side], "steps": steps, "fields": {"u": {}}, "source": source}
    return write_job(grid.folder, "count", arrays, **keys)


def peak_bytes(node, is_over):
    peak, deadline = 0, time.monotonic() + PATIENCE_S
    while not is_over():
        assert time.monotonic() < deadline
        peak = max(peak, family_bytes(node.popen.pid))
        time.sleep(SAMPLE_GAP_S)
    return peak


def run_within(grid, limit, job, **options):
    """With a cold kernel cache, as the compiler counts too."""
    root = grid.start("root", job, env={"GRID_KERNEL_CACHE": ""}, **options)
    assert 0 < peak_bytes(root, lambda: not root.is_running) <= limit
    root.exits()


@pytest.mark.long
def test_probes_stay_within_the_memory(grid):
    points, steps = 150_000, 100
    run_within(grid, 200 * MIB, counting(grid, 512, steps, points), memory="200M")
    assert_same_bits(grid.out / "spots.npy", np.arange(steps + 1, dtype=np.float32).repeat(points).reshape(-1, points))


@pytest.mark.parametrize("name", ["memory.max", "memory.high"])
@pytest.mark.long
def test_checkpoints_and_snapshots_stay_within_a_cgroups_limit(grid, name):
    group, membership = grid.folder / "group", grid.folder / "membership"
    group.mkdir()
    (group / name).write_text(f"{256 * MIB}\n")
    membership.write_text("0::/\n")
    prefix = inside(f"mount --bind {group} /sys/fs/cgroup && mount --bind {membership} /proc/$$/cgroup")
    job = counting(grid, 2800, 40, checkpoint={"every": "0.1s"}, output={"every": 10})
    run_within(grid, 256 * MIB, job, prefix=prefix)
    assert np.all(np.load(grid.out / "u.npy") == 40)
    root = grid.start("root", counting(grid, 4000, 40), prefix=prefix, output=grid.folder / "larger")
    root.says(r"needs \d.* of memory, and \d.* is missing")


def test_too_many_probe_points_wait_for_a_larger_node(grid):
    root = grid.found(memory="200M")
    grid.submit(counting(grid, 512, 3, 400_000))
    wait_until(lambda: "Raise its --memory" in grid.until_state("waiting").job["reason"], "it lacks memory")
    assert not root.children()
    grid.join("n1")
    grid.until_state("done")


def test_a_node_refuses_its_own_job_if_the_points_alone_overrun_its_memory(grid):
    root = grid.start("root", counting(grid, 512, 3, 3_000_000), memory="200M")
    assert peak_bytes(root, lambda: not root.is_running) <= 200 * MIB
    root.exits(2, "just to hold this job's probe points.*raise --memory")


def test_a_node_says_at_once_that_its_memory_is_too_small_for_any_job(grid):
    grid.found(memory="100M").says("gets no work: 50.* MiB of memory more is needed.*--memory")
