"""Archives that the archive command would not write."""

import struct
import zlib
from pathlib import Path

from tests.support.harness import scratch

FILE, INPUT, SYMFS, CODE = 1, 2, 5, 10


def archive_of(entries: list[tuple[int, str, bytes]]) -> Path:
    """Each entry is a kind, a text, and for a file its zstd frame."""
    heads = [bytes([kind]) + text.encode() + b"\0" for kind, text, _ in entries]
    path = scratch() / "made.archive"
    path.write_bytes(b"SIGHTARC\1\0\0\0" +
                     b"".join(head + frame for head, (_, _, frame) in zip(heads, entries)) +
                     struct.pack("<BI", 0, zlib.crc32(b"".join(heads))))
    return path


def frame_of(content: bytes) -> bytes:
    """A zstd frame with one block that is not compressed."""
    return (struct.pack("<IBQ", 0xFD2FB528, 0xE0, len(content)) +
            (len(content) << 3 | 1).to_bytes(3, "little") + content)
