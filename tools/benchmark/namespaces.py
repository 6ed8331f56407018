"""Two network namespaces with a veth pair between them. They have no other route, so no traffic leaves them."""

import json
import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from benchmark.commands import output_of
from benchmark.works import Failure

DEVICE = "veth0"
ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@dataclass(frozen=True)
class Link:
    """The rate is that of each direction. None is no limit."""

    megabits: int | None = None

    def __str__(self) -> str:
        if self.megabits is None:
            return "an unlimited link"
        return f"{self.megabits / 1000:g} Gbit/s" if self.megabits >= 1000 else f"{self.megabits} Mbit/s"


@dataclass(frozen=True)
class End:
    namespace: str
    host: str

    @property
    def prefix(self) -> tuple[str, ...]:
        """Put before a command, this runs it in the namespace, under the same process id."""
        return ("ip", "netns", "exec", self.namespace)

    def ip(self, *words: object) -> str:
        return output_of(["ip", "-n", self.namespace, *words])

    def sent_bytes(self) -> int:
        return int(json.loads(self.ip("-json", "-stats", "link", "show", DEVICE))[0]["stats64"]["tx"]["bytes"])


def connect(first: End, second: End, link: Link) -> None:
    for end in (first, second):
        output_of(["ip", "netns", "add", end.namespace])
    first.ip("link", "add", DEVICE, "type", "veth", "peer", "name", DEVICE, "netns", second.namespace)
    for end in (first, second):
        end.ip("address", "add", f"{end.host}/24", "dev", DEVICE)
        for device in ("lo", DEVICE):
            end.ip("link", "set", device, "up")
        if link.megabits is not None:
            limit = ("tbf", "rate", f"{link.megabits}mbit", "burst", "256kb", "latency", "20ms")
            output_of([*end.prefix, "tc", "qdisc", "add", "dev", DEVICE, "root", *limit])


def remove(end: End) -> None:
    """A namespace lasts while a process is in it, and the ranks of an mpirun that was killed may be."""
    with suppress(Failure):  # it was never made
        for pid in output_of(["ip", "netns", "pids", end.namespace]).split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        output_of(["ip", "netns", "delete", end.namespace])


@contextmanager
def signals_postponed() -> Iterator[None]:
    """A signal mask would not do: it covers one thread, and NumPy has started others."""
    arrived: list[int] = []
    handlers = {each: signal.signal(each, lambda number, _: arrived.append(number)) for each in ENDING_SIGNALS}
    try:
        yield
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)
        for number in arrived:
            signal.raise_signal(number)


@contextmanager
def pair(link: Link) -> Iterator[tuple[End, End]]:
    if os.geteuid() != 0:
        raise Failure("this row makes network namespaces, which needs root")
    if not (shutil.which("ip") and shutil.which("tc")):
        raise Failure("this row needs ip and tc. On Debian: apt-get install iproute2")
    first, second = (End(f"gridnode-bench-{os.getpid()}-{number}", f"10.200.0.{number}") for number in (1, 2))
    try:
        try:
            connect(first, second, link)
        except Failure as failure:
            raise Failure("cannot set up the network namespaces: " + " ".join(str(failure).split())) from None
        yield first, second
    finally:
        with signals_postponed():
            remove(first)
            remove(second)
