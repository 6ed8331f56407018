"""gridctl selftest: where its known answers come from, and what it says of good and bad devices."""

import json
import re
import signal
from pathlib import Path

import pytest
from harness import BIN, wait_until
from selftest_models import JOBS, MODELS, answers

HEAT_BITS = ("selftest", "--job", "heat", "--only", "bits")


def runs_of(process):
    (device,) = json.loads(process.printed)["devices"]
    return {(run["job"], run["way"]): run for run in device["runs"]}


def altered_gridctl(grid, old, new):
    """A copy of the program with a change in one of its built-in jobs."""
    program, path = (BIN / "gridctl").read_bytes(), grid.folder / "gridctl"
    assert old.encode() in program and len(old) == len(new)
    path.write_bytes(program.replace(old.encode(), new.encode()))
    path.chmod(0o755)
    return path


def odd_card(fault):
    """The environment for two devices, of which the first has that fault."""
    return {"POCL_DEVICES": "pthread pthread", "LD_PRELOAD": str(BIN / "tests/system/odd_card.so"), "ODD_CARD": fault}


@pytest.mark.parametrize("name", MODELS)
def test_a_known_answer_is_numpys(name):
    assert answers(name) in (JOBS / f"{name}.yaml").read_text().splitlines()


def test_numpy_lacks_only_the_maths_functions():
    assert {path.stem for path in JOBS.iterdir()} - set(MODELS) == {"maths32", "maths64"}


@pytest.mark.sanitize
def test_the_quick_test_checks_bits_and_gives_a_rate(grid):
    (grid.folder / "tmp").mkdir()
    env = {"TMPDIR": str(grid.folder / "tmp"), "GRID_DRIVER": "cpu"}
    process = grid.run("gridctl", "selftest", "--quick", "--json", "--memory", "32M", env=env).exits(0)
    runs = runs_of(process)
    assert list(runs) == [("heat", "plain"), ("samples", "plain"), ("heat", "timed")]
    assert all(run["result"] == "ok" and run["found"] == run["expected"] for run in runs.values())
    timed, copy_rate = runs["heat", "timed"], json.loads(process.printed)["devices"][0]["copy_bytes_per_second"]
    assert (timed["side"], timed["least_bytes"]) == (128, 8)
    assert timed["share_of_copy"] == pytest.approx(8 * timed["cells_per_second"] / copy_rate)
    assert not list((grid.folder / "tmp").iterdir())


@pytest.mark.long
def test_a_gpu_runs_a_job_in_three_ways(grid):
    runs = runs_of(grid.run("gridctl", *HEAT_BITS, "--json", env={"GRID_DRIVER": "gpu"}).exits(0))
    found = [(way, run["result"], run["pass_steps"] > 1) for (_, way), run in runs.items()]
    assert found == [("plain", "ok", False), ("fused", "ok", True), ("patches", "ok", True)]


def test_the_maths_functions_give_their_answer(grid):
    runs = runs_of(grid.run("gridctl", "selftest", "--job", "maths32", "--json").exits(0))
    assert runs["maths32", "plain"]["result"] == "ok"


def test_other_bits_fail(grid):
    right = answers("heat").split()[3]
    process = grid.spawn([altered_gridctl(grid, right, 16 * "0"), *HEAT_BITS], "altered").exits(1, "fails on 1 of 1")
    assert re.search(f"heat +plain +wrong +the hash of its fields is {right}, not 0{{16}}\n", process.printed)


def test_a_crash_spares_the_next_device(grid):
    process = grid.run("gridctl", *HEAT_BITS, env=odd_card("crashes")).exits(1, "fails on 1 of 2 devices")
    assert re.search("failed .*died of SIGABRT.*Device 0 FAILS.*Device 1 passes: 1 ok", process.printed, re.DOTALL)


