"""A change, and its stored form, which is both its journal entry and its undo record.

The form is one line of JSON, then the content of each file before and after, in order. The line
can be read alone, and holds a checksum of the rest. Format 1 is the same, with only regular files.

The line has `format`, the fields of `Record`, and `crc32`. Each version in it is
`{"size", "mode"}`, or null. An ID is 17 hexadecimal digits, and a time is in seconds since the
epoch.
"""

import json
import stat
import zlib
from typing import Any, BinaryIO, NamedTuple

FORMAT = 2


class Version(NamedTuple):
    """A file, symbolic link or folder at one moment."""

    content: bytes
    """For a link, its target. For a folder, nothing."""
    mode: int | None = None
    """Its `st_mode`. None for a new file, whose mode the umask decides."""


LINK_MODE = stat.S_IFLNK | 0o777


def is_file(version: Version | None) -> bool:
    return version is not None and not is_folder(version) and not is_link(version)


def is_folder(version: Version | None) -> bool:
    return version is not None and stat.S_ISDIR(version.mode or 0)


def is_link(version: Version | None) -> bool:
    return version is not None and stat.S_ISLNK(version.mode or 0)


class Entry(NamedTuple):
    """What a change does to one path, which leads through no link. None stands for nothing."""

    path: str
    before: Version | None
    after: Version | None
    in_place: bool = False
    """It is overwritten rather than replaced, so a kill can leave it torn."""

    @property
    def stays_a_folder(self) -> bool:
        return is_folder(self.before) and is_folder(self.after)

    @property
    def moves_out(self) -> bool:
        """Whether what is there must be renamed away, since nothing can be renamed over it."""
        if self.before is None:
            return False
        return self.after is None or is_folder(self.before) != is_folder(self.after)

    @property
    def moves_in(self) -> bool:
        """Whether the new version is made under a temporary name."""
        return self.after is not None and not self.in_place and not self.stays_a_folder


class Record(NamedTuple):
    """One all-or-nothing change."""

    id: str
    """Sorts in the order of the project's changes, even if the clock has stepped back."""
    time: float
    root: str
    server: str
    tool: str
    reverts: list[str]
    """The changes that an undo takes back or a redo brings back, in the order that it does so."""
    folders: list[str]
    """The folders that it makes on the way to its entries, parents first."""
    entries: list[Entry]


class Summary(NamedTuple):
    """A record without its content."""

    id: str
    time: float
    root: str
    server: str
    tool: str
    reverts: list[str]
    folders: list[str]
    paths: list[str]


def dump(record: Record) -> list[bytes]:
    """The stored form, in parts."""
    contents = [
        version.content
        for entry in record.entries
        for version in (entry.before, entry.after)
        if version
    ]
    checksum = 0
    for content in contents:
        checksum = zlib.crc32(content, checksum)
    entries = [
        entry._asdict() | {"before": _describe(entry.before), "after": _describe(entry.after)}
        for entry in record.entries
    ]
    header = {"format": FORMAT, **record._asdict(), "entries": entries, "crc32": checksum}
    return [json.dumps(header).encode() + b"\n", *contents]


def load(file: BinaryIO) -> Record | None:
    """The record that starts here, or None if it is damaged or was never written in full."""
    checksum, missing = 0, 0

    def version(described: dict[str, Any] | None) -> Version | None:
        nonlocal checksum, missing
        if described is None:
            return None
        content = file.read(described["size"])
        checksum = zlib.crc32(content, checksum)
        missing += described["size"] - len(content)
        return Version(content, described["mode"])

    try:
        header = json.loads(file.readline())
        header["entries"] = [
            Entry(each["path"], version(each["before"]), version(each["after"]), each["in_place"])
            for each in header["entries"]
        ]
        if missing or checksum != header["crc32"]:
            return None
        return Record(*(header[field] for field in Record._fields))
    except (ValueError, KeyError, TypeError):
        return None


def load_summary(file: BinaryIO) -> Summary | None:
    """From the first line alone, so damage to the content goes unnoticed."""
    try:
        header = json.loads(file.readline())
        header["paths"] = [entry["path"] for entry in header["entries"]]
        return Summary(*(header[field] for field in Summary._fields))
    except (ValueError, KeyError, TypeError):
        return None


def _describe(version: Version | None) -> dict[str, Any] | None:
    return {"size": len(version.content), "mode": version.mode} if version else None
