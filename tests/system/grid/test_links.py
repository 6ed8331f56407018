"""Links and stalls are measured, and the split heeds them."""

import re

import pytest
from benchmark.relay import relay
from harness import new_address, stuttering
from models import GENTLE


def test_a_node_behind_a_slow_link_gives_its_blocks_up(grid, parity):
    del grid.env["GRID_SPLIT"]
    grid.found(parity.path, min_nodes=2, **GENTLE)
    address = new_address()
    with relay(new_address(), address, bytes_per_second=100e3) as advertised:
        grid.join("far", listen=address, advertise=advertised, cpu_limit=4)
        status = grid.until(lambda status: status.job.get("step") and len(status.working) == 1, "one node works")
        assert 0 < status.nodes["far"]["link"]["bytes_per_second"] < 200e3
        assert status.job["rollbacks"] == 0


def test_gridtop_says_why_a_node_is_left_out(grid, parity):
    del grid.env["GRID_SPLIT"]
    grid.found(parity.path, min_nodes=2)
    address = new_address()
    with relay(new_address(), address, bytes_per_second=100e3) as advertised:
        grid.join("far", listen=address, advertise=advertised)
        status = grid.until(lambda status: status.job.get("step") and len(status.working) == 1, "one node works")
        (idle,) = set(status.nodes) - status.working
        reason = r"left out: halos would come late over its link \(\d"
        grid.until(lambda status: re.match(reason, status.nodes[idle]["reason"] or ""), "the link is blamed")
        assert re.search(f"{idle} .*{reason}", grid.run("gridtop", grid["root"].address, once=True).exits().printed)


def test_a_node_that_stutters_loses_its_blocks_and_changes_no_bit(grid, parity):
    """Both are so slow that sharing pays, however fast the machine is."""
    del grid.env["GRID_SPLIT"]
    parity.launch("n1", cpu_limit=2)
    grid.until_checkpoint()
    with stuttering(*grid["n1"].children(), pause_s=1):
        grid.until_working(["root"])
        grid.until(lambda status: "left out: " in (status.nodes["n1"]["reason"] or ""), "gridtop says why")
        assert "lost n1" not in grid["root"].log
    parity.finish()


@pytest.mark.long
def test_a_moments_job_that_waits_for_nodes_uses_them_all(grid, parity):
    del grid.env["GRID_SPLIT"]
    root = grid.found(parity.path, min_nodes=3, set="steps=1")
    grid.join("n1", "n2")
    root.exits(0)
    parity.check(1)
    assert {node["name"] for node in grid.summary()["nodes"] if node["cell_updates"]} == {"root", "n1", "n2"}
