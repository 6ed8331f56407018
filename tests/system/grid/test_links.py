"""Links are measured, and the split heeds them."""

from benchmark.relay import relay
from harness import new_address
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
