"""Starts and single calls, against the reference servers."""

import compileall
import itertools
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import platformdirs
from harness import LOOM, Peer, medians, report, timed, wait_for_baseline

import loom
import loom_supervisors
import loom_tools

PEERS = platformdirs.user_cache_path("loom-benchmarks")
FILESYSTEM = [str(PEERS / "node_modules/.bin/mcp-server-filesystem")]
GIT = [str(PEERS / "git/bin/mcp-server-git")]
PACKAGES = loom, loom_supervisors, loom_tools
FIRST_CALLS = {
    "file_read": {"path": "page.txt"},
    "file_write": {"path": "probe.json", "content": '{"a": 0}'},
    "doc_get": {"path": "probe.json"},
    "directory_list": {},
    "file_search": {"pattern": "*.txt"},
    "content_search": {"pattern": "count"},
    "code": {"action": "outline", "path": "probe.py"},
    "git": {"operation": "status"},
    "shell": {"command": "true"},
    "undo": {"action": "list"},
    "decision_query": {"query_type": "pulse"},
}


def prepare():
    """Install the peers, once. pip compiles what it installs, so do that for a checkout too."""
    if not Path(FILESYSTEM[0]).exists():
        package = "@modelcontextprotocol/server-filesystem"
        subprocess.run(["npm", "install", "--silent", "--prefix", PEERS, package], check=True)
    if not Path(GIT[0]).exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS / "git"], check=True)
        subprocess.run([PEERS / "git/bin/pip", "install", "-q", "mcp-server-git"], check=True)
    for package in PACKAGES:
        compileall.compile_dir(package.__path__[0], quiet=1)


def without_bytecode(folder):
    """The variables under which Loom and its libraries have no bytecode, and Python saves none."""
    link = partial(
        shutil.copytree, copy_function=os.symlink, ignore=shutil.ignore_patterns("__pycache__")
    )
    link(sysconfig.get_path("purelib"), folder)
    for package in PACKAGES:
        if not (folder / package.__name__).exists():
            link(package.__path__[0], folder / package.__name__)
    return {"PYTHONPATH": str(folder), "PYTHONDONTWRITEBYTECODE": "1"}


def start_rows(project, home):
    def start(command, tool, **variables):
        listed, peer = timed(lambda: Peer(command, project, home, **variables))
        with peer:
            read = timed(lambda: peer.call(tool, path=str(project / "page.txt")))[0]
        return listed, listed + read

    uncompiled = without_bytecode(Path(home, "uncompiled"))
    very_first, _ = start(LOOM, "file_read", **uncompiled)
    runs = [
        (
            *start(LOOM, "file_read"),
            *start([*FILESYSTEM, str(project)], "read_text_file"),
            start(LOOM, "file_read", **uncompiled)[0],
        )
        for _ in range(9)
    ]
    listed, read, their_list, their_read, bare = map(median, zip(*runs, strict=True))
    return [
        ("Start to `tools/list`, against the filesystem server", listed, their_list, 1),
        ("The same, installed with no bytecode", bare, their_list, 1),
        ("The same, on that install's first start", very_first, their_list, None),
        ("Start to a first read, against the filesystem server", read, their_read, 1.5),
    ]


def first_call_rows(project, home):
    def added(loom, tool):
        first, *warm = (timed(lambda: loom.call(tool, **FIRST_CALLS[tool]))[0] for _ in range(4))
        return first - median(warm)

    def one_run():
        with Peer(LOOM, project, home) as loom:
            time.sleep(1)  # No model answers sooner.
            return [added(loom, tool) for tool in FIRST_CALLS]

    (project / "probe.py").write_text("def probe():\n    return 1\n")
    runs = [one_run() for _ in range(5)]
    by_tool = dict(zip(FIRST_CALLS, map(median, zip(*runs, strict=True)), strict=True))
    print({tool: round(ms, 1) for tool, ms in by_tool.items()}, file=sys.stderr)
    return [
        ("A first call adds to a warm one: the median tool", median(by_tool.values()), 15, 1),
        ("A first call adds to a warm one: the worst tool", max(by_tool.values()), 15, 1),
    ]


def rows(project, home):
    page = project / "page.txt"
    page.write_text(("x" * 63 + "\n") * 64)
    for name in "ours", "theirs":
        (project / name).write_text("count = 0\n" + page.read_text())
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    for step in ["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "First"]:
        subprocess.run(["git", *step], cwd=project, check=True)
    our_counts, their_counts = (
        itertools.pairwise(map("count = {}\n".format, itertools.count())) for _ in "ab"
    )

    def our_edit():
        old, new = next(our_counts)
        ours.call("file_edit", path="ours", old_string=old, new_string=new)

    def their_edit():
        edit = dict(zip(("oldText", "newText"), next(their_counts), strict=True))
        files.call("edit_file", path=str(project / "theirs"), edits=[edit])

    with (
        Peer(LOOM, project, home) as ours,
        Peer([*FILESYSTEM, str(project)], project, home) as files,
        Peer(GIT, project, home) as git,
    ):
        wait_for_baseline(project, home)
        read, their_read = medians(
            lambda: ours.call("file_read", path="page.txt"),
            lambda: files.call("read_text_file", path=str(page)),
            rounds=50,
            batch=20,
        )
        edits = medians(our_edit, their_edit, rounds=30, batch=10)
        statuses = medians(
            lambda: ours.call("git", operation="status"),
            lambda: git.call("git_status", repo_path=str(project)),
            rounds=30,
            batch=5,
        )
    return [
        *start_rows(project, home),
        *first_call_rows(project, home),
        ("Read 4 KB, against the filesystem server", read, their_read, 1),
        ("Edit a line, against the filesystem server", *edits, 1.25),
        ("Git status, against the git server", *statuses, 1),
    ]


if __name__ == "__main__":
    prepare()
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        raise SystemExit(report(rows(Path(project).resolve(), home)))
