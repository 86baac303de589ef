"""Search with the index against ripgrep, through stdio.

python tests/benchmarks/index.py BIG_TREE_FOLDER
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import psutil
from big_tree import build
from harness import LOOM, NO_HISTORY, Peer, configure, medians, report

PATTERNS = [
    r"def parse_qsl\(",
    r"class \w+TimeoutError",
    r"ThreadPoolExecutor\(max_workers=\d+",
    r"(?i)deprecated since python 3\.9",
    r"PyUnicode_(FromKindAndData|AsUCS4Copy)",
    r"import (zoneinfo|graphlib)",
    r"\bgetaddrinfo\b.*AI_PASSIVE",
    r"Löwis",
    r"sched_[gs]etaffinity",
    r"no_such_(thing|name)s?_anywhere",
]
GLOBS = ["*.py", "*.{c,h}", "test_*socket*.py", "asyncio/**/*.py", "**/tests/*.py", "METADATA"]


def info(loom):
    return json.loads(loom.call("server_info"))


@contextmanager
def indexed(tree, home, watch=True):
    """A server whose index is ready, its indexer's process, and the CPU seconds that it took.

    The history is off, because its listing is made by the same process.
    """
    search = f"[search]\nmin_files = 0\nwatch = {str(watch).lower()}\n"
    with Peer(LOOM, tree, configure(home, search + NO_HISTORY)) as loom:
        loom.call("file_search", pattern="*.py")
        while not info(loom)["index"]["ready"]:
            time.sleep(0.2)
        [services] = [n for n in info(loom)["tree"]["children"] if n["id"] == "services"]
        [pid] = [node["pid"] for node in services["children"] if node["id"] == "indexer"]
        indexer = psutil.Process(pid)
        yield loom, indexer, sum(indexer.cpu_times()[:4])


def stored_mib(loom):
    return sum(f.stat().st_size for f in Path(info(loom)["index"]["folder"]).iterdir()) / 2**20


def against_ripgrep(tree, loom, tool, patterns, options):
    """The median over the patterns of each side's median."""

    def pair(pattern):
        command = ["rg", "--hidden", "--glob=!.git", *options, pattern]
        return medians(
            lambda: loom.call(tool, pattern=pattern),
            lambda: subprocess.run(
                command, cwd=tree, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
            ),
            rounds=7,
        )

    times = [pair(pattern) for pattern in patterns]
    for pattern, (ours, theirs) in zip(patterns, times, strict=True):
        print(f"{ours:7.1f} {theirs:7.1f} ms  {pattern}", file=sys.stderr)
    return [median(side) for side in zip(*times, strict=True)]


def main(tree, scratch):
    with indexed(build(f"{scratch}/tenth", 0.1), scratch) as (loom, _, tenth_seconds):
        tenth_size = stored_mib(loom)
    with indexed(tree, scratch) as (loom, indexer, seconds):
        size = stored_mib(loom)
        watched = against_ripgrep(tree, loom, "content_search", PATTERNS, ["-n", "-e"])
        globbed = against_ripgrep(tree, loom, "file_search", GLOBS, ["--files", "-g"])
        memory = indexer.memory_full_info().pss / 2**20
        before = sum(indexer.cpu_times()[:4])
        time.sleep(3)
        idle = sum(indexer.cpu_times()[:4]) - before
    with indexed(tree, scratch, watch=False) as (loom, _, reopening):
        statted = against_ripgrep(tree, loom, "content_search", PATTERNS, ["-n", "-e"])
    print(f"CPU seconds to index: {seconds:.1f}; to reopen: {reopening:.1f}; idle: {idle:.2f}\n")
    missed = [
        report(
            [
                ("Indexed regex with inotify, against `rg`", *watched, 0.1),
                ("Indexed regex by stats, against `rg`", *statted, 0.5),
                ("Glob, against `rg --files`", *globbed, 0.2),
            ]
        ),
        report([("CPU to index, against a tenth of the tree", seconds, tenth_seconds, 12)], "s"),
        report(
            [
                ("Stored size, against a tenth of the tree", size, tenth_size, 12),
                ("The indexer's memory (PSS)", memory, 100, 1),
            ],
            "MiB",
        ),
    ]
    return int(any(missed) or idle > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(main(build(sys.argv[1]), scratch))
