"""A real lack of processes. As a script, this is the other program that uses them up."""

import os
import resource
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import psutil

# Root is exempt from RLIMIT_NPROC, so it takes a user id that nothing else has. It keeps only its
# access to files, since this Python may be in root's home.
_UID = os.getuid() or 50_000 + os.getpid() % 10_000
_KEEP_FILES = "--inh-caps=+dac_override --ambient-caps=+dac_override --securebits=+no_setuid_fixup"
_AS_USER = [] if os.getuid() else ["setpriv", f"--reuid={_UID}", *_KEEP_FILES.split()]


class Crowd:
    """Start a command with `prefix`, and `leaving` takes away its room for threads and forks."""

    def __init__(self):
        tasks = psutil.process_iter(["uids", "num_threads"])
        used = sum(t.info["num_threads"] for t in tasks if t.info["uids"].real == _UID)
        self._limit = used + 150
        self.prefix = [*_AS_USER, "prlimit", f"--nproc={self._limit}:"]

    @contextmanager
    def leaving(self, room):
        command = [*_AS_USER, sys.executable, "-P", __file__, str(self._limit - room)]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as filler:
            assert filler.stdout.readline() == b"full\n"
            yield


if __name__ == "__main__":
    limit = int(sys.argv[1])
    resource.setrlimit(resource.RLIMIT_NPROC, (limit, limit))
    threading.stack_size(1 << 16)
    with suppress(RuntimeError):
        for _ in range(limit):
            threading.Thread(target=threading.Event().wait, daemon=True).start()
    print("full", flush=True)
    sys.stdin.read()
    os._exit(0)
