"""Writers are real processes, stopped at exact points by an audit hook or a file size limit."""

import itertools
import os
import shutil
import signal
import subprocess
import sys

import pytest

from loom_tools.workspace.changeset.staging import changeset
from loom_tools.workspace.changeset.store import Store
from support.repos import write

OLD, NEW = b"old\n" * 2000, b"NEW!\n" * 20_000

WRITER = """
import errno, os, resource, signal, sys
from loom_tools import ToolError, Workspace
from loom_tools.workspace.changeset.staging import changeset

root, state, fault, step, *names = sys.argv[1:]
workspace, left = Workspace(root, state=state, scratch=state), int(step)

def interfere(event, arguments):
    global left
    if fault in ("kill", "fail") and event in ("open", "os.rename", "os.remove", "os.mkdir"):
        left -= 1
        if left == -1 and fault == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        if left == -1:
            raise OSError(errno.ENOSPC, "No space left on device")
    elif fault.startswith("limit") and event == "open" and isinstance(arguments[0], str):
        if arguments[0].startswith(state + "/changes" if fault == "limit-journal" else root):
            resource.setrlimit(resource.RLIMIT_FSIZE, (left, -1))
    elif fault == "term" and event == "os.rename" and arguments[1].endswith("plain"):
        os.kill(os.getpid(), signal.SIGTERM)

def unlimited(write):
    def append(*arguments):  # Only the journal is written with os.write.
        limit = resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))
        try:
            return write(*arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    return append

if fault != "limit-journal":
    os.write = unlimited(os.write)
if fault == "tear":
    os.fsync = lambda descriptor: os.fstat(descriptor).st_nlink > 1 and os._exit(9)
if fault == "limit-kill":
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
paths = {workspace.root / name.lstrip("-"): name for name in names}
try:
    with changeset(workspace, paths, tool="test") as change:
        for path, name in paths.items():
            change.delete(path) if name[0] == "-" else change.write(path, b"NEW!\\n" * 20_000)
        sys.addaudithook(interfere)
        change.commit()
except ToolError as error:
    print(error)
"""

MOUNT = ["unshare", "-rm", "sh", "-c"]
PLAN = ["plain", "linked", "d/e/made", "-gone"]
BEFORE = {"plain": OLD, "linked": OLD, "twin": OLD, "gone": OLD}
AFTER = {"plain": NEW, "linked": NEW, "twin": NEW, "d": None, "d/e": None, "d/e/made": NEW}


def command(workspace, fault, step, names):
    folders = [str(workspace.root), str(workspace.state)]
    return [sys.executable, "-c", WRITER, *folders, fault, str(step), *names]


def run(workspace, fault, step, names):
    """Write NEW to the files, or delete those that start with `-`, in a project set to BEFORE."""
    for folder in (workspace.root, workspace.state):
        shutil.rmtree(folder, ignore_errors=True)
    write(workspace.root, {"plain": OLD, "linked": OLD, "gone": OLD})
    (workspace.root / "twin").hardlink_to(workspace.root / "linked")
    return subprocess.run(command(workspace, fault, step, names), capture_output=True, text=True)


def tree(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() if path.is_file() else None
        for path in folder.rglob("*")
    }


def journal(workspace):
    names = os.listdir(workspace.state / "changes/v2/journal")
    return [name for name in names if not name.endswith(".notice")]


@pytest.mark.long
def test_a_kill_at_any_step_of_a_many_file_change_is_settled_all_or_nothing(workspace, history):
    outcomes = set()
    for step in itertools.count():
        done = run(workspace, "kill", step, PLAN)
        if done.returncode != -signal.SIGKILL:
            break
        Store(workspace.state).recover()
        made = [history.summary(change).tool for change in history.changes()] == ["test"]
        assert tree(workspace.root) == (AFTER if made else BEFORE), step
        assert journal(workspace) == []
        outcomes.add(made)
    assert (done.returncode, tree(workspace.root)) == (0, AFTER)
    assert outcomes == {False, True}


def test_a_failure_at_any_step_of_a_many_file_change_changes_nothing(workspace):
    for step in itertools.count():
        done = run(workspace, "fail", step, PLAN)
        assert done.returncode == 0, done.stderr
        if not done.stdout:  # The change is committed, so a failure to tidy up does not undo it.
            Store(workspace.state).recover()
            break
        assert done.stdout.startswith("error[io_error]")
        assert (tree(workspace.root), journal(workspace)) == (BEFORE, []), step
    assert step > len(PLAN)
    assert tree(workspace.root) == AFTER


