"""Upgrades to a release of another protocol version, and telling builds apart."""

import re
import shutil
import signal
import subprocess

import harness
import pytest
from harness import BIN, ROOT
from models import GENTLE

OLD = BIN / "tests/system"  # these speak protocol version 1
QUICK = {"timeout": 1, **GENTLE}
VERSIONS = r"it speaks protocol version 1 and this program version \d+"


@pytest.fixture(name="old_programs")
def needs_old_programs():
    if not (OLD / "gridnode").exists():
        pytest.skip("needs a build with -Dtests=enabled")


@pytest.mark.usefixtures("old_programs")
def test_a_rolling_upgrade_neither_forks_a_job_nor_redoes_it(grid, parity, monkeypatch):
    with monkeypatch.context() as before:
        before.setattr(harness, "BIN", OLD)
        first = grid.found(name="server1", program=OLD / "gridnode", **QUICK)
        grid.join("server2", "desk", program=OLD / "gridnode", **QUICK)
        number = grid.submit(parity.path, min_nodes=3)
        grid.until_working(grid.nodes)
        for name, options in ("server1", {}), ("desk", {"join": grid["server2"].address}):
            grid.dismiss(name)
            upgraded = grid.start(name, **options, **QUICK)
            upgraded.says(f"waiting until the node at {grid['server2'].address} is upgraded or stopped: {VERSIONS}")
        saved = grid.until_checkpoint(grid.until_working(["server2"], via="server2").job["step"], via="server2")
        assert "is the root" not in grid["server1"].log + grid["desk"].log
    waiting = [grid[name].send(signal.SIGSTOP) for name in ("server1", "desk")]  # however long the restart takes
    grid.dismiss("server2")
    grid.start("server2", join=first.address, **QUICK).says("waiting for the grid|is the root")
    for node in waiting:
        node.send(signal.SIGCONT)
    status = grid.until_working(grid.nodes)
    assert [job["id"] for job in status.jobs] == [number]
    steps = [int(step) for node in grid.living() for step in re.findall(r"is running at step (\d+)", node.log)]
    assert min(steps) >= saved
    parity.finish()


@pytest.mark.usefixtures("old_programs")
def test_clients_and_new_machines_are_refused_by_a_grid_of_another_version(grid):
    old = grid.found(program=OLD / "gridnode", devices="none")
    grid.start("fresh", join=old.address, devices="none").exits(3, f"{old.address}: {VERSIONS}")
    grid.ctl("jobs").exits(3, VERSIONS)
    grid.run("gridtop", old.address, once=True).exits(3, VERSIONS)


def test_a_node_with_a_history_still_exits_for_a_wrong_key(grid):
    root = grid.found(devices="none")
    grid.grow("other", devices="none")
    grid.dismiss("other", "root")
    grid.found(key=grid.folder / "new.key", devices="none")
    grid.start("other", join=root.address, devices="none").exits(3, "refuses our key")


def test_the_programs_and_gridtop_name_the_same_build(grid):
    grid.found(devices="none")
    node = grid.until_members(["root"]).nodes["root"]
    assert re.fullmatch(r"(src-)?[0-9a-f]{10,}(-dirty)?", node["build"])
    for program in "gridnode", "gridctl", "gridtop":
        printed = grid.run(program, "--version").exits().printed
        assert printed == f"{program} {node['version']} (protocol {node['protocol']}, build {node['build']})\n"


def test_a_source_archive_is_known_by_its_content(tmp_path):
    def build_id():
        return subprocess.run([tmp_path / "tools/build-id"], capture_output=True, text=True, check=True).stdout

    for folder in "kernels", "src", "tools/gridctl", "tools/gridtop":
        (tmp_path / folder).mkdir(parents=True)
    for file in "meson.build", "tools/build-id":
        shutil.copy(ROOT / file, tmp_path / file)
    first = build_id()
    assert re.fullmatch(r"src-[0-9a-f]{10}\n", first)
    assert build_id() == first
    (tmp_path / "src/patch.c").write_text("int patched;")
    assert build_id() != first
