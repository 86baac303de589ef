"""What recording adds to a call and to a server's memory, and how fast it is read.

python tests/benchmarks/activity.py
"""

import os
import tempfile
import time
from functools import partial
from pathlib import Path

import psutil
from harness import LOOM, Peer, configure, medians, report

from loom.project.settings.model import Activity
from loom.services.activity.entry import Entry
from loom.services.activity.rows import Filter
from loom.services.activity.store import Store
from loom.services.activity.timeline import Timeline

OUTPUT = "".join(f"tests/test_cart.py::test_total_{n} PASSED\n" for n in range(100))


def recording(project, scratch):
    Path(project, "a.py").write_text("x = 1\n" * 300)
    homes = configure(scratch / "on", ""), configure(scratch / "off", "activity.enabled = false")
    with Peer(LOOM, project, homes[0]) as on, Peer(LOOM, project, homes[1]) as off:
        reads = [partial(peer.call, "file_read", path="a.py") for peer in (on, off)]
        medians(*reads, rounds=20)
        time.sleep(2)
        memory = [psutil.Process(peer.process.pid).memory_info().rss / 2**20 for peer in (on, off)]
        times = medians(*reads, rounds=40, batch=100)
    return report([("A read, recorded against not", *times, 1.1)]) | report(
        [("An idle server's memory, recording against not", *memory, 1.04)], "MiB"
    )


def filled(root, count):
    """One row in four is a command with 4 KB of output, and one in forty has failed."""
    root.mkdir()
    now = time.time()
    rows = [
        Entry(str(n), "call", now - count + n, "file_read", f"src/{n}.py") for n in range(count)
    ]
    rows = [row._replace(state="ok", ended=now) for row in rows]
    rows[::4] = [row._replace(kind="command", output=OUTPUT) for row in rows[::4]]
    rows[::40] = [row._replace(state="failed") for row in rows[::40]]
    Store(root).add(rows, Activity(), 5)
    return Timeline(root)


def reading(scratch):
    os.environ["XDG_STATE_HOME"] = str(scratch / "state")
    timelines = filled(scratch / "large", 20_000), filled(scratch / "small", 4000)
    versions = {each: each.page().version for each in timelines}
    questions = {
        "The first page": (Timeline.page, 2),
        "A poll that finds nothing": (lambda each: each.changed(versions[each]), 2),
        "A page of failures": (lambda each: each.page(Filter(failed=True)), 2),
        "A word that no row has": (lambda each: each.page(Filter("absent")), 7),
    }
    return report(
        (
            f"{name}, of 20,000 rows against 4,000",
            *medians(*(partial(ask, each) for each in timelines), rounds=7),
            target,
        )
        for name, (ask, target) in questions.items()
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(recording(project, Path(scratch)) | reading(Path(scratch)))
