"""The start of a command's output, byte for byte, in a file that the file tools can read."""

import os
from contextlib import suppress
from pathlib import Path

FILE_LIMIT = 8 * 1024 * 1024
FILES_KEPT = 16


class RawCopy:
    """A full disk ends the copy and not the command."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._kept = self._offered = 0

    @classmethod
    def among_latest(cls, folder: Path) -> "RawCopy":
        """A new copy, in place of the oldest. Other workers delete those at the same time."""
        copies = []
        for path in folder.glob("output-*.log"):
            with suppress(OSError):
                copies.append((path.stat().st_mtime_ns, path))
        for _, path in sorted(copies, reverse=True)[FILES_KEPT - 1 :]:
            with suppress(OSError):
                path.unlink()
        return cls(folder / f"output-{os.urandom(4).hex()}.log")

    def write(self, chunk: bytes) -> None:
        is_whole = self._kept == self._offered
        self._offered += len(chunk)
        if is_whole and (chunk := chunk[: FILE_LIMIT - self._kept]):
            with suppress(OSError):
                with self.path.open("ab") as file:
                    file.write(chunk)
                self._kept += len(chunk)

    def whereabouts(self) -> str:
        """The end of a note on what was left out."""
        if not self._kept:
            return ""
        is_whole = self._kept == self._offered
        part = "the whole output is" if is_whole else f"the first {self._kept:,} bytes are"
        return f"; for file_read or content_search, {part} in {self.path}"
