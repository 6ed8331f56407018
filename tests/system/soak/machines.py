"""The dozen machines: what each lends, and where it is plugged in."""

import dataclasses
import subprocess

import firewalls
from harness import HOST, PORTS
from models import GENTLE

SLOW_LINK = ("tbf", "rate", "20mbit", "burst", "32kb", "latency", "50ms")


@dataclasses.dataclass(frozen=True)
class Machine:
    host: str = HOST
    prefix: tuple = ()  # the command that enters its network namespace
    threads: int = 2  # even, so that a job with an odd number of cores must share a node
    devices: str = "cpu"
    is_slow: bool = False
    is_hidden: bool = False

    def options(self):
        lends = {"threads": self.threads, "devices": self.devices, "allow_commands": True}
        return GENTLE | lends | {"prefix": self.prefix, "listen": f"{self.host}:{next(PORTS)}"}


def far_machines(lab):
    """One behind a slow link, and one that only dials out."""
    slow = Machine(prefix=tuple(lab.plug_in(firewalls.new_namespace(lab.grid))), host=lab.newest_host, is_slow=True)
    for prefix, device in (slow.prefix, "cable"), (lab.prefix, lab.newest_port):
        subprocess.run([*prefix, "tc", "qdisc", "add", "dev", device, "root", *SLOW_LINK], check=True)
    return [slow, Machine(prefix=tuple(lab.behind_firewall()), host=lab.newest_host, is_hidden=True)]


def dozen(grid):
    """Without namespaces, all are on loopback."""
    lab = None if firewalls.obstacle() else firewalls.Lab(grid)
    small = Machine(firewalls.LAB, tuple(lab.prefix)) if lab else Machine()
    large, bare = dataclasses.replace(small, threads=4), dataclasses.replace(small, devices="none")
    return [large, large, bare, bare, *[small] * 6, *(far_machines(lab) if lab else [small] * 2)]
