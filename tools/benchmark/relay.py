"""A TCP relay that delays both directions, and may limit the rate towards its target.

A node advertises the relay's address to sit behind a slow link.
"""

import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

CHUNK_BYTES = 1 << 20
THROTTLED_CHUNK_BYTES = 16 << 10
InTransit = queue.SimpleQueue[tuple[float, bytes]]


class Throttle:
    """One link's rate, which all connections through it share."""

    def __init__(self, bytes_per_second: float) -> None:
        self.bytes_per_second = bytes_per_second
        self.free_at = 0.0
        self.lock = threading.Lock()

    def carry(self, size: int) -> None:
        with self.lock:
            due = self.free_at = max(self.free_at, time.monotonic()) + size / self.bytes_per_second
        time.sleep(max(due - time.monotonic(), 0))


def split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host, int(port)


def in_background(function: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()


def take(source: socket.socket, line: InTransit, delay_s: float, throttle: Throttle | None) -> None:
    with suppress(OSError):
        while chunk := source.recv(THROTTLED_CHUNK_BYTES if throttle else CHUNK_BYTES):
            if throttle:
                throttle.carry(len(chunk))
            line.put((time.monotonic() + delay_s, chunk))
    line.put((0, b""))


def deliver(line: InTransit, sink: socket.socket) -> None:
    with suppress(OSError):
        for due, chunk in iter(line.get, (0, b"")):
            time.sleep(max(due - time.monotonic(), 0))
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_RDWR)


def connect(client: socket.socket, target: str, delay_s: float, throttle: Throttle | None) -> None:
    try:
        server = socket.create_connection(split(target))
    except OSError:  # the node is not up yet, and its peer will try again
        client.close()
        return
    for source, sink in ((client, server), (server, client)):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        line: InTransit = queue.SimpleQueue()
        in_background(take, source, line, delay_s, throttle if sink is server else None)
        in_background(deliver, line, sink)


def serve(listener: socket.socket, target: str, delay_s: float, throttle: Throttle | None) -> None:
    with suppress(OSError):
        while True:
            connect(listener.accept()[0], target, delay_s, throttle)


@contextmanager
def relay(address: str, target: str, delay_s: float = 0, bytes_per_second: float = 0) -> Iterator[str]:
    with socket.create_server(split(address)) as listener:
        in_background(serve, listener, target, delay_s, Throttle(bytes_per_second) if bytes_per_second else None)
        try:
            yield address
        finally:
            listener.shutdown(socket.SHUT_RDWR)
