"""What is interrupted leaves nothing behind."""

import signal
import sys

import footprint
import pytest
from harness import BIN, ROOT, new_address, wait_until


def until_all_is_gone(grid):
    wait_until(lambda: not footprint.parents(grid), "no process is left")


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_script_alone_ends_all_that_it_started(grid, number):
    node = f'setsid --wait "$1" --devices none --listen {new_address()} --state state'
    script = f"source tools/prepare.sh; cd \"$2\"; nodes() {{ ({node} & wait) }}; interruptibly nodes \"$1\""
    command = ["env", "--default-signal", f"--chdir={ROOT}", "bash", "-c", script, "bash", BIN / "gridnode", grid.folder]
    check = grid.spawn(command, "check")
    check.says("gridnode --join ")
    check.was_killed = True
    check.send(number).exits(-number)
    until_all_is_gone(grid)


def test_nodes_end_with_a_test_that_is_killed(grid):
    script = (
        "import pathlib, signal, sys, harness; inner = harness.Grid(pathlib.Path('inner').resolve()); "
        "inner.env['GRID_KEY_FILE'] = sys.argv[1]; inner.found(devices='none'); print('up', file=sys.stderr); signal.pause()"
    )
    (grid.folder / "inner").mkdir()
    test = grid.spawn([sys.executable, "-c", script, grid.key], "test", {"PYTHONPATH": str(ROOT / "tests/system")})
    test.says("up")
    assert len(footprint.parents(grid)) > 1
    test.kill()
    until_all_is_gone(grid)


def test_an_interrupted_check_removes_its_folder(grid):
    temporary = grid.folder / "tmp"
    temporary.mkdir()
    check = grid.run("gridctl", "check", ROOT / "examples/heat/heat.yaml", env={"TMPDIR": str(temporary)})
    wait_until(check.children, "the compiler runs")
    assert list(temporary.iterdir())
    check.send(signal.SIGTERM).exits(130, "interrupted")
    assert not list(temporary.iterdir())
