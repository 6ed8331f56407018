"""What the programs say: help, progress, and the cause and exit code for each kind of bad input."""

import contextlib
import fcntl
import os
import re
import select
import signal
import socket
import struct
import termios

import numpy as np
import pytest
from harness import new_address, wait_until
from models import GENTLE

GOOD_JOB = """\
steps: 3
radius: 1
boundary: clamp
fields:
  u: {from: u0.npy}
kernel: job.cl
"""
GOOD_KERNEL = "// a comment\nSTAGE(update) {\n    NEXT(u) = u(1,0);\n}\n"


@pytest.fixture
def job(grid):
    np.save(grid.folder / "u0.npy", np.zeros((6, 8), np.float32))
    (grid.folder / "job.cl").write_text(GOOD_KERNEL)
    (grid.folder / "job.yaml").write_text(GOOD_JOB)
    return grid.folder / "job.yaml"


def assert_refused(grid, job, *patterns, **options):
    grid.start("root", job, **options).exits(2, *patterns)
    assert not list(grid.out.glob("*.npy"))


@pytest.mark.parametrize("program", ["gridnode", "gridtop", "gridctl"])
def test_help_version_and_unknown_options(grid, program):
    assert "--key" in grid.run(program, "--help").exits(0).printed
    assert re.search(r"\d+\.\d+\.\d+", grid.run(program, "--version").exits(0).printed)
    grid.run(program, "--kye", "x").exits(2, "--kye", "--key|--help")


def test_listed_devices_can_be_chosen_by_number(grid):
    number, name = re.match(
        r"(\d+) +[cg]pu +(.+?)  \(", grid.run("gridnode", "--list-devices").exits().printed
    ).groups()
    grid.found(devices=number)
    grid.until(lambda status: status.nodes["root"]["devices"] == [name], "the device is lent")


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("old", "new", "pattern"),
    [
        ("radius", "raduis", r"job.yaml:2.*raduis.*radius"),
        ("radius: 1", "steps: 4", r"job.yaml:2.*steps"),
        ("steps: 3\n", "", "steps"),
        ("steps: 3", "steps: -3", r"job.yaml:1.*steps"),
        ("steps: 3", "steps: [3", r"job.yaml:\d"),
        ("radius: 1", "radius: 17", "radius.*16"),
        ("boundary: clamp\n", "", "boundary"),
        ("clamp", "clmap", "clmap.*clamp"),
        ("clamp", "[[periodic, clamp], clamp]", "periodic"),
        ("from: u0.npy}", "}\nshape: [100000, 100000, 100000]", r"2\^44|2⁴⁴|17,?592"),
        ("steps: 3", "steps: 3\nshape: [8, 6]", "u0.npy.*6.*8"),
        ("steps: 3", "steps: " + "[" * 40 + "]" * 40, "32"),
        ("u0.npy", "absent.npy", "absent.npy.*No such file"),
        ("job.cl", "absent.cl", "absent.cl.*No such file"),
        ("  u:", "  half:", "half"),
        (GOOD_JOB, "", "empty"),
    ],
    ids=lambda text: re.sub(r"\W+", " ", text)[:20],
)
def test_bad_job_files(grid, job, old, new, pattern):
    job.write_text(GOOD_JOB.replace(old, new))
    assert_refused(grid, job, pattern)


@pytest.mark.parametrize(
    ("old", "new", "pattern"),
    [
        pytest.param("u(1,0)", "u(1,0) + alhpa", r"job.cl:3.*alhpa", marks=pytest.mark.sanitize),
        ("u(1,0)", "u(1)", r"job.cl:3.*offset for each axis"),
        ("update", "updaet", "update"),
    ],
)
def test_bad_kernels(grid, job, old, new, pattern):
    (grid.folder / "job.cl").write_text(GOOD_KERNEL.replace(old, new))
    assert_refused(grid, job, pattern, min_nodes=2)


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("spoil", "pattern"),
    [
        (lambda path: path.write_text("1,2,3\n" * 20), "not a.* .npy|not a NumPy"),
        (lambda path: path.write_bytes(path.read_bytes()[:-5]), "short|truncated"),
        (lambda path: np.save(path, np.zeros((6, 8), complex)), "complex|c16"),
        (lambda path: np.save(path, np.zeros((2, 2, 2, 2))), "axes"),
        (lambda path: np.save(path, np.full((6, 8), 1e300)), "1e.?300"),
        (lambda path: np.save(path, np.full((6, 8), np.nan)), "allow_nan"),
    ],
    ids=["text", "cut short", "complex", "four axes", "out of range", "NaN"],
)
def test_bad_arrays(grid, job, spoil, pattern):
    spoil(grid.folder / "u0.npy")
    assert_refused(grid, job, "u0.npy", pattern)


