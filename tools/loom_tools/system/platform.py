"""What differs between Linux and macOS.

Under `LOOM_PORTABLE=1`, Loom and its children use no inotify, `/proc`, pidfd or subreaper, as on
macOS. It is for tests, and weakens the promise to leave nothing running.
"""

import errno
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LINUX, MACOS = sys.platform == "linux", sys.platform == "darwin"
PORTABLE = not LINUX or os.environ.get("LOOM_PORTABLE") == "1"
"""Whether to do without inotify, /proc and pidfd. The variable lets tests on Linux ask for that."""

_LONGEST_SOCKET_PATH = 103
# From macOS's fcntl.h, copyfile.h and unistd.h.
_F_FULLFSYNC, _COPYFILE_XATTR, _PC_CASE_SENSITIVE = 51, 4, 11
_CS_DARWIN_USER_TEMP_DIR, _CS_DARWIN_USER_CACHE_DIR = 65537, 65538


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if LINUX else os.cpu_count() or 1


def start_writing_out(descriptor: int) -> None:
    """On Linux, start a file's way to the disk, and do not wait for it."""
    if LINUX:
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)


def sync_to_disk(descriptor: int) -> None:
    """Wait until a file is on the disk. On macOS, `fsync` leaves it in the drive's cache."""
    if MACOS:
        import fcntl

        try:
            fcntl.fcntl(descriptor, _F_FULLFSYNC)
            return
        except OSError as error:  # Some file systems, such as network shares, have only `fsync`.
            if error.errno not in (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL):
                raise
    os.fsync(descriptor)


def copy_extended_attributes(path: str, descriptor: int) -> None:
    """Copy a file's extended attributes, as far as is allowed. On Linux, ACLs are among them."""
    with suppress(OSError):
        if MACOS:
            import ctypes

            with open(path, "rb", 0) as source:
                ctypes.CDLL(None).fcopyfile(source.fileno(), descriptor, None, _COPYFILE_XATTR)
        for name in os.listxattr(path) if LINUX else ():
            with suppress(OSError):
                os.setxattr(descriptor, name, os.getxattr(path, name))


def name_folding(path: str) -> Callable[[str], str]:
    """A function that spells alike the names that are one name where `path` is, or would be.

    macOS ignores how an accent is composed, and on most volumes ignores case.
    """
    if not MACOS:
        return str
    from unicodedata import normalize

    for place in (Path(path), *Path(path).parents):
        with suppress(OSError):
            if os.pathconf(place, _PC_CASE_SENSITIVE) == 1:
                return lambda name: normalize("NFC", name)
            break
    return lambda name: normalize("NFC", normalize("NFD", name).casefold())


def users_temporary_folders() -> list[str]:
    """On macOS, the user's two under /private/var/folders, which programs use despite TMPDIR."""
    folders = []
    for number in (_CS_DARWIN_USER_TEMP_DIR, _CS_DARWIN_USER_CACHE_DIR) if MACOS else ():
        with suppress(OSError):
            folders.append(os.confstr(number))
    return [folder for folder in folders if folder]


@contextmanager
def socket_address(folder: str | Path, name: str) -> Iterator[str]:
    """A socket's path may be only about 100 bytes, so a descriptor or link stands for `folder`."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if not PORTABLE:
            yield f"/proc/self/fd/{descriptor}/{name}"
        elif len(os.fsencode(f"{folder}/{name}")) <= _LONGEST_SOCKET_PATH:
            yield f"{folder}/{name}"
        else:
            link = f"/tmp/loom-{os.urandom(8).hex()}"
            os.symlink(os.path.abspath(folder), link)
            try:
                yield f"{link}/{name}"
            finally:
                os.unlink(link)
    finally:
        os.close(descriptor)


def exit_descriptor(pid: int) -> int | None:
    """A descriptor that becomes readable when a process ends, where the system has them."""
    try:
        return None if PORTABLE else os.pidfd_open(pid)
    except (AttributeError, OSError):
        return None


def kill_all_with(variable: str) -> None:
    """On Linux, kill every process whose environment holds this `NAME=value`."""
    for process in () if PORTABLE else Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if variable.encode() in (process / "environ").read_bytes().split(b"\0"):
                os.kill(int(process.name), signal.SIGKILL)
