"""A lab's network, with machines behind NAT or a firewall, made of namespaces that nothing else can see."""

import shutil
import subprocess

import pytest

LAB = "192.0.2.1"
PRIVATE = "10.0.2.15"
DROP_CALLS = """table inet wall { chain in { type filter hook input priority 0;
    iifname cable tcp flags & (syn | ack) == syn drop; }; }"""
MASQUERADE = "table ip nat { chain out { type nat hook postrouting priority 100; oifname cable masquerade; }; }"


def obstacle():
    """Why no lab can be made here, or None."""
    if not all(map(shutil.which, ["unshare", "nsenter", "ip", "nft"])):
        return "needs util-linux, iproute2 and nftables"
    script = f"ip link add type veth && ip link add type bridge && nft '{DROP_CALLS}' && nft '{MASQUERADE}'"
    if subprocess.run(["unshare", "--net", "sh", "-c", script], capture_output=True, check=False).returncode:
        return "needs the right to make network namespaces, and a kernel with veth, bridges, nftables and NAT"
    return None


def skip_unless_possible():
    if why := obstacle():
        pytest.skip(why)


def new_namespace(grid):
    """Gives the command that enters it. It lasts as long as the test's processes."""
    holder = grid.spawn(["unshare", "--net", "sh", "-c", "ip link set lo up; echo in >&2; exec sleep 1d"], "namespace")
    holder.says("^in\n")
    return ["nsenter", "--target", str(holder.popen.pid), "--net"]


def ip(prefix, *lines):
    subprocess.run([*prefix, "ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)


class Lab:
    """A switch, on a machine that all can dial."""

    def __init__(self, grid):
        skip_unless_possible()
        self.grid = grid
        self.prefix = new_namespace(grid)
        self.hosts, self.newest_host, self.newest_port = 1, LAB, None
        ip(self.prefix, "link add lan type bridge", f"address add {LAB}/24 dev lan", "link set lan up")

    def plug_in(self, prefix, rules=None):
        self.hosts += 1
        port = self.newest_port = f"port{self.hosts}"
        self.newest_host = f"192.0.2.{self.hosts}"
        ip(self.prefix, f"link add {port} type veth peer name cable netns {prefix[2]}", f"link set {port} master lan up")
        if rules:
            subprocess.run([*prefix, "nft", rules], check=True)
        ip(prefix, f"address add {self.newest_host}/24 dev cable", "link set cable up")
        return prefix

    def behind_firewall(self, prefix=None):
        return self.plug_in(prefix or new_namespace(self.grid), DROP_CALLS)

    def behind_nat(self):
        """Each has its own router, and the same private address."""
        router, machine = self.plug_in(new_namespace(self.grid), MASQUERADE), new_namespace(self.grid)
        subprocess.run([*router, "sh", "-c", "echo 1 > /proc/sys/net/ipv4/ip_forward"], check=True)
        link = f"link add home type veth peer name wifi netns {machine[2]}"
        ip(router, link, "address add 10.0.2.1/24 dev home", "link set home up")
        ip(machine, f"address add {PRIVATE}/24 dev wifi", "link set wifi up", "route add default via 10.0.2.1")
        return machine
