"""What an operator meets: metrics, draining, early refusals, and the installed product."""

import http.client
import re
import shlex
import shutil
import signal
import socket
import subprocess
from contextlib import ExitStack

import pytest
from harness import BIN, HOST, PATIENCE_S, ROOT, new_address

BAD_JOB = "shape: [8]\nsteps: 1\nfields: {u: {}}\nsource: 'STAGE(update) { NEXT(u) = undeclared; }'\n"
PROGRAMS = ("gridnode", "gridctl", "gridtop")


def start_with_metrics(grid, job=None, **options):
    node = grid.found(job, metrics=f"{HOST}:0", **options)
    return int(node.says(r"/metrics on port (\d+)")[1])


def request(port, path="/metrics", method="GET"):
    connection = http.client.HTTPConnection(HOST, port, timeout=PATIENCE_S)
    connection.request(method, path)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


@pytest.mark.sanitize
def test_metrics_describe_nodes_and_jobs(grid, parity):
    port = start_with_metrics(grid, parity.path, zone='a "b" \\ \udcff', cpu_limit=20)
    grid.until_checkpoint()
    status, page = request(port)
    assert status == 200
    samples = dict(line.rsplit(" ", 1) for line in page.splitlines() if not line.startswith("#"))
    assert samples["gridnode_root"] == samples['gridnode_nodes{state="working"}'] == "1"
    assert samples[r'gridnode_node_cells{node="root",zone="a \"b\" \\ \\xff"}'] == str(parity.CELLS)
    assert re.search(r'^gridnode_job_state\{id="\d+",name="parity",.*state="running"\} 1$', page, re.MULTILINE)
    assert re.search(r"^gridnode_job_saved_steps\{.*\} [1-9]", page, re.MULTILINE)
    assert all(f"# TYPE {sample.split('{')[0]} " in page for sample in samples)
    if shutil.which("promtool"):
        subprocess.run(["promtool", "check", "metrics"], input=page.encode(), check=True)


@pytest.mark.sanitize
def test_callers_that_stall_or_err_do_not_stop_a_scrape(grid):
    port = start_with_metrics(grid, devices="none")
    with ExitStack() as stack:
        callers = [stack.enter_context(socket.create_connection((HOST, port), PATIENCE_S)) for _ in range(40)]
        callers[-1].sendall(b"GET /met")
        callers[-3].sendall(b"GET /" + b"x" * 16384)
        assert callers[-3].recv(100).startswith(b"HTTP/1.1 414")
        callers[-2].sendall(b"GET /metrics HTTP/1.1\r\nCookie: " + b"x" * 16384)
        assert callers[-2].recv(100).startswith(b"HTTP/1.1 431")
        assert callers[0].recv(1) == b""
        assert request(port, "/")[0] == 404
        assert request(port, method="DELETE")[0] == 405
        assert request(port, method="HEAD") == (200, "")
        callers[-1].sendall(b"rics?x=1 HTTP/1.0\r\n\r\n")
        assert callers[-1].recv(100).startswith(b"HTTP/1.1 200")
    grid.start("second", metrics=f"{HOST}:{port}", devices="none").exits(2, "in use; give --metrics another address")
    grid.dismiss()


def test_scrapers_that_arrive_together_are_all_served(grid):
    port = start_with_metrics(grid, devices="none")
    with ExitStack() as stack:
        grid["root"].popen.send_signal(signal.SIGSTOP)
        stack.callback(grid["root"].popen.send_signal, signal.SIGCONT)
        callers = [stack.enter_context(socket.create_connection((HOST, port), PATIENCE_S)) for _ in range(16)]
        for caller in callers:
            caller.sendall(b"GET /metrics HTTP/1.0\r\n\r\n")
        grid["root"].popen.send_signal(signal.SIGCONT)
        assert all(caller.recv(100).startswith(b"HTTP/1.1 200") for caller in callers)


@pytest.mark.sanitize
def test_the_last_node_is_drained_only_once_another_has_its_job(grid, parity):
    root = grid.found(cpu_limit=20)
    grid.submit(parity.path)
    step = grid.until_progress().job["step"]
    drain = grid.ctl("drain", "root")
    drain.says("root must stay on: .*only")
    grid.join("n1", devices="none")
    drain.exits(0, "may be switched off")
    root.exits(0)
    assert grid.until_checkpoint() >= step


def test_submit_refuses_a_kernel_that_does_not_compile_if_it_can_tell(grid):
    root = grid.found(devices="none")
    job = grid.folder / "bad.yaml"
    job.write_text(BAD_JOB)
    grid.ctl("submit", job).exits(2, "does not compile", "undeclared")
    assert not grid.until_members(["root"]).jobs
    (grid.folder / "no-drivers").mkdir()
    no_device = {"OCL_ICD_VENDORS": str(grid.folder / "no-drivers")}
    assert grid.run("gridctl", "submit", job, grid=root.address, env=no_device).exits().printed.strip().isdigit()


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def test_an_installation_runs_an_example_and_documents_every_option(grid):
    output_of("meson", "install", "-C", BIN, "--no-rebuild", "--destdir", grid.folder / "root")
    prefix = next(grid.folder.glob("root/**/bin/gridnode")).parents[1]
    job = prefix / "share/doc/gridnode/examples/heat/heat.yaml"
    grid.start("root", job, program=prefix / "bin/gridnode", set=["shape=[16,16,16]", "steps=5"]).exits(0)
    assert grid.summary()["steps"] == 5
    assert (prefix / "share/doc/gridnode/CHANGELOG.md").exists()
    for program in PROGRAMS:
        page = (prefix / f"share/man/man1/{program}.1").read_text().replace(r"\-", "-")
        overview = output_of(BIN / program, "--help")
        commands = re.findall(r"^  ([a-z]+) ", overview, re.MULTILINE) if program == "gridctl" else []
        assert all(f".SS gridctl {command} " in page for command in commands)
        texts = overview + "".join(output_of(BIN / program, command, "--help") for command in commands)
        options = re.findall(r"^  (?:-h,|   ) (--\S+)", texts, re.MULTILINE)
        assert {"--key=FILE", "--help", "--version"} <= set(options)
        assert all(rf"\fB{option}\fR" in page for option in options)
        assert (prefix / "share/bash-completion/completions" / program).exists()


def test_the_service_s_sample_options_are_understood(grid):
    samples = re.findall(r'GRIDNODE_OPTIONS="(.+)"', (ROOT / "packaging/options").read_text())
    assert samples
    for sample in samples:
        # The missing key ends the node after it has read its options, and before it looks for the grid.
        grid.run("gridnode", *shlex.split(sample), listen=new_address()).exits(2, "cannot read the grid's key")


@pytest.mark.parametrize(
    ("line", "offers"),
    [
        ("gridnode --jo", ["--join"]),
        ("gridnode --restart jo", ["job.yaml", "jobs"]),
        ("gridnode --state jo", ["jobs"]),
        ("gridnode --threads jo", []),
        ("gridctl subm", ["submit"]),
        ("gridctl --grid lab1 submit --wa", ["--wait"]),
        ("gridctl submit --output = jo", ["jobs"]),
        ("gridctl check job.", ["job.yaml"]),
        ("gridtop --on", ["--once"]),
    ],
)
def test_completion(tmp_path, line, offers):
    (tmp_path / "job.yaml").touch()
    (tmp_path / "jobs").mkdir()
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _gridnode_complete "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    program, *typed = line.split()
    printed = output_of("bash", "-c", script, ROOT / "packaging/completion.sh", BIN / program, *typed, cwd=tmp_path)
    assert sorted(printed.split()) == offers
