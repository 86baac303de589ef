"""Search with the index against ripgrep, through stdio.

python tests/benchmarks/index.py BIG_TREE_FOLDER
"""

import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from functools import partial
from io import BytesIO
from pathlib import Path
from random import Random
from statistics import median

import psutil
from big_tree import build, split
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
RELEASE = "7c44b90"
"""The build is measured against this commit's."""


def draw_patterns(tree, seed=0):
    """Thirty patterns from 300 random files: six each of five kinds, none of them chosen."""
    random = Random(seed)
    names = subprocess.check_output(["git", "ls-files", "-z"], cwd=tree).split(b"\0")[:-1]
    paths = [tree / os.fsdecode(name) for name in random.sample(names, 300)]
    text = "\n".join(path.read_text("utf-8", "replace")[:20_000] for path in paths)
    words = re.findall(r"(?a)\b[A-Za-z_]\w{2,}", text)
    phrases = re.findall(r"(?a)\b[A-Za-z]{2,}(?: [A-Za-z]{2,}){1,2}\b", text)
    shapes = [r"\b{}\b", "(?i){}", r"{}\(", r"\w+\.{}", r"{}\s*=", r"^\s*{}"]
    return [
        *random.sample([word for word, _ in Counter(words).most_common(100)], 6),
        *random.sample(words, 6),
        *random.sample(sorted(set(words)), 6),
        *random.sample(phrases, 6),
        *(shape.format(random.choice(words)) for shape in shapes),
    ]


def info(loom):
    return json.loads(loom.call("server_info"))


@contextmanager
def indexed(tree, home, watch=True):
    """A server whose index is ready, its indexer's process, and the CPU seconds that it took.

    The history is off, because its listing is made by the same process.
    """
    search = f"[search]\nmin_files = 0\nwatch = {str(watch).lower()}\n"
    with Peer(LOOM, tree, configure(home, search + NO_HISTORY)) as loom:
        yield loom, *wait_for_index(loom)


def wait_for_index(loom):
    loom.call("file_search", pattern="*.py")
    while not info(loom)["index"]["ready"]:
        time.sleep(0.2)
    [services] = [n for n in info(loom)["tree"]["children"] if n["id"] == "services"]
    [pid] = [node["pid"] for node in services["children"] if node["id"] == "indexer"]
    indexer = psutil.Process(pid)
    return indexer, sum(indexer.cpu_times()[:4])


def stored_mib(loom):
    return sum(f.stat().st_size for f in Path(info(loom)["index"]["folder"]).iterdir()) / 2**20


def released_seconds(tree, scratch):
    """The CPU time of the release's build. Its source comes from this repository's history."""
    source = Path(scratch, "release")
    archive = subprocess.check_output(["git", "archive", RELEASE], cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(source, filter="data")
    path = os.pathsep.join(str(source / package) for package in ("", "supervisors", "tools"))
    search = "[search]\nmin_files = 0\n"
    command, home = [sys.executable, "-Pm", "loom", "mcp"], configure(source / "home", search)
    with Peer(command, tree, home, PYTHONPATH=path) as loom:
        _, seconds = wait_for_index(loom)
        assert Path(info(loom)["index"]["folder"], "filters-1.sqlite").exists()
        return seconds


def against_ripgrep(tree, loom, patterns, rounds, tool="content_search", once=False):
    """Each pattern's median on each side. With `once`, `rg` has one turn, to save time."""
    options = ["-n", "-e"] if tool == "content_search" else ["--files", "-g"]
    times = []
    for pattern in patterns:
        command = ["rg", "--no-config", "--hidden", "--glob=!.git", *options, pattern]
        search = partial(loom.call, tool, pattern=pattern)
        ripgrep = partial(
            subprocess.run, command, cwd=tree, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE
        )
        if once:
            [ours], [theirs] = medians(search, rounds=rounds), medians(ripgrep, rounds=1)
        else:
            ours, theirs = medians(search, ripgrep, rounds=rounds)
        print(f"{ours:7.1f} {theirs:7.1f} ms {ours / theirs:6.3f}  {pattern}", file=sys.stderr)
        times.append((ours, theirs))
    return times


def typical(times):
    return [median(side) for side in zip(*times, strict=True)]


def worst(times):
    return max(times, key=lambda pair: pair[0] / pair[1])


def text_mib(tree):
    return (
        sum(p.stat().st_size for p in tree.rglob("*") if ".git" not in p.parts and p.is_file())
        / 2**20
    )


def main(tree, scratch):
    with indexed(build(f"{scratch}/tenth", 0.1), scratch) as (loom, _, tenth_seconds):
        pass
    released = released_seconds(tree, scratch)
    with indexed(tree, scratch) as (loom, indexer, seconds):
        size = stored_mib(loom)
        watched = typical(against_ripgrep(tree, loom, PATTERNS, 3))
        drawn = worst(against_ripgrep(tree, loom, draw_patterns(tree), 3, once=True))
        globbed = typical(against_ripgrep(tree, loom, GLOBS, 7, "file_search"))
        memory = indexer.memory_full_info().pss / 2**20
        before = sum(indexer.cpu_times()[:4])
        time.sleep(2)
        idle = sum(indexer.cpu_times()[:4]) - before
    with indexed(tree, scratch, watch=False) as (loom, _, reopening):
        statted = typical(against_ripgrep(tree, loom, PATTERNS, 3))
    many = split(tree)
    with indexed(many, f"{many}-home") as (loom, _, _):  # Its index is kept for the next run.
        among_many = typical(against_ripgrep(many, loom, PATTERNS, 1))
    print(f"CPU seconds to index: {seconds:.1f}; to reopen: {reopening:.1f}; idle: {idle:.2f}\n")
    times = [
        ("Selective regex, indexed, against `rg`", *watched, 0.033),
        ("The same, with ten times the files", *among_many, 0.033),
        ("The worst of 30 drawn patterns, against `rg`", *drawn, 0.25),
        ("Selective regex by stats, against `rg`", *statted, 0.35),
        ("Glob, against `rg --files`", *globbed, 0.05),
    ]
    builds = [
        (f"CPU to index, against release {RELEASE}", seconds, released, 1),
        ("CPU to index, against a tenth of the tree", seconds, tenth_seconds, 12),
    ]
    sizes = [
        ("The index's size, against the text", size, text_mib(tree), 0.25),
        ("The indexer's memory (PSS)", memory, 100, 1),
    ]
    return int(any([report(times), report(builds, "s"), report(sizes, "MiB")]) or idle > 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        raise SystemExit(main(build(sys.argv[1]), scratch))
