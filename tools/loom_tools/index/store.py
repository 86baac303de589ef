"""A project's filters, in a folder of segments that its servers share.

The folder is private to the user, and its file `project` holds the project's path. A segment is
named `filters-FORMAT-NUMBER-RANDOM`, and its filters for a file count only while that file's stamp
fits. The name and filters of a deleted file stay until its segment is replaced.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from loom_tools.finding.trigrams import Query
from loom_tools.index.segment import Candidate, Segment
from loom_tools.system.locks import locked

FORMAT = 4
"""Raise it when the segment, the stamp, the filter or the folding of text changes."""

_SEGMENTS = f"filters-{FORMAT}-{'[0-9]' * 12}-*"
_LITTER = (_SEGMENTS, f"filters-[1-{FORMAT - 1}][.-]*", ".loom-*.tmp")
"""What is deleted unless it is a sound segment: damage, older formats, a killed builder's draft."""
_UNUSED_DAYS, _GONE_DAYS = 30, 1
"""A project that seems gone may be on a disk that is unplugged, or in another container."""


class IndexStore:
    """The segments as of the last `refresh`. Of a file in several, only the newest counts."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.segments: dict[Path, Segment] = {}
        """The oldest first."""
        self.homes: dict[str, Segment] = {}
        """The segment that counts, by the name of a file."""

    def refresh(self) -> set[str]:
        """Catch up with the folder. Returns the files of the segments that came or went."""
        before = set(self.segments.values())
        paths = None
        # A segment is deleted only after its successor is in place, which a second look finds.
        while paths != (paths := self._paths()):
            self.segments = {path: found for path in paths if (found := self._open(path))}
        changed = before.symmetric_difference(self.segments.values())
        if changed:
            self.homes = {}
            for segment in self.segments.values():
                self.homes |= dict.fromkeys(segment.names, segment)
        return {name for segment in changed for name in segment.names}

    def is_intact(self) -> bool:
        return all(segment.is_intact() for segment in self.segments.values())

    def has(self, name: str, stamp: int, *, filtered: bool = False) -> bool:
        """Whether the file was indexed as it is now, and with `filtered`, also got filters."""
        if not (home := self.homes.get(name)):
            return False
        number = home.number(name)
        return home.stamps[number] == stamp and home.filtered[number] >= filtered

    def matching(self, query: Query, first: str, end: str | None) -> Iterator[Iterator[Candidate]]:
        """As `Segment.matching`. Ask `is_intact` afterwards, before believing it."""
        for segment in self.segments.values():
            yield from segment.matching(query, first, end, self.homes)

    def new_path(self) -> Path:
        """Under `writing`, a name that sorts after all that `refresh` found, and never recurs."""
        newest = max((int(path.name.split("-")[2]) for path in self.segments), default=0)
        return self.folder / f"filters-{FORMAT}-{newest + 1:012}-{os.urandom(6).hex()}"

    def erase_litter(self) -> None:
        """Under `writing`, after `refresh`."""
        for pattern in _LITTER:
            for path in set(self.folder.glob(pattern)).difference(self.segments):
                path.unlink(missing_ok=True)

    def _paths(self) -> list[Path]:
        with suppress(OSError):
            return sorted(self.folder.glob(_SEGMENTS))
        return []

    def _open(self, path: Path) -> Segment | None:
        if (known := self.segments.get(path)) and known.is_intact():
            return known
        with suppress(OSError, ValueError):
            return Segment(path)
        return None


@contextmanager
def writing(folder: Path, project: Path) -> Iterator[None]:
    """One builder at a time, so that a second server finds the work done. Readers never wait."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.utime(folder)
    with locked(folder / "lock"):
        (folder / "project").write_bytes(os.fsencode(project))
        yield


def erase_unused(parent: Path) -> None:
    """Remove the stores that no server has indexed for a month, or a day if the project is gone."""
    for folder in parent.iterdir():
        with suppress(OSError):
            days = (time.time() - folder.stat().st_mtime) / (24 * 3600)
            if days > _UNUSED_DAYS or (
                days > _GONE_DAYS and not os.path.isdir((folder / "project").read_bytes())
            ):
                shutil.rmtree(folder)
