"""Spells in which the machine turns against the server: a full disk, and resource limits."""

import errno
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress

import psutil

_INSIDE = "CHAOS_NAMESPACE"


def enter_namespace():
    """Run this program again in a private mount namespace. False if there is none to be had."""
    if os.environ.pop(_INSIDE, None):
        return True
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    with tempfile.TemporaryDirectory() as folder:
        probe = [*unshare, "mount", "-t", "tmpfs", "chaos", folder]
        works = shutil.which("unshare") and not subprocess.run(probe).returncode
    if works:
        os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], os.environ | {_INSIDE: "1"})
    return False


class Disk:
    """A tmpfs over a folder, for `with`. It shrinks before it is filled, to make that quick."""

    ROOMY = 2 << 30

    def __init__(self, folder):
        self.folder = folder

    def __enter__(self):
        subprocess.run(["mount", "-t", "tmpfs", "chaos", self.folder], check=True)
        self._resize(self.ROOMY)
        return self

    def __exit__(self, *_):
        subprocess.run(["umount", "--lazy", self.folder], check=True)

    @contextmanager
    def full(self, spare):
        """Leave `spare` bytes, so that a write may get part of the way."""
        self._resize(shutil.disk_usage(self.folder).used + (8 << 20))
        with tempfile.TemporaryFile(dir=self.folder, buffering=0) as ballast:
            try:
                while True:
                    ballast.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC, error
            ballast.truncate(max(0, ballast.tell() - spare))
            yield
        self._resize(self.ROOMY)

    def _resize(self, size):
        options = ["--options-mode=ignore", "-o", f"remount,size={size}"]
        subprocess.run(["mount", *options, self.folder], check=True)


@contextmanager
def limited(family, victims, limit, amount):
    """Lower a soft limit of `victims`. A limit on descriptors is counted from those in use.

    `family` gives the server and all its processes.
    """
    usual = resource.getrlimit(limit)
    for process in victims:
        with suppress(psutil.Error):
            in_use = process.num_fds() if limit == resource.RLIMIT_NOFILE else 0
            process.rlimit(limit, (in_use + amount, process.rlimit(limit)[1]))
    yield
    lifted = True
    while lifted:  # A process that began meanwhile has the low limit too, and can hand it on.
        lifted = False
        for process in family():
            with suppress(psutil.Error):
                soft, hard = process.rlimit(limit)
                if soft != usual[0] and (soft < usual[0] or usual[0] == resource.RLIM_INFINITY):
                    process.rlimit(limit, (usual[0], hard))
                    lifted = True