@pytest.mark.sanitize
@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("threads", "0"),
        ("cpu_limit", "101"),
        ("fanout", "many"),
        ("memory", "8X"),
        ("timeout", "-1"),
        ("devices", "fpga"),
        ("devices", "99"),
        ("listen", "127.0.0.1:70000"),
        ("join", "[::1"),
        ("leave_at", "teatime"),
        ("leave_at", "2001-01-01T00:00:00Z"),
        ("set", "steps"),
        ("set", "stpes=4"),
        ("zone", ""),
    ],
)
def test_bad_options(grid, job, option, value):
    assert_refused(grid, job, "--" + option.replace("_", "-"), **{option: value})


def test_a_missing_job_file_and_options_that_need_one(grid):
    assert_refused(grid, "absent.yaml", "absent.yaml.*No such file")
    assert_refused(grid, None, "JOB", restart=True)


def test_a_missing_or_broken_key(grid):
    assert_refused(grid, None, str(grid.key), join=new_address())
    grid.key.write_text("not a key\n")
    assert_refused(grid, None, str(grid.key))


def test_a_taken_port(grid, job):
    address = new_address()
    host, port = address.split(":")
    with socket.create_server((host, int(port))):
        assert_refused(grid, job, port, "in use|taken", "--listen", f"gridctl submit .* --wait.* --grid {address}", listen=address)


def test_a_join_that_cannot_work_says_why(grid):
    root = grid.found(devices="none")
    (grid.folder / "other-key").write_text("1" * 64)
    grid.join("stranger", key="other-key", devices="none")[0].exits(3, f"{root.address}.*key")
    address = new_address()
    grid.start("alone", listen=address, join=address, devices="none").says("--join names only this node")


def test_guessed_options_and_commands_get_the_real_ones(grid, job):
    assert_refused(grid, job, "--set KEY=VALUE", steps=10)
    grid.run("gridctl", "status").exits(2, "jobs +list the jobs")


def test_a_state_folder_that_another_node_holds(grid):
    state = grid.found(name="first", devices="none").state
    assert_refused(grid, None, str(state), "--state", state=state)


def test_no_opencl_device(grid, job):
    (grid.folder / "vendors").mkdir()
    env = {"OCL_ICD_VENDORS": str(grid.folder / "vendors")}
    assert_refused(grid, job, "no OpenCL device", "pocl", "--devices none", env=env)
    assert "no OpenCL device" in grid.run("gridnode", "--list-devices", env=env).exits().printed
    grid.found(devices="none", env=env)
    grid.until_members(["root"])


def test_an_output_folder_that_cannot_be_written(grid, job):
    """Permissions would not stop root, but a file in the way does."""
    assert_refused(grid, job, "job.cl/out", "--output", output=grid.folder / "job.cl/out", min_nodes=2)


def test_a_grid_that_cannot_be_reached(grid):
    gone = grid.found(devices="none")
    gone.kill()
    for client in [grid.run("gridtop", gone.address, once=True), grid.ctl("jobs", via="root")]:
        client.exits(3, gone.address)


def test_progress_is_a_bar_on_a_terminal(grid, parity):
    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 120, 0, 0))
    shown = bytearray()

    def shows(pattern):
        with contextlib.suppress(OSError):  # the end of a terminal's output is an error
            while select.select([screen], [], [], 0)[0]:
                shown.extend(os.read(screen, 4096))
        return re.search(pattern, shown)

    root = grid.start("root", parity.path, popen={"stderr": terminal}, env={"TERM": "xterm"}, **GENTLE)
    os.close(terminal)
    wait_until(lambda: shows(rb"\r\x1b\[K\[-{20}\] +0% parity: step \d+ of \d+, .* cells/s, .* left"), "a bar shows")
    root.send(signal.SIGINT).exits(130)
    assert shows(rb"paused at step \d+; the same command carries on\r\n")
    assert b"%" not in shown.rsplit(b"\n", 1)[1], "the bar is left on the screen"
    os.close(screen)


def test_progress_is_plain_lines_in_a_file(grid, parity):
    root = grid.found(parity.path, **GENTLE)
    root.says(r"\n +0% parity: step \d+ of \d+, .* cells/s")
    assert b"\r" not in root.files["stderr"].read_bytes()
    assert "\x1b" not in root.log
    assert not root.printed


@pytest.mark.parametrize(("given", "meant"), [("--mem", "--memory"), ("--out", "--output"), ("--cpu", "--cpu-limit")])
def test_a_shortened_option_is_refused_with_its_full_name(grid, given, meant):
    grid.run("gridnode", given, "4").exits(2, f"did you mean {meant}")
