"""A project's filters between runs. Nothing read from here is believed without its checksum."""

import os
import shutil
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from loom_tools.system.locks import locked

FORMAT = 2
"""Raise it when the table, the stamp, the filter or `trigrams.fold` changes."""
FAULTS = (sqlite3.Error, OSError, UnicodeError)
"""What a damaged or unreachable store raises."""

_DATABASE = f"filters-{FORMAT}.sqlite"
_UNUSED_DAYS, _GONE_DAYS = 30, 1
"""A project that seems gone may be on a disk that is unplugged, or in another container."""

Row = tuple[str, int, bytes | None]
"""A name, a stamp, and the filter, or None to forget the name."""


class IndexStore:
    def __init__(self, folder: Path) -> None:
        self._database = sqlite3.connect(folder / _DATABASE, timeout=1)

    def close(self) -> None:
        self._database.close()

    def prepare(self) -> None:
        """Make the table, under `writing`. A power cut may cost filters, so nothing is flushed."""
        self._database.executescript(
            "PRAGMA synchronous = OFF; PRAGMA page_size = 16384; PRAGMA journal_mode = WAL;"
            "PRAGMA secure_delete = ON;"
            "CREATE TABLE IF NOT EXISTS filters (name BLOB PRIMARY KEY, checksum INT, bits BLOB)"
        )

    def get(self, name: str, stamp: int) -> bytes | None:
        """The filter, if it is whole and was made from the file with this stamp."""
        key = os.fsencode(name)
        rows = self._database.execute("SELECT checksum, bits FROM filters WHERE name = ?", (key,))
        for checksum, bits in rows:
            if isinstance(bits, bytes) and checksum == _checksum(key, stamp, bits):
                return bits
        return None

    def names(self) -> list[str]:
        rows = self._database.execute("SELECT name FROM filters")
        return [os.fsdecode(name) for (name,) in rows if isinstance(name, bytes)]

    def put(self, rows: Iterable[Row]) -> None:
        with self._database as database:
            for name, stamp, bits in rows:
                key = os.fsencode(name)
                if bits is None:
                    database.execute("DELETE FROM filters WHERE name = ?", (key,))
                else:
                    values = key, _checksum(key, stamp, bits), bits
                    database.execute("REPLACE INTO filters VALUES (?, ?, ?)", values)


def _checksum(key: bytes, stamp: int, bits: bytes) -> int:
    """All 64 bits of the stamp count, so that an old row is as plain as a damaged one."""
    return stamp ^ zlib.crc32(bits, zlib.crc32(key))


@contextmanager
def writing(folder: Path, project: Path) -> Iterator[None]:
    """One builder at a time, so that a second server finds the work done. Readers never wait."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.utime(folder)
    with locked(folder / "lock"):
        (folder / "project").write_bytes(os.fsencode(project))
        yield


def erase(folder: Path, version: int = FORMAT) -> None:
    """Delete the database of one format, under `writing`."""
    for ending in "-wal", "-shm", "":
        (folder / f"filters-{version}.sqlite{ending}").unlink(missing_ok=True)


def erase_unused(parent: Path) -> None:
    """Remove the stores that no server has indexed for a month, or a day if the project is gone."""
    for folder in parent.iterdir():
        with suppress(OSError):
            days = (time.time() - folder.stat().st_mtime) / (24 * 3600)
            if days > _UNUSED_DAYS or (
                days > _GONE_DAYS and not os.path.isdir((folder / "project").read_bytes())
            ):
                shutil.rmtree(folder)
