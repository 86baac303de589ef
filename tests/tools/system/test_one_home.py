"""Locks, forks and platform calls stay in `loom_tools.system`."""

import re
from pathlib import Path

import pytest

import loom
import loom_tools

SYSTEM = Path(loom_tools.__file__).parent / "system"
SOURCES = [path for each in (loom, loom_tools) for path in Path(each.__file__).parent.rglob("*.py")]
USES = {
    "lock": r"\bfcntl\.(flock|lockf)\b|from fcntl import",
    "fork": r"\bos\.fork\b|from os import .*\bfork\b",
    "platform": r"\bsys\.platform\b|from sys import .*\bplatform\b",
    "platform calls": r"[\"']/proc\b|\bos\.(\w+xattr|posix_fadvise|sched_getaffinity|pidfd_open)\b",
    "git's safe settings": r"core\.fsmonitor|GIT_NO_LAZY_FETCH",
}


@pytest.mark.parametrize("mechanism", USES)
def test_only_the_system_package_has(mechanism):
    users = [path for path in SOURCES if re.search(USES[mechanism], path.read_text())]
    if mechanism.startswith("platform"):  # The code around inotify is for Linux alone.
        users = [path for path in users if path.parent == SYSTEM or path.name != "watches.py"]
    if mechanism == "platform":  # It runs before any other module may be imported.
        users = [path for path in users if path != Path(loom.__file__).with_name("bytecode.py")]
    assert {path.parent for path in users} == {SYSTEM}, users