@pytest.mark.long
def test_a_hang_ends_the_turn_of_that_device_only(grid):
    process = grid.run("gridctl", "selftest", "--timeout", "15s", env=odd_card("hangs")).exits(1, "1 of 2 devices")
    assert "has not answered for 15s" in process.printed
    assert "Device 0 FAILS: 0 ok, 0 skipped, 0 wrong, 1 failed" in process.printed
    assert re.search("skipped .*has no compiler\nDevice 1 ran no job", process.printed)


def test_an_interrupt_leaves_nothing_behind(grid):
    (grid.folder / "tmp").mkdir()
    process = grid.run("gridctl", "selftest", env=odd_card("hangs") | {"TMPDIR": str(grid.folder / "tmp")})
    wait_until(lambda: "Device 0:" in process.printed, "the first device's turn")
    (worker,) = wait_until(process.children, "a worker has started")
    process.send(signal.SIGINT).exits(130)
    wait_until(lambda: not Path(f"/proc/{worker}").exists(), "the worker is gone")
    assert not list((grid.folder / "tmp").iterdir())


def test_an_unfit_device_skips_the_job(grid):
    process = grid.run("gridctl", *HEAT_BITS, "--devices", "0", env=odd_card("flushes")).exits(0)
    assert re.search("heat +plain +skipped .*has no denormal floats.*\nDevice 0 ran no job.*\n$", process.printed)


@pytest.mark.sanitize
def test_wrong_usage_and_a_missing_device_are_exit_2(grid):
    for arguments, words in (
        (["--job", "hat"], "no job 'hat'; choose from heat, d3q19"),
        (["--only", "speed"], "--only takes bits or rates"),
        (["--only", "rates", "--job", "edges"], "none of these jobs is timed"),
        (["--devices", "0,x"], "--devices takes"),
        (["--devices", "99"], "there is no device 99"),
    ):
        assert not grid.run("gridctl", "selftest", *arguments).exits(2, words).printed
    grid.run("gridctl", "selftest", env={"OCL_ICD_VENDORS": str(grid.folder / "logs")}).exits(2, "no OpenCL device")


@pytest.mark.thorough
@pytest.mark.parametrize("name", sorted(path.stem for path in JOBS.iterdir()))
@pytest.mark.parametrize("driver", ["cpu", "gpu"])
def test_both_drivers_give_each_answer(grid, driver, name):
    arguments = ("--job", name, "--memory", "200M", "--warm-up", "1ms", "--json")
    runs = runs_of(grid.run("gridctl", "selftest", *arguments, env={"GRID_DRIVER": driver}).exits(0))
    assert {run["result"] for run in runs.values()} == {"ok"}
    assert ((name, "patches") in runs) == (driver == "gpu" and name in MODELS)


@pytest.mark.thorough
def test_wrong_arithmetic_fails(grid):
    process = grid.run("gridctl", *HEAT_BITS, env={"POCL_EXTRA_BUILD_FLAGS": "-cl-fast-relaxed-math"}).exits(1)
    assert re.search("wrong .*fails the known-answer test", process.printed)


@pytest.mark.thorough
def test_a_timed_job_is_checked_in_all_of_its_cells(grid):
    """Only cells past the small cube's side get another value, and they come after their twins."""
    program = altered_gridctl(grid, "{ NEXT(u) = 1 + ripple(I, J, K); }", "{NEXT(u)=1+ripple(I,J,K)+(K==90);}")
    process = grid.spawn([program, "selftest", "--job", "heat", "--memory", "32M"], "altered").exits(1)
    assert re.search("plain +ok.*timed +wrong +cells that must be equal differ", process.printed, re.DOTALL)


@pytest.mark.thorough
def test_a_device_that_is_unfit_for_exact_maths_is_timed_with_fast_maths(grid):
    arguments = ("--quick", "--only", "rates", "--memory", "32M", "--devices", "0", "--json")
    runs = runs_of(grid.run("gridctl", "selftest", *arguments, env=odd_card("flushes")).exits(0))
    assert runs["heat", "timed"]["result"] == "skipped"
    assert runs["heat", "fast"]["cells_per_second"] > 0 and runs["heat", "fast"]["found"] is None
