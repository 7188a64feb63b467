"""Lines from all over a file, since its start may be unlike the rest."""

from collections.abc import Iterator

from postmortem.readers.files import File

_PIECES = 16
_PIECE_BYTES = 32 * 2**10


def spread(file: File) -> bytes:
    """All of a small file. Of a large one, pieces at even steps, and its end."""
    pieces, step, position, end = [], 1, 0, b""
    for position, end in enumerate(_pieces(file)):
        if position % step == 0:
            pieces.append(end)
        if len(pieces) > 2 * _PIECES:  # how long a packed file is shows only at its end
            pieces, step = pieces[::2], 2 * step
    return b"".join([*pieces, end] if position % step else pieces)


def _pieces(file: File) -> Iterator[bytes]:
    """Runs of whole lines. Where a file can be entered midway, most of it is passed over."""
    size = file.path.stat().st_size
    if size > 2 * _PIECES * _PIECE_BYTES and file.is_seekable_text:
        for n in range(_PIECES + 1):
            start = (size - _PIECE_BYTES) * n // _PIECES
            piece = b"".join(file.blocks((start, start + _PIECE_BYTES)))
            yield piece[piece.find(b"\n") + 1 if n else 0 : piece.rfind(b"\n") + 1]
        return
    for block in file.blocks():
        start = 0
        while start < len(block):
            stop = block.find(b"\n", start + _PIECE_BYTES) + 1 or len(block)
            yield block[start:stop]
            start = stop
