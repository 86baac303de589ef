"""The Python side of shim.c: the faults that a system call can meet, and running under one."""

import ctypes
import errno
import os
import signal
import subprocess
import sys
import tempfile
import traceback
from functools import cache
from pathlib import Path
from typing import NamedTuple

PATH, SPACE, CHANGE, DATA = 1, 2, 4, 8
"""A call's traits: it looks up a path, may need disk space, changes the disk, can be cut short."""
ERRORS = {"ENOSPC": SPACE, "EIO": 0, "EACCES": PATH}
"""For each error, the traits of the calls that can give it."""
CUTS = ["", "early", "late"]
"""A write may first be cut short: after a few bytes, or before its last one."""
DIED = "died"
_LIBRARY = "FAULTS_SHIM"


class Call(NamedTuple):
    number: int
    traits: int
    name: str
    path: str


class Fault(NamedTuple):
    """What goes wrong in one commit or recovery. Calls count from 1, and 0 means never."""

    fail_at: int = 0
    error: str = "EIO"
    lasting: bool = False
    die_at: int = 0
    cut: str = ""

    def __str__(self):
        words = [f"{self.error}@{self.fail_at}"] if self.fail_at else []
        words += ["lasting" * self.lasting, f"death@{self.die_at}" * bool(self.die_at), self.cut]
        return ",".join(filter(None, words))

    @classmethod
    def parse(cls, text):
        fields = {}
        for word in filter(None, text.split(",")):
            name, _, number = word.partition("@")
            if name in ERRORS:
                fields.update(error=name, fail_at=int(number))
            elif name == "death":
                fields.update(die_at=int(number))
            elif name == "lasting":
                fields.update(lasting=True)
            else:
                fields.update(cut=name)
        return cls(**fields)


def faults_at(call):
    """Every fault that a call can meet.

    Death comes only before a call that changes the disk. Before any other call, it would leave
    just what it leaves before the next such one.
    """
    for cut in CUTS if call.traits & DATA else [""]:
        if call.traits & CHANGE:
            yield Fault(die_at=call.number, cut=cut)
        for error, traits in ERRORS.items():
            if call.traits & traits == traits:
                yield Fault(call.number, error, cut=cut)
                yield Fault(call.number, error, lasting=True, cut=cut)


def preload():
    """Compile the shim, and run this program again under it. Only that second run returns."""
    if _LIBRARY in os.environ:
        return
    with tempfile.TemporaryDirectory() as folder:
        library, source = f"{folder}/shim.so", Path(__file__).with_suffix(".c")
        subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
        added = {"LD_PRELOAD": library, _LIBRARY: library, "PYTHONHASHSEED": "0"}
        sys.exit(subprocess.run([sys.executable, *sys.argv], env=os.environ | added).returncode)


def run(action, folder, fault, kills=True):
    """What `action` returns under a fault in `folder`, or DIED.

    A death is SIGKILL in a forked child. Without `kills` it is acted out, by failing every call
    from then on, which leaves the same on the disk and saves the fork.
    """
    if not fault.die_at:
        return _armed(action, folder, fault, kills=False)
    if not kills:
        _armed(action, folder, fault, kills=False)
        return DIED
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writer, _armed(action, folder, fault, kills=True).encode())
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    os.close(writer)
    with open(reader) as pipe:
        answer = pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL), code
    return DIED if code else answer


def log():
    """The log of the latest `run`, for `calls_in`."""
    return _library().calls()


def calls_in(log):
    rows = (line.split(" ", 2) for line in log.decode().splitlines())
    return [Call(number, int(row[0]), *row[1:]) for number, row in enumerate(rows, 1)]


def _armed(action, folder, fault, kills):
    failure = fault.fail_at, getattr(errno, fault.error), ERRORS[fault.error], fault.lasting
    _library().arm(f"{folder}/".encode(), *failure, fault.die_at, kills, CUTS.index(fault.cut))
    try:
        return action()
    finally:
        _library().disarm()


@cache
def _library():
    library = ctypes.CDLL(os.environ[_LIBRARY])
    library.calls.restype = ctypes.c_char_p
    return library
