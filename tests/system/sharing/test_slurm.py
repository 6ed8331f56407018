"""`gridctl pilot` on two real Slurm clusters. One is reached directly, and the busy one through ssh."""

import json
import re
import shlex
import signal
import stat
import time
from datetime import UTC, datetime, timedelta

import firewalls
import pytest
import slurm
from harness import BIN, wait_until
from models import GENTLE, write_job

LIMIT_S = 60  # the shortest that Slurm allows
AWKWARD = "it's $(touch injected) `touch injected`;"


def write_sites(grid, *sites):
    return write_job(grid.folder, "sites", sites=list(sites))


class Campus:
    """A root that lends no core itself, and two clusters to borrow from."""

    def __init__(self, grid, **root_options):
        slurm.skip_unless_possible()
        self.grid = grid
        self.quiet, self.busy = slurm.start_clusters(grid, "quiet", "busy")
        self.rivals = [self.busy.occupy(), self.busy.occupy()]
        self.scratch = grid.folder / "scratch"
        self.scratch.mkdir()
        grid.env |= {"HOME": str(grid.folder), "TMPDIR": str(self.scratch)}
        grid.env["PATH"] = f"{slurm.start_login_host(grid, self.quiet.prefix)}:{slurm.PATH}"
        grid.found(prefix=self.quiet.prefix, devices="none", **root_options)

    def start_pilot(self, busy_name="busy", **keys):
        far = {"ssh": "root@login", "conf": str(self.busy.conf), "gridnode": str(BIN / "gridnode")}
        sites = write_sites(
            self.grid,
            {"name": busy_name, "cores": 1, "slurm": {**keys, **far, "folder": AWKWARD}},
            {"name": "quiet", "cores": 1, "slurm": {**keys, "partition": "main", "conf": str(self.quiet.conf)}},
        )
        return self.grid.ctl("pilot", sites, every="0.5s", idle="2s", json=True)

    def until_no_pilots(self):
        def states():
            return {*self.quiet.pilots(), *self.busy.pilots()}

        wait_until(lambda: not states() & {"PENDING", "RUNNING", "COMPLETING"}, "the pilots are gone")
        assert states() <= {"COMPLETED", "CANCELLED"}
        assert not [*self.scratch.iterdir(), *self.grid.folder.rglob("*.state*")]


@pytest.fixture
def campus(grid):
    return Campus(grid)


@pytest.mark.long
def test_a_simulation_outlives_its_pilots(grid, campus, parity):
    pilot = campus.start_pilot(time=f"{LIMIT_S}s", margin="30s", node_options=["--cpu-limit", "5"])
    grid.submit(parity.path)
    grid.until_progress()
    began = time.monotonic()
    workers = set()

    def has_outlived(status):
        workers.update(status.working)
        return time.monotonic() - began > LIMIT_S and len(workers) >= 3

    grid.until(has_outlived, "the job has run for longer than a pilot may")
    summary = parity.finish()
    assert (summary["rollbacks"], summary["steps_redone"]) == (0, 0)
    assert len(summary["nodes"]) >= 3
    campus.until_no_pilots()
    assert "COMPLETED" not in campus.busy.pilots()
    assert {"submitted", "started", "ended"} <= {json.loads(line)["event"] for line in pilot.printed.splitlines()}


def test_a_flow_spreads_over_both_clusters(grid, campus):
    campus.start_pilot(time="10m", allow_commands=True)
    meeting = grid.folder / "meeting"
    meeting.mkdir()
    # Each waits for the other, and each cluster lends one core, so they cannot run in the same one.
    meet = "touch {0}/{1}; until [ -e {0}/a ] && [ -e {0}/b ]; do sleep 0.1; done; echo {1} > {1}.txt"
    tasks = [{"name": name, "run": meet.format(meeting, name), "outputs": [f"{name}.txt"]} for name in "ab"]
    tasks.append({"name": "join", "run": "cat a.txt b.txt > c.txt", "inputs": ["a.txt", "b.txt"], "outputs": ["c.txt"]})
    client = grid.ctl("submit", write_job(grid.folder, tasks=tasks), wait=True, output=grid.out)
    wait_until(lambda: any(meeting.iterdir()), "the quiet cluster runs a task")
    assert campus.busy.pilots() == ["PENDING"]
    campus.busy.do("scancel", *reversed(campus.rivals))
    client.exits(0)
    assert (grid.out / "c.txt").read_text() == "a\nb\n"
    campus.until_no_pilots()
    assert (campus.quiet.pilots(), campus.busy.pilots()) == (["COMPLETED"], ["COMPLETED"])


