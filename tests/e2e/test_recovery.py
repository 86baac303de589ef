"""What a user finds after a writer was killed at an exact point, through a running server."""

import errno
import json
import os
import re
import signal
import subprocess
import sys

import pytest

from loom import Server
from loom.project.settings.places import state_folder
from support.calls import refused
from support.repos import git, write
from support.waiting import until
from support.wire import Wire

KILLED_WRITER = """
import os, sys
from loom_tools import Workspace
from loom_tools.workspace.changeset.staging import changeset

root, state, function, count, *names = sys.argv[1:]
real, left = getattr(os, function), int(count)

def counted(*arguments):
    global left
    if (left := left - 1) < 0:
        os._exit(9)
    return real(*arguments)

workspace = Workspace(root, state=state, scratch=state)
with changeset(workspace, paths := [workspace.root / n for n in names], tool="plan") as change:
    for path in paths:
        change.write(path, b"new\\n")
    setattr(os, function, counted)
    change.commit()
"""
NAMES = list("abcde")


def kill_writer(project, function, count, names=NAMES):
    """Write `new` to the files, and die after `count` calls of a function of `os`."""
    arguments = [project, state_folder(), function, str(count), *names]
    assert subprocess.run([sys.executable, "-c", KILLED_WRITER, *arguments]).returncode == 9


def contents(project):
    return {path.name: path.read_text() for path in project.iterdir() if path.is_file()}


def start_elsewhere(project):
    (other := project.parent / "other").mkdir()
    Server(project=other).start().stop()


@pytest.fixture
def old(project):
    files = dict.fromkeys(NAMES, "the old text\n")
    write(project, files)
    return files


def test_what_the_user_did_by_hand_is_not_taken_for_the_plans_work(project, old):
    kill_writer(project, "replace", 0)
    by_hand = dict.fromkeys("abc", "new\n")
    write(project, by_hand)
    start_elsewhere(project)
    assert contents(project) == old | by_hand


def test_a_repair_is_reported_once_and_can_be_undone_by_name_only(project, old, loom):
    kill_writer(project, "replace", 2)
    said = loom.call("file_read", path="a")
    assert said.startswith("the old text\n[loom] plan was interrupted, so what it had written")
    assert (contents(project), loom.call("file_read", path="a")) == (old, "the old text\n")
    with pytest.raises(Exception, match="nothing to undo"):
        loom.call("undo")
    loom.call("undo", change=re.search(r"undo change (\w+)", said)[1])
    assert contents(project) == old | dict.fromkeys("ab", "new\n")


def test_the_old_content_of_a_torn_file_that_was_then_appended_to_is_kept(project, old, loom):
    (project / "twin").hardlink_to(project / "a")
    kill_writer(project, "fsync", 2, ["a"])
    with (project / "a").open("a") as file:
        file.write("appended\n")
    torn = (project / "a").read_text()
    kept = re.search(r"changed a since.* is kept in (\S+)\.", loom.call("directory_list"))[1]
    assert (project / "a").read_text() == torn == "new\n\nld text\nappended\n"
    with open(f"{kept}/a") as file:
        assert file.read() == old["a"]


@pytest.mark.parametrize("mount_point", [False, True])
def test_a_project_that_is_away_is_repaired_when_it_is_back(project, old, mount_point):
    kill_writer(project, "replace", 2)
    away = project.rename(project.parent / "away")
    if mount_point:
        project.mkdir()
    start_elsewhere(project)
    away.replace(project)
    Server(project=project).start().stop()
    assert contents(project) == old


def test_a_project_that_was_renamed_is_repaired_under_its_new_name(project, old):
    kill_writer(project, "replace", 2)
    renamed = project.rename(project.parent / "renamed")
    with Server(project=renamed).start() as loom:
        assert "plan was interrupted" in loom.call("directory_list")
    assert contents(renamed) == old


@pytest.mark.parametrize("ending", ["cancel", "kill the worker", "kill the server"])
def test_a_plan_that_is_cut_short_in_mid_commit_is_settled_unasked(repo, ending):
    old = {f"{number}.txt": "old\n" for number in range(400)}
    write(repo, old)
    git(repo, "add", "-A")
    git(repo, "commit", "-qm", "Start")
    with Wire(repo) as wire:
        operation = {"op": "replace", "glob": "*.txt", "old": "old", "new": "new"}
        wire.call("execute_plan", operations=[operation | {"glob": "1.txt"}], dry_run=True)
        pools = json.loads(wire.call("server_info"))["tree"]["children"][0]["children"]
        [worker] = [w["pid"] for p in pools if p["id"] == "execute_plan" for w in p["children"]]
        wire.call("git", operation="status")
        id = wire.begin("execute_plan", operations=[operation])
        until(lambda: any(name.startswith(".loom-") for name in os.listdir(repo)), 60)
        if ending == "cancel":
            wire.notify("notifications/cancelled", requestId=id)
        elif ending == "kill the server":
            wire.process.kill()
        else:
            os.kill(worker, signal.SIGKILL)
        whole = (old, dict.fromkeys(old, "new\n"))
        if ending == "cancel":
            wire.call("git", operation="add", args={"files": ["."]})
            assert len(git(repo, "diff", "--cached", "--name-only").split()) in (0, 400)
        else:
            until(lambda: len(os.listdir(repo)) == 401 and contents(repo) in whole, 30)
        assert contents(repo) in whole


def test_a_tool_does_not_run_while_the_journal_cannot_be_looked_at(project, old, loom, monkeypatch):
    def exhausted(folder):
        raise OSError(errno.EMFILE, "Too many open files")

    kill_writer(project, "replace", 2)
    with monkeypatch.context() as patched:
        patched.setattr("loom_tools.workspace.changeset.store._listing", exhausted)
        assert "did not run" in refused(loom, "unavailable", "file_read", path="a")
    assert loom.call("file_read", path="a").startswith(old["a"])
