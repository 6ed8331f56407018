"""Two machines with a cable between them, made of network namespaces that nothing else can see."""

import shutil
import subprocess

import pytest
from harness import new_address, wait_until
from models import GENTLE, write_job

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

    def add_uplink(self, host):
        """A further interface, with the default route, on which nobody answers."""
        script = f"""link add uplink type veth peer name nowhere
            address add {host}/24 dev uplink
            link set uplink up
            link set nowhere up
            route add default via {host.rpartition(".")[0]}.254"""
        subprocess.run([*self.prefix, "ip", "-batch", "-"], input=script, text=True, check=True)

    def renumber(self, host):
        self.do("ip", "address", "flush", "dev", "cable")
        self.do("ip", "address", "add", f"{host}/24", "dev", "cable")
        self.host = host

    def start(self, grid, name, job=None, **options):
        """A node with the default --listen, which the test's clients reach through loopback."""
        node = grid.start(name, job, **{"prefix": self.prefix, "listen": None, **GENTLE, **options})
        node.address = "127.0.0.1"
        return node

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


@pytest.mark.parametrize("wests_uplink", [None, "203.0.113.15"], ids=["one interface", "the same private address"])
def test_a_node_and_a_client_arrive_on_a_second_interface_of_a_grid_of_two(grid, parity, machines, wests_uplink):
    east, west = machines
    east.add_uplink("203.0.113.15")
    if wests_uplink:
        west.add_uplink(wests_uplink)
    root = east.start(grid, "root")
    root.says("--join 203.0.113.15:7470 ")
    east.start(grid, "east2", join="127.0.0.1")
    grid.until_members(["root", "east2"])
    west.start(grid, "west1", join=east.host)
    grid.until_members(grid.nodes, via="west1")
    options = {"grid": east.host, "min_nodes": 3, "set": "steps=50", "wait": True, "output": grid.out}
    grid.ctl("submit", parity.path, via="west1", **options).exits()
    parity.check(50)
    assert len(grid.summary()["nodes"]) == 3
    assert "lost" not in root.log


def test_a_node_that_joins_through_loopback_is_found_on_the_interface_that_leads_to_the_root(grid, parity, machines):
    east, west = machines
    west.add_uplink("203.0.113.15")
    root = east.start(grid, "root", parity.path, min_nodes=3, set="steps=50")
    root.says("gridnode --join ")
    west.start(grid, "west1", join=east.host)
    root.says("west1 joins")
    west.start(grid, "west2", join="127.0.0.1")
    root.exits(0, "west2 joins from 203.0.113.15:")
    parity.check(50)
    assert len(grid.summary()["nodes"]) == 3


def test_a_member_that_listens_on_loopback_only_is_named_to_those_who_cannot_reach_it(grid, parity, machines):
    east, west = machines
    root = east.start(grid, "root", devices="none")
    root.says("gridnode --join ")
    east.start(grid, "hidden", join="127.0.0.1", listen="127.0.0.1:7001")
    grid.until_members(["root", "hidden"])
    number = grid.submit(parity.path, set=["steps=50", "checkpoint.copies=1"])
    grid.until_state("done")
    newcomer = west.start(grid, "west1", join=east.host, devices="none")
    client = grid.ctl("fetch", number, via="west1", grid=east.host, output=grid.out)
    client.says("cannot be reached from here, such as the member at 127.0.0.1:7001")
    newcomer.says("cannot reach the member at 127.0.0.1:7001; .* --listen")
    root.says(f"west1 at {west.host}:7470 waits to join, as it cannot reach the member at 127.0.0.1:7001")
    grid.dismiss("hidden")
    grid.until_members(["root", "west1"])
    client.exits(0)
    parity.check(50)
    hidden = east.start(grid, "hidden", join="127.0.0.1", listen="127.0.0.1:7001")
    hidden.says(f"keeps this node out for now: west1 at {west.host}:7470 cannot dial it at 127.0.0.1:7001; ")


def test_a_node_that_reaches_only_a_member_names_the_root(grid, machines):
    east, west = machines
    east.add_uplink("203.0.113.15")
    west.add_uplink("198.51.100.15")
    grid.found(prefix=east.prefix, listen="203.0.113.15:7001", devices="none")
    east.start(grid, "east2", join="203.0.113.15:7001", devices="none")
    grid.until_members(["root", "east2"])
    newcomer = west.start(grid, "west1", join=east.host, devices="none")
    client = grid.ctl("fetch", 1, via="west1", grid=east.host)
    newcomer.says("waiting for the grid at 203.0.113.15:7001: ")
    client.says("waiting for the grid: 203.0.113.15:7001")


def write_flow(grid):
    """Its files are too large to travel inside messages, so tasks and the client must reach a node's disk."""
    (grid.folder / "data").write_bytes(bytes(range(256)) * 4096)
    tasks = [
        {"name": "copy", "run": "cat data data > twice", "inputs": ["data"], "outputs": ["twice"]},
        {"name": "again", "run": "cat twice data > thrice", "inputs": ["twice", "data"], "outputs": ["thrice"]},
    ]
    return write_job(grid.folder, "flow", tasks=tasks)


def test_the_client_of_a_node_that_cannot_dial_its_advertised_address_gets_its_results(grid, parity):
    grid.start("root", parity.path, advertise=new_address(), set="steps=50").exits(0)
    parity.check(50)


def test_a_flow_runs_on_a_node_whose_advertised_address_is_silent(grid, machines):
    east, _ = machines
    east.add_uplink("203.0.113.15")
    options = {"advertise": "198.51.100.1:8000", "allow_commands": True, "devices": "none"}
    east.start(grid, "root", write_flow(grid), **options).exits(0)
    (result,) = grid.out.rglob("thrice")
    assert result.read_bytes() == (grid.folder / "data").read_bytes() * 3


def test_a_job_goes_on_while_the_addresses_of_a_member_and_of_the_root_change(grid, parity, machines):
    east, west = machines
    east.start(grid, "root", parity.path, min_nodes=2).says("gridnode --join ")
    west.start(grid, "west1", join=east.host)
    grid.until_working(grid.nodes)
    for name, machine, host in ("west1", west, "192.0.2.12"), ("root", east, "192.0.2.11"):
        former = machine.host
        machine.renumber(host)
        grid[name].says(f"address has changed from {former}:7470 to {host}:7470")
        status = grid.until(lambda status, n=name, h=host: status.nodes[n]["address"] == f"{h}:7470", "it has moved")
        grid.until_checkpoint(after=grid.until_progress("west1").job["step"])
    assert (status.term, grid.until_working(grid.nodes).job["rollbacks"]) == (1, 0)
    parity.finish()


def test_a_node_that_was_offline_returns_under_its_new_address(grid, machines):
    east, west = machines
    east.start(grid, "root", timeout=1, devices="none").says("gridnode --join ")
    laptop = west.start(grid, "west1", join=east.host, devices="none")
    fixed = grid.start("fixed", join=east.host, devices="none", **west.place(7001))
    grid.until_members(grid.nodes)
    west.do("ip", "address", "flush", "dev", "cable")
    laptop.says(f"no longer has the address {west.host}:7470; waiting for another")
    fixed.says(f"no longer has the address {west.host}:7001; .*--listen")
    grid.until_members(["root"])
    grid.dismiss("fixed")
    west.renumber("192.0.2.12")
    status = grid.until_members(["root", "west1"])
    assert status.nodes["west1"]["address"] == "192.0.2.12:7470"