@pytest.mark.parametrize("fault", ["limit", "limit-journal"])
@pytest.mark.parametrize("name", ["plain", "linked", "d/made"])
def test_a_write_that_runs_out_of_room_leaves_the_old_content(workspace, fault, name):
    assert run(workspace, fault, 50_000, [name]).stdout.startswith("error[io_error]")
    assert (tree(workspace.root), journal(workspace)) == (BEFORE, [])


@pytest.mark.parametrize("link", ["true", "ln f twin"], ids=["replaced", "in place"])
def test_a_disk_that_really_fills_keeps_the_old_content(workspace, link):
    small = 'mount -t tmpfs -o size=32k none "$0"'
    if not shutil.which("unshare") or subprocess.run([*MOUNT, small, workspace.root]).returncode:
        pytest.skip("needs a private mount namespace")
    script = f'{small} && cd "$0" && echo old > f && {link} && "$@" && rm -f twin && ls -A && cat f'
    writer = command(workspace, "none", 0, ["f"])
    output = subprocess.check_output([*MOUNT, script, workspace.root, *writer], text=True)
    assert output.splitlines() == [
        "error[io_error]: f: No space left on device. Free some disk space and try again.",
        "f",
        "old",
    ]


def test_a_full_disk_cuts_no_file_short_when_one_shrinks_and_another_grows(workspace):
    small = 'mount -t tmpfs -o size=256k none "$0"'
    if not shutil.which("unshare") or subprocess.run([*MOUNT, small, workspace.root]).returncode:
        pytest.skip("needs a private mount namespace")
    made = "yes old | head -c 200000 > big && ln big big2 && echo old > small && ln small small2"
    compared = "yes old | head -c 200000 | cmp big && cat small"
    script = f'{small} && cd "$0" && {made} && "$@" && {compared}'
    writer = command(workspace, "none", 0, ["big", "small"])
    output = subprocess.check_output([*MOUNT, script, workspace.root, *writer], text=True)
    assert output.splitlines() == [
        "error[io_error]: small: No space left on device. Free some disk space and try again.",
        "old",
    ]


def test_a_kill_in_mid_write_leaves_the_old_content_and_the_next_write_tidies_up(workspace):
    assert run(workspace, "limit-kill", 3000, ["plain"]).returncode == -signal.SIGXFSZ
    assert tree(workspace.root).items() > BEFORE.items()
    workspace.write_text("plain", "x")
    assert tree(workspace.root) == BEFORE | {"plain": b"x"}


def test_a_torn_hard_linked_file_is_repaired_before_a_write_sees_it(workspace):
    run(workspace, "tear", 0, ["linked"])
    twin = workspace.root / "twin"
    assert twin.read_bytes() == NEW + b"\n"
    with changeset(workspace, [twin], tool="test") as change:
        assert change.read(twin) == OLD


def test_a_writer_that_is_told_to_stop_takes_its_change_back_first(workspace):
    assert run(workspace, "term", 0, PLAN).returncode == -signal.SIGTERM
    assert tree(workspace.root) == BEFORE


def test_recovery_leaves_a_file_that_a_person_has_changed_since(workspace):
    run(workspace, "tear", 0, ["linked"])
    mine = b"mine\n" * 3000
    (workspace.root / "linked").write_bytes(mine)
    Store(workspace.state).recover()
    assert tree(workspace.root) == BEFORE | {"linked": mine, "twin": mine}
    assert journal(workspace) == []


@pytest.mark.parametrize("fault", ["kill", "fail"])
def test_a_fault_while_many_files_are_prepared_changes_nothing(workspace, fault):
    done = run(workspace, fault, 20, ["plain", *(f"d/{n}" for n in range(40))])
    if fault == "kill":
        assert done.returncode == -signal.SIGKILL
        Store(workspace.state).recover()
    else:
        assert done.stdout.startswith("error[io_error]: d/")
    assert (tree(workspace.root), journal(workspace)) == (BEFORE, [])


def test_every_one_of_many_files_is_synced_before_the_first_rename(workspace, monkeypatch):
    synced, at_first_rename, rename = [], [], os.replace
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(
        os, "replace", lambda *names: (at_first_rename.append(set(synced)), rename(*names))
    )
    paths = [workspace.root / str(n) for n in range(40)]
    with changeset(workspace, paths, tool="test") as change:
        for path in paths:
            change.write(path, NEW)
        change.commit()
    assert {path.stat().st_ino for path in paths} <= at_first_rename[0]
