"""The structure of a JPEG file: its segments, its metadata, and which complaints mean damage."""

import re
from collections.abc import Iterator
from itertools import pairwise

_APP0, _APP1, _ADOBE, _COMMENT, _SCAN, _END = 0xE0, 0xE1, 0xEE, 0xFE, 0xDA, 0xD9
_QUICK_TO_SEARCH = 40_000  # Bytes. Searching more takes longer than walking the segments.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_HARMLESS = re.compile("extraneous bytes|Invalid SOS parameters|unknown JFIF|Unknown Adobe|bad ICC", re.IGNORECASE)


def _segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Each segment's marker, start and end, up to the end of the first picture. A scan ends with its header."""
    at = 2
    while found := _MARKER.search(data, at):
        start = found.start()
        marker = data[start + 1]
        at = start + 2 + (0 if marker == _END else int.from_bytes(data[start + 2 : start + 4]))
        yield marker, start, at
        if marker == _END:
            return


def orientation(data: bytes) -> int:
    if len(data) < _QUICK_TO_SEARCH and b"Exif\0" not in data:
        return 1
    for marker, start, end in _segments(data):
        if marker == _SCAN:
            break
        if marker == _APP1 and data.startswith(b"Exif\0", start + 4):
            from augcli.codec.pillow import exif_orientation

            return exif_orientation(data[start + 4 : end])
    return 1


def without_metadata(data: bytes) -> bytes:
    """The first picture's own bytes, with only the two headers that tell how to read its colours."""
    kept, scan_from = [data[:2]], 0
    for marker, start, end in _segments(data):
        if scan_from:
            kept.append(data[scan_from:start])
        scan_from = end if marker == _SCAN else 0
        if marker == _APP0 and data.startswith(b"JFIF\0", start + 4):
            kept.append(b"\xff\xe0\0\x10" + data[start + 4 : start + 16] + b"\0\0")  # Less its thumbnail.
        elif marker == _ADOBE or not (_APP0 <= marker <= 0xEF or marker == _COMMENT):
            kept.append(data[start:end])
    return b"".join(kept)


def is_harmless(complaint: str, data: bytes) -> bool:
    """Whether the decoder's warning is one that sound files cause too, and no scan holds a long run of zeros."""
    segments = list(_segments(data))
    if not _HARMLESS.search(complaint) or not segments or segments[-1][0] != _END:
        return False
    scans = (data[this[2] : after[1]] for this, after in pairwise(segments) if this[0] == _SCAN)
    return not any(bytes(256) in scan.rstrip(b"\0") for scan in scans)
