"""Joining a grid, and the tree that results."""

import socket
import stat

import pytest
from harness import new_address, stuttering
from models import ENDLESS, GENTLE, write_job


def test_no_parent_has_more_children_than_the_fanout(grid):
    grid.found(fanout=2, devices="none")
    for n in range(1, 7):
        grid.grow(f"n{n}", join=grid.living()[-1].address, devices="none")
    status = grid.until_members(grid.nodes, via="n6")
    assert sorted(len(status.children(name)) for name in status.nodes) == [0, 0, 0, 0, 2, 2, 2]
    order = [None, *status.nodes]
    assert all(order.index(node["parent"]) < order.index(name) for name, node in status.nodes.items())
    text = grid.run("gridtop", grid["n3"].address, once=True).exits().printed
    assert all(name in text for name in grid.nodes)


@pytest.mark.sanitize
def test_weights_add_up_and_decide_the_shares(grid, parity):
    grid.found(parity.path, min_nodes=4, fanout=2, devices="none")
    grid.grow("fast", cpu_limit=24)
    grid.grow("slow", "slow2", cpu_limit=3)

    def favours_the_fast(status):
        fast, slow = status.nodes["fast"], status.nodes["slow"]
        return fast["weight"] > 2 * slow["weight"] and fast["cells"] > 2 * slow["cells"] > 0

    status = grid.until(favours_the_fast, "the fast node has more weight and more cells")
    assert sum(node["cells"] for node in status.nodes.values()) == parity.CELLS
    assert status.nodes["root"]["cells"] == status.nodes["root"]["weight"] == 0
    for name, node in status.nodes.items():
        below = sum(status.nodes[child]["subtree_weight"] for child in status.children(name))
        assert node["subtree_weight"] == pytest.approx(node["weight"] + below, rel=1e-4)
    summary = parity.finish()
    assert summary["bytes"]["halo"] > 0
    assert sum(node["cell_updates"] for node in summary["nodes"]) == summary["steps"] * parity.CELLS
    grid.dismiss()


def test_a_node_that_was_slow_for_a_while_gets_work_again(grid):
    """With two blocks, a third of the other's weight is too little to get one."""
    source = "STAGE(update) { for (int n = 0; n < 500; n++) NEXT(u) = 3.9 * NEXT(u) * (1 - NEXT(u)); }"
    job = write_job(grid.folder, shape=[2048], steps=ENDLESS, fields={"u": {"value": 0.3}}, source=source)
    grid.found(job, min_nodes=2)
    grid.join("n1")
    grid.until_working(["root", "n1"])
    (worker,) = grid["n1"].children()
    with stuttering(worker, pause_s=0.03):
        grid.until(lambda status: status.working == {"root"}, "the slow node has lost its blocks")
    assert grid.until_working(["root", "n1"]).job["rollbacks"] == 0


def test_a_job_runs_over_ipv6(grid, parity):
    def free_address():
        with socket.socket(socket.AF_INET6) as probe:
            probe.bind(("::1", 0))
            return f"[::1]:{probe.getsockname()[1]}"

    try:
        address = free_address()
    except OSError:
        pytest.skip("this machine has no IPv6 loopback")
    root = grid.found(parity.path, listen=address, min_nodes=2, set="steps=50")
    grid.join("other", listen="[::1]:0")
    root.exits(0)
    parity.check(50)
    assert {node["name"] for node in grid.summary()["nodes"]} == {"root", "other"}


def test_join_takes_a_host_name_among_dead_and_repeated_addresses(grid):
    root = grid.start("root", listen="127.0.0.1:0", devices="none")
    port = root.says(r"--join 127\.0\.0\.1:(\d+)")[1]
    root.address = f"127.0.0.1:{port}"
    grid.join("other", join=[new_address(), f"localhost:{port}", f"localhost:{port}"], devices="none")
    grid.until_members(["root", "other"])


def test_a_node_waits_for_a_grid_that_is_not_up_yet(grid):
    grid.found(devices="none").kill()
    early = grid.start("early", join=grid["root"].address, devices="none")
    early.says(f"waiting for the grid at {grid['root'].address}: .")
    grid.found(devices="none")
    grid.until_members(["root", "early"])


def test_nodes_of_one_host_get_different_names(grid):
    grid.found(devices="none")
    for _ in range(2):
        grid.run("gridnode", join=grid["root"].address, listen=new_address(), devices="none")
    status = grid.until(lambda status: len(status.nodes) == 3, "three names are in")
    assert len([name for name in status.nodes if name.startswith(socket.gethostname().split(".")[0])]) == 2


@pytest.mark.sanitize
def test_only_holders_of_the_key_get_in(grid):
    root = grid.found(devices="none")
    assert stat.S_IMODE(grid.key.stat().st_mode) == 0o600
    assert grid.key.read_text().strip() not in root.log
    other_key = grid.folder / "other.key"
    grid.found(name="elsewhere", key=other_key, devices="none")
    grid.start("stranger", join=root.address, key=other_key, devices="none").exits(3, "key")
    grid.run("gridtop", root.address, once=True, key=other_key).exits(3, "key")
    grid.ctl("jobs", key=other_key).exits(3, "key")
    grid.until_members(["root"])
    grid.dismiss()


def test_joined_nodes_serve_the_next_job(grid, parity):
    root = grid.found(parity.path, min_nodes=2, set="steps=40")
    grid.join("helper", **GENTLE)
    root.exits(0)
    second = grid.folder / "second"
    options = {"min_nodes": 2, "set": "steps=30", "output": second, "restart": True, "devices": "none"}
    grid.start("root", parity.path, **options).exits(0)
    parity.check(30, second)
    assert grid["helper"].is_running
