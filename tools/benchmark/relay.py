"""A TCP relay that delays what passes through it, in both directions."""

import queue
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

CHUNK_BYTES = 1 << 20
InTransit = queue.SimpleQueue[tuple[float, bytes]]


def split(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host, int(port)


def in_background(function: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()


def take(source: socket.socket, line: InTransit, delay_s: float) -> None:
    with suppress(OSError):
        while chunk := source.recv(CHUNK_BYTES):
            line.put((time.monotonic() + delay_s, chunk))
    line.put((0, b""))


def deliver(line: InTransit, sink: socket.socket) -> None:
    with suppress(OSError):
        for due, chunk in iter(line.get, (0, b"")):
            time.sleep(max(due - time.monotonic(), 0))
            sink.sendall(chunk)
        sink.shutdown(socket.SHUT_RDWR)


def connect(client: socket.socket, target: str, delay_s: float) -> None:
    try:
        server = socket.create_connection(split(target))
    except OSError:  # the node is not up yet, and its peer will try again
        client.close()
        return
    for source, sink in ((client, server), (server, client)):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        line: InTransit = queue.SimpleQueue()
        in_background(take, source, line, delay_s)
        in_background(deliver, line, sink)


def serve(listener: socket.socket, target: str, delay_s: float) -> None:
    with suppress(OSError):
        while True:
            connect(listener.accept()[0], target, delay_s)


@contextmanager
def relay(address: str, target: str, delay_s: float) -> Iterator[None]:
    with socket.create_server(split(address)) as listener:
        in_background(serve, listener, target, delay_s)
        try:
            yield
        finally:
            listener.shutdown(socket.SHUT_RDWR)