@pytest.mark.sanitize
def test_a_flow_is_planned_with_the_wait_in_a_clusters_queue(grid, campus):
    grid.grow("lab", prefix=campus.quiet.prefix, devices="none", allow_commands=True, zone="lab")
    keys = {"conf": str(campus.busy.conf), "allow_commands": True}
    sites = write_sites(grid, {"name": "busy", "cores": 1, "queue_wait": "2h", "bandwidth": 900, "slurm": keys})
    pilot = grid.ctl("pilot", sites, every="0.5s", idle="0.5s")
    pilot.says("busy: a queue wait of 2h 00m, 900 B/s")
    tasks = [
        {"name": "short", "run": "seq 400000 > big", "outputs": ["big"], "time": {"lab": "30m", "busy": "1m"}},
        {"name": "long", "run": "true", "inputs": ["big"], "time": {"lab": "2d", "busy": "2m"}},
    ]
    client = grid.ctl("submit", write_job(grid.folder, tasks=tasks), wait=True, output=grid.out)
    status = grid.until(lambda status: status.job.get("eta") and campus.busy.pilots(), "there is a forecast")
    assert (status.job["step"], status.job["eta"]["seconds"] > 1800) == (1, True)
    grid.until(lambda status: "'long' waits for a pilot" in (status.job["reason"] or ""), "it says what it waits for")
    campus.busy.do("scancel", *reversed(campus.rivals))
    client.exits(0)
    assert [task["node"].split("-")[0] for task in grid.summary()["tasks"]] == ["lab", "busy"]
    pilot.says("withdrawn")
    pilot.kill()
    # The grid keeps the wait and the bandwidth that it has seen, for a second start to use.
    grid.ctl("pilot", sites, every="0.5s").says(r"busy: a queue wait of (?!2h).*, \S+ [KMG]i?B/s")


@pytest.mark.sanitize
def test_text_stays_text_and_a_second_start_adopts_the_pilots(grid, campus, parity):
    campus.busy.do("scancel", *reversed(campus.rivals))
    keys = {"time": "10m", "node_options": ["--cpu-limit", "5"], "sbatch_options": [f"--comment={AWKWARD}"]}
    first = campus.start_pilot(AWKWARD, **keys)
    first.says("quiet: a queue wait")
    grid.ctl("submit", parity.path, set="needs.cores=3").exits(2, "the whole grid lends 2")
    grid.submit(parity.path, set="needs.cores=2")
    status = grid.until(lambda status: len(status.working) == 2, "both pilots work")
    assert {name.split("-pilot-")[0] for name in status.working} == {AWKWARD, "quiet"}
    assert campus.quiet.do("squeue", "--noheader", "--format=%k") == AWKWARD
    assert not list(grid.folder.rglob("injected"))
    (copy,) = (grid.folder / AWKWARD).glob("*.key")
    assert stat.S_IMODE(copy.stat().st_mode) == 0o600
    key = copy.read_text().strip()
    assert grid.key.read_text().strip() not in key
    grid.ctl("drain", "root", key=copy).exits(3, "role machine")

    def ends_soon():
        listed = json.loads(grid.ctl("key", "list", json=True).exits().printed)["keys"]
        (end,) = (entry["expires"] for entry in listed if entry["name"] == copy.stem)
        return datetime.fromisoformat(end) <= datetime.now(UTC) + timedelta(minutes=16)

    wait_until(ends_soon, "the key is limited to the pilot's time")
    scripts = [path.read_text() for path in grid.folder.glob("*/spool/job*/slurm_script")]
    assert len(scripts) == 2
    assert key not in "".join([*scripts, (grid.folder / "ssh-calls").read_text()])

    first.kill()
    second = campus.start_pilot(AWKWARD, **keys)
    second.says("quiet: pilot .* started")
    second.send(signal.SIGINT).exits(130)
    campus.until_no_pilots()
    assert (campus.quiet.pilots(), campus.busy.pilots()) == (["COMPLETED"], ["COMPLETED"])


