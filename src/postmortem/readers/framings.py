"""Block framings of the Java compression libraries that Spark writes with."""

import struct
from collections.abc import Callable, Iterator
from typing import IO

import cramjam

_LARGEST_BLOCK = 64 * 2**20  # twice the largest that any of the three libraries writes


def _exactly(stream: IO[bytes], size: int) -> bytes:
    if not 0 <= size <= _LARGEST_BLOCK:
        raise ValueError(f"a block declares {size} bytes")
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _headers(stream: IO[bytes], size: int) -> Iterator[bytes]:
    while first := stream.read(1):
        yield first + _exactly(stream, size - 1)


def _lz4_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    for header in _headers(stream, 21):
        magic, method, packed, size, _checksum = struct.unpack("<8sBIII", header)
        if magic != b"LZ4Block" or size > _LARGEST_BLOCK:
            raise ValueError("not an LZ4 block")
        data = _exactly(stream, packed)
        stored = method & 0xF0 == 0x10
        yield data if stored else bytes(cramjam.lz4.decompress_block(data, output_len=size))


def _snappy_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    for header in _headers(stream, 4):
        if header == b"\x82SNA":  # the stream's header, which recurs where streams were joined
            _exactly(stream, 12)
            continue
        data = _exactly(stream, int.from_bytes(header))
        if cramjam.snappy.decompress_raw_len(data) > _LARGEST_BLOCK:
            raise ValueError("not a Snappy block")
        yield bytes(cramjam.snappy.decompress_raw(data))


def _lzf_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    for header in _headers(stream, 5):
        magic, compressed, packed = struct.unpack(">2sBH", header)
        if magic != b"ZV":
            raise ValueError("not an LZF block")
        yield _unlzf(_exactly(stream, packed + 2)[2:]) if compressed else _exactly(stream, packed)


def _unlzf(data: bytes) -> bytes:
    out, at = bytearray(), 0
    while at < len(data):
        control, at = data[at], at + 1
        if control < 32:
            out += data[at : at + control + 1]
            at += control + 1
            continue
        length = (control >> 5) + 2
        if length == 9:
            length, at = length + data[at], at + 1
        distance, at = ((control & 31) << 8 | data[at]) + 1, at + 1
        if distance > len(out):
            raise ValueError("an LZF reference points before its block")
        repeated = out[-distance:][:length]
        out += (repeated * (length // len(repeated) + 1))[:length]
    return bytes(out)


FRAMINGS: dict[bytes, Callable[[IO[bytes]], Iterator[bytes]]] = {
    b"LZ4Block": _lz4_blocks,
    b"\x82SNAPPY\0": _snappy_blocks,
    b"ZV\0": _lzf_blocks,
    b"ZV\1": _lzf_blocks,
}
