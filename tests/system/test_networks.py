"""Two machines with a cable between them, made of network namespaces that nothing else can see."""

import shutil
import subprocess

import pytest
from harness import wait_until
from models import GENTLE

CUT = "table inet cut { chain in { type filter hook input priority 0; iifname cable drop; }; }"


class Machine:
    """Its namespaces last as long as the test's processes. Its host name resolves to 127.0.1.1, as on Debian."""

    def __init__(self, grid, name, host):
        self.host = host
        self.holder = grid.spawn(
            ["unshare", "--net", "--uts", "--mount", "sh", "-c", "echo in >&2; exec sleep 1d"], name
        )
        self.holder.says("^in\n")
        self.prefix = ["nsenter", "--target", str(self.holder.popen.pid), "--net", "--uts", "--mount"]
        hosts = grid.folder / f"hosts-{name}"
        hosts.write_text(f"127.0.0.1 localhost\n127.0.1.1 {name}\n")
        self.do("mount", "--bind", hosts, "/etc/hosts")
        self.do("hostname", name)

    def do(self, *command):
        subprocess.run([*self.prefix, *command], check=True)

    def plug_in(self):
        self.do("ip", "address", "add", f"{self.host}/24", "dev", "cable")
        for link in "lo", "cable":
            self.do("ip", "link", "set", link, "up")

    def place(self, port):
        return {"prefix": self.prefix, "listen": f"{self.host}:{port}", **GENTLE}


@pytest.fixture
def machines(grid):
    if not all(map(shutil.which, ["unshare", "nsenter", "ip", "nft"])):
        pytest.skip("needs util-linux, iproute2 and nftables")
    trial = ["unshare", "--net", "--uts", "--mount", "sh", "-c", f"ip link add type veth && nft '{CUT}'"]
    if subprocess.run(trial, capture_output=True, check=False).returncode:
        pytest.skip("needs the right to make network namespaces, as root has, and a kernel with veth and nftables")
    east, west = Machine(grid, "east", "192.0.2.1"), Machine(grid, "west", "192.0.2.2")
    east.do("ip", "link", "add", "cable", "type", "veth", "peer", "name", "cable", "netns", str(west.holder.popen.pid))
    east.plug_in()
    west.plug_in()
    return east, west


def test_both_sides_of_a_partition_go_on_and_then_merge(grid, parity, machines):
    east, west = machines
    grid.found(parity.path, min_nodes=4, timeout=2, zone="east", **east.place(7001))
    grid.join("east2", zone="east", **east.place(7002))
    grid.join("west1", zone="west", **west.place(7001))
    grid.join("west2", zone="west", **west.place(7002))
    grid.until_working(grid.nodes)
    saved = grid.until_checkpoint()
    for machine in machines:
        machine.do("nft", CUT)
    for side in ["root", "east2"], ["west1", "west2"]:
        assert grid.until_working(side, via=side[0]).job["checkpoint_step"] >= saved
    newest = max(grid.until_checkpoint(after=saved, via=name) for name in ("root", "west1"))
    for machine in machines:
        machine.do("nft", "delete table inet cut")
    status = grid.until_working(grid.nodes)
    assert len(status.jobs) == 1
    grid.until_checkpoint(after=newest)
    parity.finish(via="west2")


def test_by_default_nodes_advertise_their_address_on_the_route_to_the_grid(grid, parity, machines):
    east, west = machines
    root = grid.found(parity.path, min_nodes=3, set="steps=50", prefix=east.prefix, listen=None)
    root.says(f"--join {east.host}:7470 ")
    root.address = east.host
    grid.join("west1", prefix=west.prefix, listen=None)
    addresses = {node["address"] for node in grid.until_members(["root", "west1"]).nodes.values()}
    assert addresses == {f"{east.host}:7470", f"{west.host}:7470"}
    grid.join("west2", prefix=west.prefix, listen=None)  # finds the usual port taken
    root.exits(0, f"west2 joins from {west.host}:")
    parity.check(50)


def test_a_node_that_joins_through_loopback_can_be_reached_from_other_machines(grid, parity, machines):
    east, west = machines
    root = grid.found(parity.path, min_nodes=3, set="steps=50", prefix=east.prefix, listen=None)
    grid.start("east2", join="east", prefix=east.prefix, listen=None)
    wait_until(lambda: "east2 joins" in root.log, "east2 is in")
    grid.start("west1", join=east.host, prefix=west.prefix, listen=None)
    root.exits(0)
    parity.check(50)
    assert "cannot reach" not in root.log
    assert len(grid.summary()["nodes"]) == 3
