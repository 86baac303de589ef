"""Opening a path only if it is an ordinary file, so that a FIFO or a device blocks nothing."""

import os
import stat
from io import FileIO

from loom_tools.errors import ToolError

_KINDS = {
    stat.S_IFREG: "file",
    stat.S_IFDIR: "directory",
    stat.S_IFLNK: "link",
    stat.S_IFIFO: "FIFO",
    stat.S_IFSOCK: "socket",
    stat.S_IFCHR: "device",
    stat.S_IFBLK: "device",
}


def kind_of(mode: int) -> str:
    return _KINDS.get(stat.S_IFMT(mode), "special file")


def open_regular(real: str | os.PathLike[str], name: str) -> tuple[FileIO, os.stat_result]:
    """Open a real path for reading, with its status. `name` is what errors call it."""
    # Merely opening a device can act on it, so look first. The second look closes the gap.
    _require_regular(os.stat(real), name)
    file = FileIO(os.open(real, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW))
    try:
        return file, _require_regular(os.fstat(file.fileno()), name)
    except BaseException:
        file.close()
        raise


def _require_regular(status: os.stat_result, name: str) -> os.stat_result:
    if stat.S_ISREG(status.st_mode):
        return status
    raise not_a_file(name, status.st_mode)


def not_a_file(name: str, mode: int) -> ToolError:
    advice = "Use directory_list." if stat.S_ISDIR(mode) else "Name an ordinary file."
    return ToolError(f"{name} is a {kind_of(mode)}, not a file. {advice}")
