"""Junk and oversized frames on a node's port, with and without the key, neither crash it nor make it grow."""

import contextlib
import ctypes
import ctypes.util
import random
import socket
import struct

import footprint
import pytest
from footprint import MIB
from harness import PATIENCE_S, wait_until

FRAME_BYTES = 256 << 10  # the largest that a node accepts
# Each flood sends several times this much, so a node that kept its junk would fail.
SLACK_BYTES = 16 * MIB
FLOODS = 3

# From ZeroMQ's RFC 23 and zmq.h.
GREETING = b"\xff" + bytes(8) + b"\x7f\x03\x00" + b"CURVE".ljust(20, b"\0") + bytes(32)
LONG_COMMAND = b"\x06"
DEALER, DONTWAIT, SNDMORE, LINGER, SNDTIMEO, PUBLIC_KEY, SECRET_KEY, SERVER_KEY = 5, 1, 2, 17, 28, 48, 49, 50

PREAMBLE = b"GRID" + struct.pack(">I", 5)  # PROTOCOL_VERSION
STATUS_REQUEST = 20


def envelope(kind, body_bytes=0, bulk_bytes=0, sender=0):
    """The head of a packet, in msgpack."""
    header = struct.pack(">BBBBBBQ", 0x82, 1, 0xCC, kind, 2, 0xCF, sender)
    return PREAMBLE + b"\x83\x01" + header + struct.pack(">BBQBBQ", 2, 0xCF, body_bytes, 3, 0xCF, bulk_bytes)


def key_pair(grid, number):
    sodium = ctypes.CDLL(ctypes.util.find_library("sodium"))
    public, secret = ctypes.create_string_buffer(32), ctypes.create_string_buffer(32)
    key = bytes.fromhex(grid.key.read_text())
    sodium.crypto_kdf_derive_from_key(secret, ctypes.c_size_t(32), ctypes.c_uint64(number), b"gridnode", key)
    sodium.crypto_scalarmult_base(public, secret)
    return public.raw, secret.raw


class KeyHolder:
    """A connection that has passed the handshake, and sends whatever frames it is given."""

    def __init__(self, grid, node):
        zmq = self.zmq = ctypes.CDLL(ctypes.util.find_library("zmq"))
        zmq.zmq_ctx_new.restype = zmq.zmq_socket.restype = ctypes.c_void_p
        self.context = ctypes.c_void_p(zmq.zmq_ctx_new())
        self.socket = ctypes.c_void_p(zmq.zmq_socket(self.context, DEALER))
        public, secret = key_pair(grid, 2)
        patience = struct.pack("i", int(PATIENCE_S * 1000))
        options = {SERVER_KEY: key_pair(grid, 1)[0], PUBLIC_KEY: public, SECRET_KEY: secret}
        for option, value in (options | {LINGER: bytes(4), SNDTIMEO: patience}).items():
            assert zmq.zmq_setsockopt(self.socket, option, value, ctypes.c_size_t(len(value))) == 0
        assert zmq.zmq_connect(self.socket, f"tcp://{node.address}".encode()) == 0

    def send(self, *messages):
        for message in messages:
            self.send_as_one(message)

    def send_as_one(self, *frames):
        for count, frame in enumerate(frames, 1):
            flags = SNDMORE if count < len(frames) else 0
            assert self.zmq.zmq_send(self.socket, frame, ctypes.c_size_t(len(frame)), flags) >= 0

    def has_answer(self, wanted):
        frame = ctypes.create_string_buffer(FRAME_BYTES)
        while (size := self.zmq.zmq_recv(self.socket, frame, ctypes.c_size_t(FRAME_BYTES), DONTWAIT)) >= 0:
            if wanted in frame.raw[:size]:
                return True
        return False

    def catch_up(self, tag):
        """Returns once the node has dealt with all that was sent. A request may be lost with a closed connection."""
        body = b"\x81\x01\xcf" + tag

        def is_answered():
            self.send(envelope(STATUS_REQUEST, len(body)), body)
            return self.has_answer(tag)

        wait_until(is_answered, "the node answers a request that follows the junk")

    def close(self):
        self.zmq.zmq_close(self.socket)
        self.zmq.zmq_ctx_term(self.context)


def flood_without_key(_, node, chance):
    host, port = node.address.split(":")
    noise = chance.randbytes(2 * FRAME_BYTES)
    openings = [b"", b"GET / HTTP/1.1\r\n\r\n", b"\x01\x00", GREETING, GREETING.replace(b"CURVE", b"NULL\0")]
    openings += [GREETING + LONG_COMMAND + struct.pack(">Q", size) for size in (FRAME_BYTES, 1 << 30, 2**64 - 1)]
    for opening in openings * 16:
        with socket.create_connection((host, int(port)), PATIENCE_S) as stranger, contextlib.suppress(ConnectionError):
            stranger.sendall(opening + noise)
            while stranger.recv(4096):
                pass


def flood_with_key(grid, node, chance):
    noise = chance.randbytes(FRAME_BYTES)
    with contextlib.closing(KeyHolder(grid, node)) as holder:
        for kinds in range(0, 128, 16):
            for kind in range(kinds, kinds + 16):
                body = chance.randbytes(chance.randrange(1, 64))
                for sender in (0, 1):
                    holder.send(envelope(kind, len(body), len(noise), sender), body, noise)
                holder.send(PREAMBLE + body)
            holder.send(b"")
            holder.send(noise, noise)
            holder.send_as_one(envelope(STATUS_REQUEST, 0, len(noise)), noise)
            holder.send(envelope(STATUS_REQUEST, 1), noise)
            for promised in (1 << 28, 1 << 32, 2**63 - 1):
                holder.send(envelope(STATUS_REQUEST, 0, promised), noise)
            holder.catch_up(b"\x7f" + chance.randbytes(7))
        holder.send(bytes(4 * SLACK_BYTES))
        holder.catch_up(b"\x7f" + chance.randbytes(7))


@pytest.mark.parametrize("flood", [flood_without_key, flood_with_key])
def test_junk_leaves_no_trace(grid, flood):
    root = grid.found(devices="none")
    grid.grow("n1", devices="none")
    chance = random.Random(1)
    peak, descriptors = footprint.status_bytes(root, "VmHWM"), footprint.descriptors(root)
    for _ in range(FLOODS):
        flood(grid, root, chance)
    assert footprint.status_bytes(root, "VmHWM") <= peak + SLACK_BYTES
    wait_until(lambda: footprint.descriptors(root) <= descriptors, "the node has closed those connections")
    assert grid.until_members(["root", "n1"]).term == 1
    grid.dismiss()
