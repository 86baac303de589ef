"""What one server last read or wrote in each file, so that a blind overwrite can be refused.

A server's workers share one mark a file, in its scratch folder: a header, then a copy of the
content if that is small. Keeping marks never fails a call, and a file without one is not stale.

Any read that succeeds leaves a mark, even of one line or by the sub-agent. So does every write
through a changeset, an undo included.
"""

import os
import struct
import time
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from loom_tools.workspace.changeset.record import Record, is_file
from loom_tools.workspace.paths import PathRules

COPY_LIMIT = 1 << 20
"""The largest file that is copied, so that a difference can be shown."""
SUM_LIMIT = 16 << 20
"""The largest file that a read checksums. Beyond it, size and time stand for the content."""
MAX_MARKS = 20_000
MAX_BYTES = 64 << 20
PRUNE_EVERY = 4096
"""In pages written."""

_PAGE = 4096
_BLOCK = 1 << 18
_UNKNOWN = -1
# The leading NULs make a mark binary in any encoding, so that no read or search shows the copy.
_HEADER = struct.Struct("8xqqq")


class Mark(NamedTuple):
    """A file as it was seen."""

    size: int
    modified: int
    checksum: int
    copy: bytes = b""

    @classmethod
    def of(cls, content: bytes) -> "Mark":
        copy = content if len(content) <= COPY_LIMIT else b""
        return cls(len(content), _UNKNOWN, zlib.crc32(content), copy)

    def content(self) -> bytes | None:
        """What the file held, if a whole copy was kept."""
        whole = len(self.copy) == self.size and zlib.crc32(self.copy) == self.checksum
        return self.copy if whole else None

    def matches(self, content: bytes, modified: int) -> bool:
        if self.checksum == _UNKNOWN:
            return (self.size, self.modified) == (len(content), modified)
        return (self.size, self.checksum) == (len(content), zlib.crc32(content))


def last_seen(workspace: PathRules, real: Path) -> Mark | None:
    try:
        descriptor = os.open(_place(workspace, real), os.O_RDONLY)
        try:
            size, modified, checksum = _HEADER.unpack(os.read(descriptor, _HEADER.size))
            copy = os.read(descriptor, size) if 0 < size <= COPY_LIMIT else b""
        finally:
            os.close(descriptor)
    except (OSError, struct.error):
        return None
    return Mark(size, modified, checksum, copy)


def observe(
    workspace: PathRules, real: Path, descriptor: int, status: os.stat_result
) -> Mark | None:
    """The mark to `keep` for an open file, or None if the one that is kept still holds.

    Call it before reading what will be shown: an edit in between then counts as unseen.
    """
    size, modified = status.st_size, status.st_mtime_ns
    last = last_seen(workspace, real)
    if size <= COPY_LIMIT:
        content = os.pread(descriptor, size, 0)
        same = last and last.size == size and last.copy == content
        return None if same else Mark.of(content)
    if last and (last.size, last.modified) == (size, modified):
        return None
    if size > SUM_LIMIT:
        return Mark(size, modified, _UNKNOWN)
    checksum = 0
    for position in range(0, size, _BLOCK):
        checksum = zlib.crc32(os.pread(descriptor, _BLOCK, position), checksum)
    # A file this fresh could change again within one tick of the file system's clock.
    settled = time.time() - status.st_mtime > 2
    return Mark(size, modified if settled else _UNKNOWN, checksum)


def note_change(workspace: PathRules, record: Record) -> None:
    """The server has seen what it wrote. Of a file that it deleted, it has seen no content."""
    for entry in record.entries:
        if entry.after and is_file(entry.after):
            keep(workspace, entry.path, Mark.of(entry.after.content))
        elif is_file(entry.before):
            keep(workspace, entry.path, Mark.of(b""))


def keep(workspace: PathRules, real: str | Path, mark: Mark) -> None:
    place = _place(workspace, real)
    folder = os.path.dirname(place)
    data = _HEADER.pack(mark.size, mark.modified, mark.checksum) + mark.copy
    try:
        if not os.path.isdir(folder):
            with suppress(FileExistsError):
                os.mkdir(folder)
        # In place: ext4 flushes a file that is emptied or renamed over, which costs far more.
        with open(os.open(place, os.O_WRONLY | os.O_CREAT, 0o600), "wb", buffering=0) as file:
            file.write(data)
            file.truncate()
        _prune_if_due(folder, len(data))
    except OSError:
        with suppress(OSError):  # an outdated mark would refuse every write, even after a read
            os.unlink(place)


def _place(workspace: PathRules, real: str | Path) -> str:
    name = os.fsencode(real)
    return f"{workspace.scratch}/.seen/{zlib.crc32(name):08x}{zlib.crc32(name[::-1]):08x}"


def _prune_if_due(folder: str, written: int) -> None:
    """The workers count together, by adding a byte to one file for each page that they write."""
    with open(f"{folder}/.tally", "ab", buffering=0) as tally:
        tally.write(bytes(1 + written // _PAGE))
        if tally.tell() < PRUNE_EVERY:
            return
        tally.truncate(0)
    marks = []
    for entry in os.scandir(folder):
        with suppress(FileNotFoundError):  # another worker is pruning too
            if entry.name != ".tally":
                marks.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
    total = 0
    for index, (modified, size, path) in enumerate(sorted(marks, reverse=True)):
        total += size
        with suppress(FileNotFoundError):
            if index >= MAX_MARKS:
                os.unlink(path)
            elif total > MAX_BYTES and size > _HEADER.size:  # the checksum still guards the file
                os.truncate(path, _HEADER.size)
                os.utime(path, ns=(modified, modified))
