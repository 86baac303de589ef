"""What the history adds to a command, what its first baseline delays, and whether its cap holds.

python tests/benchmarks/history.py BIG_TREE_FOLDER
"""

import base64
import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from big_tree import build
from harness import (
    LOOM,
    NO_HISTORY,
    Peer,
    configure,
    has_baseline,
    history_file,
    medians,
    report,
    timed,
)

PROBES = "history-probes"
CAP = 32 << 20
CALLS = {
    "command": ("shell", {"command": "echo hi"}),
    "read": ("file_read", {"path": "os.py"}),
    "search": ("content_search", {"pattern": "getaddrinfo", "path": "asyncio"}),
}


@contextmanager
def probes(tree):
    """Ten 8 KB files for each server. The history ignores those of the server that has none."""
    shutil.rmtree(tree / PROBES, ignore_errors=True)
    for side in "on", "off":
        (tree / PROBES / side).mkdir(parents=True)
        for n in range(10):
            text = (tree / "os.py").read_bytes()[n * 1000 :][:8000]
            (tree / PROBES / side / f"{n}.py").write_bytes(text)
    (tree / PROBES / ".gitignore").write_text("off/\n")
    try:
        yield
    finally:
        shutil.rmtree(tree / PROBES)


def first_baseline(tree, home, loom, without):
    """Rows for the most that each kind of call was delayed, from the start until all is saved."""
    began, slowest = time.monotonic(), dict.fromkeys(CALLS, 0)
    while not has_baseline(tree, home):
        assert time.monotonic() < began + 600, "The first baseline did not finish."
        for kind, (tool, arguments) in CALLS.items():
            on, off = (timed(partial(each.call, tool, **arguments))[0] for each in (loom, without))
            slowest[kind] = max(slowest[kind], on - off)
        time.sleep(0.2)
    print(f"The first baseline took {time.monotonic() - began:.1f} s", file=sys.stderr)
    return [(f"The first baseline delays a {kind}", ms, 2000, 1) for kind, ms in slowest.items()]


def change_nothing(loom):
    said = loom.call("shell", command="echo hi")
    assert "history" not in said and "changed" not in said, said


def change_ten(loom, side):
    command = f"for f in {PROBES}/{side}/*; do echo {time.time_ns()} >> $f; done"
    said = loom.call("shell", command=command)
    assert ("changed 10 files" in said) == (side == "on") and "history" not in said.replace(
        PROBES, ""
    ), said


def added(loom, without, *others, rounds, batch):
    """The milliseconds added to a command that changes nothing and ten files, and `others`' own."""
    contenders = [partial(change_nothing, loom), partial(change_nothing, without)]
    contenders += [partial(change_ten, loom, "on"), partial(change_ten, without, "off")]
    on, off, ten_on, ten_off, *rest = medians(*contenders, *others, rounds=rounds, batch=batch)
    return on - off, ten_on - ten_off, *rest


def command_rows(tree, scratch):
    def git_status():
        subprocess.run(["git", "status", "--short"], cwd=tree, stdout=subprocess.PIPE, check=True)

    home = f"{scratch}/on"
    with probes(tree), Peer(LOOM, tree, configure(f"{scratch}/off", NO_HISTORY)) as without:
        with Peer(LOOM, tree, configure(home, "")) as loom:
            delays = first_baseline(tree, home, loom, without)
            nothing, ten = added(loom, without, rounds=30, batch=5)
        with Peer(LOOM, tree, configure(home, "[search]\nwatch = false\n")) as loom:
            while "history" in loom.call("shell", command="true"):  # It is still listing.
                pass
            swept, ten_swept, status = added(loom, without, git_status, rounds=9, batch=1)
    return [
        ("History adds, with inotify: nothing changed", nothing, 2, 1),
        ("History adds, with inotify: ten files changed", ten, 15, 1),
        ("History by stats, against `git status`: no change", swept, status, 2),
        ("History by stats, against `git status`: ten files", ten_swept, status, 2),
        *delays,
    ]


def bytes_under(folder):
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.lstat(os.path.join(parent, name)).st_size
    return total


def peak_of_edits(scratch):
    """The most bytes that the history held. Commands and `file_edit` make 100 edits in turn."""
    (project := Path(scratch, "edits")).mkdir()
    noise = base64.encodebytes(random.Random(1).randbytes(740_000))
    (project / "large.txt").write_bytes(b"turn 0000\n" + noise)
    home = configure(f"{scratch}/capped", f"[history]\nmax_size = {CAP}\n")
    folder, done, peak = history_file(project, home).parents[2], threading.Event(), 0

    def watch():
        nonlocal peak
        while not done.wait(0.005):
            peak = max(peak, bytes_under(folder))

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    with Peer(LOOM, project, home) as loom:
        for n, (old, new) in enumerate(itertools.pairwise(f"turn {n:04}" for n in range(1001))):
            if n // 100 % 2:
                loom.call("file_edit", path="large.txt", old_string=old, new_string=new)
            else:
                said = loom.call("shell", command=f"printf '{new}' 1<> large.txt")
                assert "changed 1 file" in said, said
    done.set()
    watcher.join()
    assert peak > CAP / 2, "The edits must fill the history."
    return peak


def main(tree, scratch):
    missed = report(command_rows(tree, scratch))
    work = "1,000 edits of 1 MB, against the history's cap"
    return missed | report([(work, peak_of_edits(scratch) / 2**20, CAP / 2**20, 1)], "MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(main(build(sys.argv[1]), scratch))
