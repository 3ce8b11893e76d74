"""Stands in for runsc and an init that is no longer ours. It runs nothing, and misbehaves as its command says."""

import contextlib
import itertools
import os
import random
import socket
import struct
import time

HEAD = struct.Struct("=IIB")


def main(types):
    def frame(kind, *fields, number=0):
        body = b"".join(field + b"\0" for field in fields)
        return HEAD.pack(len(body), number, types.index(kind)) + body

    def noise():
        while True:
            kind = dice.choice(
                ["opened", "network", "settled", "started", "evicted", "failed", "ready", "start", "exit"]
            )
            yield frame(kind, *(dice.randbytes(dice.randrange(40)) for _ in range(3)), number=dice.randrange(3))

    if os.fork():
        return
    channel = socket.socket(fileno=0)
    channel.sendall(frame("ready"))
    descriptors = []

    def read(size):
        data = b""
        while len(data) < size:
            more, passed, _, _ = socket.recv_fds(channel, size - len(data), 1)
            if not more:
                raise SystemExit
            data += more
            descriptors.extend(passed)
        return data

    kind = None
    while kind != types.index("start"):
        size, job, kind = HEAD.unpack(read(HEAD.size))
        body = read(size)
    name, seed = body.decode().split("\0")[-3:-1]
    dice, output = random.Random(seed), socket.socket(fileno=descriptors[-1])
    link, pieces = {
        "behaves": (output, [frame("out", b"fine"), frame("exit", b"0")]),
        "random-bytes": (channel, (dice.randbytes(4096) for _ in itertools.count())),
        "random-frames": (channel, noise()),
        "huge-frame": (channel, [HEAD.pack(0xFFFFFFFF, 0, types.index("opened"))]),
        "half-a-frame": (channel, [frame("opened", b"x" * 100)[:50]]),
        "floods-opens": (channel, itertools.repeat(frame("opened", b"x" * 1000, b"1", b"1") * 1000)),
        "floods-connects": (channel, itertools.repeat(frame("network") * 1000)),
        "floods-settled": (channel, itertools.repeat(frame("settled", number=job) * 1000)),
        "floods-output": (output, itertools.repeat(frame("out", b"x" * 60_000))),
        "garbles-output": (output, [frame("start", b"x")]),
    }[name]
    with contextlib.suppress(OSError):
        for piece in pieces:
            link.sendall(piece)
    time.sleep(600)  # the warden ends it
