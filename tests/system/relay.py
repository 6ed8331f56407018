"""A TCP relay on loopback that limits the rate towards its target. A node advertises it to sit behind a slow link."""

import contextlib
import socket
import threading
import time

PIECE_BYTES = 16384


def endpoint(address):
    host, port = address.rsplit(":", 1)
    return host, int(port)


class Relay:
    def __init__(self, address, target, bytes_per_second):
        self.address, self.target, self.bytes_per_second = address, target, bytes_per_second
        self.free_at = 0
        self.lock = threading.Lock()
        self.listener = socket.create_server(endpoint(address))
        threading.Thread(target=self.accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self.serve, args=self.listener.accept()[:1], daemon=True).start()

    def serve(self, caller):
        with caller, contextlib.suppress(OSError), socket.create_connection(endpoint(self.target)) as callee:
            back = threading.Thread(target=self.pump, args=(callee, caller, False), daemon=True)
            back.start()
            self.pump(caller, callee, True)
            back.join()

    def pump(self, source, sink, is_limited):
        with contextlib.suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while piece := source.recv(PIECE_BYTES):
                if is_limited:
                    with self.lock:
                        self.free_at = max(self.free_at, time.monotonic()) + len(piece) / self.bytes_per_second
                        due = self.free_at
                    time.sleep(max(due - time.monotonic(), 0))
                sink.sendall(piece)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
