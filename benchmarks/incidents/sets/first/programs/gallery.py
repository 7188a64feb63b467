"""Photo albums. A contact sheet decodes every photo of the album before it scales any."""

import logging
import time
import zlib

from tinyserve import serve

log = logging.getLogger("gallery.render")


def _decode(photo: int) -> bytes:
    time.sleep(0.06)
    return bytes([photo % 255 + 1]) * 8 * 2**20


def _contact_sheet(album: int) -> object:
    photos = range(40 + album % 20)
    log.info("Building contact sheet for album %d with %d originals", album, len(photos))
    decoded = [_decode(photo) for photo in photos]
    return sum(len(pixels[::4096]) for pixels in decoded)


def _thumbnail(photo: int) -> object:
    if photo % 16 == 0:
        log.error("EXIF block of photo %d is truncated", photo)
    return len(zlib.compress(str(photo).encode() * 60_000))


if __name__ == "__main__":
    serve({"/thumbnail": _thumbnail, "/sheet": _contact_sheet})
