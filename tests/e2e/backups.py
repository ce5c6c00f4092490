"""Reads and writes a backup's file, as docs/operations.md describes it."""

import gzip
import hashlib

import msgpack

FIRST_LINE = b"squadbus backup\n"


def read_pieces(path):
    pieces = []
    with gzip.open(path) as stream:
        assert stream.readline() == FIRST_LINE
        while size := stream.read(4):
            pieces.append(msgpack.unpackb(stream.read(int.from_bytes(size, "big"))))
    return pieces


def write_pieces(path, pieces):
    packed = [msgpack.packb(piece) for piece in pieces]
    stream = FIRST_LINE + b"".join(len(one).to_bytes(4, "big") + one for one in packed)
    path.write_bytes(gzip.compress(stream))


def contents(home):
    """What must not change when a store or a backup is refused."""
    paths = [*home.glob("store/data.mdb"), *home.glob("blobs/*/*"), *home.glob("keys/*")]
    return {str(path.relative_to(home)): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}
