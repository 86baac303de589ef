"""The trial of the sandbox on first use, and what macOS is granted."""

import os
import subprocess
import sys
import tempfile

import pytest

from loom import Server
from loom.project.sandbox import kernel
from support.calls import refused
from support.command import SERVE, run_loom

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bool(kernel.missing()), reason="this kernel has no sandbox"),
]

# A ruleset that does not handle LANDLOCK_ACCESS_FS_REFER refuses every link and rename across
# folders, as all of Landlock's first ABI do. This one handles only the making of block devices.
UNDER_THE_FIRST_ABI = """
import ctypes, os, sys
libc, long = ctypes.CDLL(None), ctypes.c_long
ruleset = libc.syscall(long(444), ctypes.byref(ctypes.c_uint64(1 << 11)), long(8), long(0))
assert libc.prctl(38, long(1), long(0), long(0), long(0)) == 0
assert libc.syscall(long(446), long(ruleset), long(0)) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_a_sandbox_that_allows_ordinary_work_is_not_mentioned(loom):
    assert "sandbox" not in loom.call("shell", command="echo hi")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Landlock")
def test_landlocks_first_abi_is_named_in_the_result_and_by_doctor(project):
    for arguments in ["call", "shell", "command=echo hi"], ["doctor"]:
        command = [sys.executable, "-c", UNDER_THE_FIRST_ABI, SERVE[0], *arguments]
        done = subprocess.run(command, cwd=project, capture_output=True, text=True, timeout=90)
        said = " ".join((done.stdout + done.stderr).split())
        assert said.count("The sandbox on this machine") == 1, said
        assert "across folders" in said and "5.19" in said and "[shell] sandbox = false" in said


def test_a_fault_is_told_once_and_with_each_failure_and_the_sandbox_stays_on(project):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as outside:
        settings = {"shell.env": {"TMPDIR": outside}}
        with Server(project=project, settings=settings).start() as loom:
            assert "TMPDIR names" in loom.call("shell", command="true")
            assert "sandbox" not in loom.call("shell", command="true")
            failure = refused(loom, "command_failed", "shell", command='touch "$TMPDIR/a"')
            assert "TMPDIR names" in failure
            assert "TMPDIR names" in refused(
                loom, "command_failed", "shell", command="mkdir d; cd d; exit 1"
            )
            loom.call("shell", command="exit 1", background=True)
            assert "TMPDIR names" in loom.call("shell_job", action="wait", job="1")
        assert os.listdir(outside) == []


def test_a_fault_that_is_not_the_sandboxs_is_not_blamed_on_it(project):
    done = run_loom(project, "call", "shell", "command=echo hi", env={"TMPDIR": "/nonexistent"})
    assert done.returncode == 0 and "sandbox" not in done.stdout + done.stderr


def test_the_library_accepts_the_rules_for_macos():
    allowed = kernel._nono().CapabilitySet()
    for rule in kernel.SEATBELT_RULES:
        allowed.platform_rule(rule)
    with pytest.raises(ValueError):
        allowed.platform_rule(kernel.SEATBELT_RULES[0][:-1])