class OnlyCopy:
    """A finished job whose results lie on one pilot alone, as the root has no room for them."""

    STEPS = 40

    def __init__(self, grid, parity):
        self.grid, self.parity = grid, parity
        self.campus = Campus(grid, disk=1, timeout="10m")
        self.cluster = self.campus.quiet
        site = {"name": "quiet", "cores": 1, "slurm": {"conf": str(self.cluster.conf), "folder": AWKWARD}}
        self.sites = write_sites(grid, site)
        self.pilot = self.start_pilot(idle="1h")
        self.job = grid.submit(parity.path, set=f"steps={self.STEPS}")
        self.slurm_id = self.pilot.says(r"pilot (\d+) started")[1]
        grid.until(lambda status: "no disk has room" not in (status.job["reason"] or ""), "the pilot lends its disk")
        grid.submit(parity.path, set=f"steps={self.STEPS}")  # only now is there a place for the input
        grid.until_state("done")

    def start_pilot(self, **options):
        return self.grid.ctl("pilot", self.sites, every="0.2s", json=True, **options)

    def check_results(self):
        self.grid.ctl("fetch", self.job, output=self.grid.out).exits()
        self.parity.check(self.STEPS)


def test_an_idle_pilot_stays_with_the_only_copy_until_a_disk_has_room(grid, parity):
    only = OnlyCopy(grid, parity)
    only.pilot.kill()
    pilot = only.start_pilot(idle="0.2s")
    assert pilot.says(f"pilot {only.slurm_id} (staying|ended)")[1] == "staying"
    pilot.send(signal.SIGINT).exits(130)
    assert only.cluster.pilots() == ["RUNNING"]
    grid.join("roomy", prefix=only.cluster.prefix, devices="none")
    only.campus.until_no_pilots()
    only.check_results()


@pytest.mark.sanitize
def test_a_pilot_that_is_cancelled_keeps_its_state_folder_and_it_can_be_brought_back(grid, parity):
    only = OnlyCopy(grid, parity)
    grid["root"].send(signal.SIGSTOP)
    only.pilot.send(signal.SIGINT).exits(130, "cannot be drained now")
    log = grid.folder / AWKWARD / f"pilot-{only.slurm_id}.log"
    wait_until(lambda: "stays until it is drained" in log.read_text(), "the pilot declines to go")
    grid["root"].send(signal.SIGCONT)
    pilot = only.start_pilot(idle="1h")
    pilot.says(f"pilot {only.slurm_id} started")

    only.cluster.do("scancel", only.slurm_id)
    *_, key, _, _, _, kept = shlex.split(pilot.says(r"kept, .*`(gridnode --join .*)`, drain")[1])
    assert f"is kept as {grid.folder / kept}\n" in log.read_text()
    assert not [*only.campus.scratch.iterdir(), *grid.folder.rglob("injected")]
    pilot.send(signal.SIGINT).exits(130)
    grid.grow("roomy", prefix=only.cluster.prefix, devices="none")
    grid.grow("back", prefix=only.cluster.prefix, devices="none", key=key, state=kept)
    grid.ctl("drain", "back").exits()
    only.check_results()


def test_a_state_folder_that_cannot_be_moved_stays_where_it_is(grid, parity):
    only = OnlyCopy(grid, parity)
    (link,) = (grid.folder / AWKWARD).glob("*.state")
    link.with_suffix(".state.part").touch()  # in the copy's way
    only.cluster.do("scancel", only.slurm_id)
    only.pilot.says(f"pilot {only.slurm_id} kept")
    assert f"stays in {link.readlink()} on " in link.with_name(f"pilot-{only.slurm_id}.log").read_text()
    assert [link.readlink()] == list(only.campus.scratch.iterdir())
    grid.grow("back", prefix=only.cluster.prefix, devices="none", state=link)
    only.check_results()


