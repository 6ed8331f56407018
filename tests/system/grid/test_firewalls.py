"""Nodes that nobody can dial. They are given no option but --join."""

import subprocess

import pytest
from firewalls import LAB, PRIVATE, Lab
from harness import wait_until
from models import GENTLE, write_job


@pytest.fixture
def lab(grid):
    return Lab(grid)


def found(grid, lab, **options):
    grid.found(prefix=lab.prefix, listen=f"{LAB}:7001", **options)


def join(grid, name, prefix, **options):
    node = grid.start(name, prefix=prefix, listen=None, join=f"{LAB}:7001", **GENTLE | options)
    node.address = "127.0.0.1"
    return node


def test_two_nodes_with_one_private_address_take_the_input_and_give_the_results(grid, lab, parity):
    found(grid, lab, devices="none")
    for name in "home1", "home2":
        join(grid, name, lab.behind_nat())
    status = grid.until_members(grid.nodes)
    assert [node["address"].partition("~")[0] for node in status.nodes.values()][1:] == [f"{PRIVATE}:7470"] * 2
    sets = ["steps=50", "checkpoint.copies=1"]
    grid.ctl("submit", parity.path, min_nodes=3, set=sets, wait=True, output=grid.out).exits()
    parity.check(50)
    assert {node["name"] for node in grid.summary()["nodes"] if node["cell_updates"]} == {"home1", "home2"}
    assert "lost" not in grid["root"].log


@pytest.mark.long
def test_a_job_outlives_the_root_that_relays_and_waits_while_no_node_can_be_dialled(grid, lab, parity):
    found(grid, lab, devices="none", timeout=4)
    join(grid, "first", lab.behind_firewall())
    grid.until_members(grid.nodes)
    grid.grow("spare", prefix=lab.prefix, listen=f"{LAB}:7002", devices="none")
    join(grid, "second", lab.behind_nat())
    grid.submit(parity.path, min_nodes=4)
    assert grid.until_working(["first", "second"]).nodes["first"]["parent"] == "root"
    saved = grid.until_checkpoint()
    grid.kill("root")
    status = grid.until_members(["spare", "first", "second"], via="first")
    assert (status.root, status.nodes["first"]["parent"]) == ("spare", "spare")
    grid.until_checkpoint(after=max(saved, status.job["step"]), via="spare")
    assert not any("joins it again" in grid[name].log for name in ("first", "second"))
    grid.kill("spare")
    for name in "first", "second":
        grid[name].says("every member that can be dialled is lost")
    grid.start("root", prefix=lab.prefix, listen=f"{LAB}:7001", devices="none")
    grid.until_working(["first", "second"], via="root")
    parity.finish(via="root")
    assert not any("the root of" in grid[name].log or "now the root" in grid[name].log for name in ("first", "second"))


@pytest.mark.long
def test_nodes_behind_one_firewall_dial_each_other(grid, lab, parity):
    found(grid, lab, devices="none")
    site = lab.behind_firewall()
    for name, port in ("inner1", 7001), ("inner2", 7002):
        grid.join(name, prefix=site, listen=f"192.0.2.2:{port}", **GENTLE)
    grid.submit(parity.path, min_nodes=3)
    grid.until_working(["inner1", "inner2"])
    connections = [*site, "ss", "--no-header", "--tcp", "state", "established", "dst", "192.0.2.2:7002"]
    wait_until(lambda: subprocess.check_output(connections), "one has dialled the other")
    parity.finish()


@pytest.mark.long
def test_the_files_of_a_flow_reach_and_leave_a_node_behind_nat(grid, lab):
    found(grid, lab, devices="none")
    join(grid, "home", lab.behind_nat(), devices="none", allow_commands=True)
    grid.until_members(grid.nodes)
    data = bytes(range(256)) * 4096
    (grid.folder / "data").write_bytes(data)
    tasks = [
        {"name": "copy", "run": "cat data data > twice", "inputs": ["data"], "outputs": ["twice"]},
        {"name": "again", "run": "cat twice data > thrice", "inputs": ["twice", "data"], "outputs": ["thrice"]},
    ]
    grid.ctl("submit", write_job(grid.folder, "flow", tasks=tasks), wait=True, output=grid.out).exits()
    assert (grid.out / "thrice").read_bytes() == data * 3
