"""Closing one folder to a sandboxed process on Linux, which may read everything else.

Landlock can only grant. So a second rule set governs the reading of files alone, and grants all
that lies beside the path to the folder. nono cannot express that, since its grants to read files
and to list folders are one, and `ls ~` must still work.

That folder holds upstreams' tokens. A `shell` or `git` call gets a new process when it needs one to
read a new file above the folder. A running job, tool module or upstream does not.
"""

import os
import re
import struct
from contextlib import suppress

from loom_tools.system.platform import LINUX

# From linux/landlock.h. The calls have these numbers on every architecture but Alpha.
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH = 1, 1
_READ_FILE, _REFER = 1 << 2, 1 << 13


def beside(folder: str) -> set[tuple[str, int]]:
    """The path and inode of each entry of each folder above a real path, but for that path's own.

    A grant is tied to an inode, so an entry that is new or replaced after `hide` cannot be read.
    """
    entries: set[tuple[str, int]] = set()
    while (parent := os.path.dirname(folder)) != folder:
        with suppress(PermissionError), os.scandir(parent) as listing:
            entries.update((each.path, each.inode()) for each in listing if each.path != folder)
        folder = parent
    return entries


class Newcomers:
    """Explains refusals to a process that has just been sandboxed, of what is put there later."""

    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._granted = beside(folder) if LINUX and os.path.exists(folder) else None

    def blamed_in(self, output: str) -> str | None:
        """A note, if the output names something that is too new for that process to read."""
        newer = beside(self._folder) - self._granted if self._granted else set()
        for path, _ in sorted(newer):
            if re.search(rf"{re.escape(path)}(?![\w.-])", output):
                return (
                    f"it cannot read {path}, which was made or replaced after it started, because "
                    "the sandbox hides upstreams' tokens"
                )
        return None


def hide(folder: str, writable: list[str]) -> None:
    """For good, and for all that this process starts. It must be in the sandbox already.

    What is `writable` stays readable even below a folder that cannot be listed, as /home may be.
    """
    import ctypes

    syscall = ctypes.CDLL(None, use_errno=True).syscall

    def call(*arguments: int | bytes | None) -> int:
        result: int = syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
        if result < 0:
            raise OSError(code := ctypes.get_errno(), f"Landlock: {os.strerror(code)}")
        return result

    def grant(path: str, access: int) -> None:
        try:
            descriptor = os.open(path, os.O_PATH | os.O_NOFOLLOW)
        except OSError:  # It has gone, or is closed to this user anyway.
            return
        with suppress(OSError):  # A rule that is refused grants nothing.
            call(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", access, descriptor), 0)
        os.close(descriptor)

    # A rule set that is silent on moving files between folders forbids it.
    refer = _REFER if call(_CREATE_RULESET, None, 0, _ASK_VERSION) >= 2 else 0
    rules = call(_CREATE_RULESET, struct.pack("=Q", _READ_FILE | refer), 8, 0)
    if refer:
        grant("/", refer)
    for path, _ in beside(folder):
        grant(path, _READ_FILE)
    for path in map(os.path.realpath, filter(os.path.exists, writable)):
        if not f"{folder}/".startswith(os.path.join(path, "")):
            grant(path, _READ_FILE)
    call(_RESTRICT_SELF, rules, 0)
    os.close(rules)