def test_a_pilot_goes_by_the_cores_and_the_time_that_it_is_granted(grid, campus, parity):
    # With echo for gridnode, the pilot's log shows the node's options.
    keys = {"gridnode": "/bin/echo", "folder": "pilots", "time": "1h", "sbatch_options": ["--exclusive"]}
    site = {"name": "busy", "cores": 1, "slurm": {**keys, "conf": str(campus.busy.conf)}}
    pilot = grid.ctl("pilot", write_sites(grid, site), every="0.5s")
    grid.submit(parity.path)
    number = pilot.says(r"pilot (\d+) submitted")[1]
    campus.busy.do("scontrol", "update", f"JobId={number}", "TimeLimit=10")
    campus.busy.do("scancel", *reversed(campus.rivals))
    pilot.says(f"pilot {number} ended")
    wait_until(lambda: not list(grid.folder.glob(f"pilots/*-{number}.key")), "its key is deleted")
    assert re.search(rf"-{number} +machine +revoked", grid.ctl("key", "list").exits().printed)
    log = (grid.folder / "pilots" / f"pilot-{number}.log").read_text()
    threads, seconds = map(int, re.search(r"--threads (\d+) --leave-at \+(\d+)s", log).groups())
    assert threads == campus.busy.CORES
    assert 5 * 60 < seconds <= 8 * 60


def test_slurms_refusal_is_passed_on(grid, campus, parity):
    site = {"name": "quiet", "cores": 1, "slurm": {"partition": "nowhere", "conf": str(campus.quiet.conf)}}
    pilot = grid.ctl("pilot", write_sites(grid, site), every="0.5s")
    grid.submit(parity.path)
    pilot.says("(?s)quiet: no new pilots for 10.*invalid partition")


def test_pilots_that_cannot_work_are_reported(grid, campus, parity):
    def start(**keys):
        site = {"name": "quiet", "cores": 1, "slurm": {"conf": str(campus.quiet.conf), "folder": "pilots", **keys}}
        return grid.ctl("pilot", write_sites(grid, site), every="0.5s")

    start(gridnode="/missing/gridnode").exits(2, "there is no /missing/gridnode")
    pilot = start(node_options=["--no-such-option"])
    grid.submit(parity.path)
    log = pilot.says(r"no new pilots .* ended without joining; see (\S+)")[1]
    assert "--no-such-option" in (grid.folder / log).read_text()


def test_sites_without_slurm_are_refused(grid):
    sites = write_sites(grid, {"name": "lab", "cores": 4})
    grid.run("gridctl", "pilot", sites).exits(2, "no site has a 'slurm' key")


@pytest.mark.long
def test_pilots_behind_a_firewall_work_and_leave_in_good_order(grid, parity):
    slurm.skip_unless_possible()
    lab = firewalls.Lab(grid)
    (cluster,) = slurm.start_clusters(grid, "walled")
    lab.behind_firewall(cluster.prefix)
    scratch = grid.folder / "scratch"
    scratch.mkdir()
    grid.env |= {"HOME": str(grid.folder), "TMPDIR": str(scratch), "PATH": slurm.PATH}
    root = grid.found(prefix=lab.prefix, listen=f"{firewalls.LAB}:7470", **GENTLE)
    keys = {"conf": str(cluster.conf), "time": "10m", "node_options": ["--cpu-limit", "5"]}
    sites = write_sites(grid, {"name": "walled", "cores": 1, "slurm": keys})
    command = [BIN / "gridctl", "pilot", sites, "--grid", root.address, "--every", "0.5s", "--idle", "2s"]
    grid.spawn([*cluster.prefix, *command], "pilot").says("walled: a queue wait")
    grid.submit(parity.path, set="needs.cores=2")
    (name,) = grid.until(lambda status: len(status.working) == 2, "the pilot works").working - {"root"}
    root.says(f"{name} joins from 192.0.2.2:\\d+, where it cannot be dialled")
    summary = parity.finish(sets=["needs.cores=2"])
    assert (summary["rollbacks"], len(summary["nodes"])) == (0, 2)
    wait_until(lambda: set(cluster.pilots()) == {"COMPLETED"}, "the pilot is gone")
    root.says(f"{name} has left")
    assert not [*scratch.iterdir()]
