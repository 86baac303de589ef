"""Single calls, against the reference servers."""

import compileall
import itertools
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs
from harness import LOOM, Peer, medians, report, wait_for_baseline

import loom
import loom_supervisors
import loom_tools

PEERS = platformdirs.user_cache_path("loom-benchmarks")
FILESYSTEM = [str(PEERS / "node_modules/.bin/mcp-server-filesystem")]
GIT = [str(PEERS / "git/bin/mcp-server-git")]


def prepare():
    """Install the peers, once. pip compiles what it installs, so do that for a checkout too."""
    if not Path(FILESYSTEM[0]).exists():
        package = "@modelcontextprotocol/server-filesystem"
        subprocess.run(["npm", "install", "--silent", "--prefix", PEERS, package], check=True)
    if not Path(GIT[0]).exists():
        subprocess.run([sys.executable, "-m", "venv", PEERS / "git"], check=True)
        subprocess.run([PEERS / "git/bin/pip", "install", "-q", "mcp-server-git"], check=True)
    for package in loom, loom_supervisors, loom_tools:
        compileall.compile_dir(package.__path__[0], quiet=1)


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
        ("Read 4 KB, against the filesystem server", read, their_read, None),
        ("Edit a line, against the filesystem server", *edits, 2),
        ("Git status, against the git server", *statuses, 1),
    ]


if __name__ == "__main__":
    prepare()
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        raise SystemExit(report(rows(Path(project).resolve(), home)))
