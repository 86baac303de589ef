"""The ways in which a history has cost people their work."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from loom import Server, ToolError, Workspace
from loom.project.settings.places import state_folder
from loom_tools.history.baseline import Baseline
from loom_tools.history.coverage import Coverage
from loom_tools.history.database import Database, Limits, path_of
from loom_tools.history.urgency import pending_names
from support.calls import refused
from support.history import change_in, checkpoint, copy_of, kill_process_of, rewind, sh
from support.repos import commit, git, write
from support.waiting import all_end, until
from support.wire import Wire


def held(first, project):
    """A command that does this, and then waits until `release`."""
    return f"{first}; until [ -e {project.parent}/go ]; do sleep 0.02; done"


def release(project):
    (project.parent / "go").touch()


def test_a_file_that_comes_into_view_was_not_absent_and_one_that_leaves_was_not_deleted(repo, loom):
    write(repo, {".gitignore": "old/\n", "old/in/a": "old", "src/a": "source"})
    before, mark = copy_of(repo), checkpoint(loom)
    said = loom.call("shell", command="echo src/ > .gitignore")
    assert "changed 1 file: .gitignore\n" in said
    loom.call("undo", change=change_in(said))
    assert copy_of(repo) == before
    loom.call("shell", command="rm .gitignore")
    assert re.search("went unseen: .*src", rewind(loom, mark))
    assert copy_of(repo) == before


@pytest.mark.long
def test_a_command_that_outruns_the_baseline_runs_and_says_so_and_nothing_is_deleted(project, loom):
    write(project, {"a": "1", "b": "2"})
    with closing(Database(path_of(state_folder(), project))) as database:
        database.execute("BEGIN IMMEDIATE")  # As another server does, while it saves.
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(loom.call, "shell", command="mv a c")
            until((project / "c").exists, timeout=60)  # It first waits 10 s for the history.
            database.execute("COMMIT")
            assert "the history may not cover what this changed" in reply.result()
    checkpoint(loom)
    rewind(loom, "1h")
    assert copy_of(project).keys() == {"b", "c"}


def test_what_git_cannot_give_back_is_saved_first(repo, loom):
    commit(repo, {f"f{number}": str(number) for number in range(210)})
    sh(repo, "echo more >> f7; echo new > untracked; touch -d 2001-01-01 f7 untracked")
    checkpoint(loom)
    with closing(Database(path_of(state_folder(), repo))) as database:
        database.execute("UPDATE baseline SET why = 'not saved yet' WHERE content")
        assert set(pending_names(database, repo, os.environ)[:2]) == {"f7", "untracked"}


def test_a_save_and_a_command_during_a_long_command_are_listed_and_not_lost(project, loom):
    checkpoint(loom)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(loom.call, "shell", command=held("echo 1 > slow", project))
        until((project / "slow").exists)
        quick = loom.call("shell", command="echo 2 > quick")
        sh(project, "echo 3 > saved")
        release(project)
        said = slow.result()
    assert "quick" in quick and all(name in said for name in ("slow", "quick", "saved"))
    after = copy_of(project)
    for change in change_in(quick), change_in(said):
        undone = loom.call("undo", change=change)
        assert copy_of(project) != after
        loom.call("undo", change=change_in(undone))
        assert copy_of(project) == after


def test_after_head_has_moved_the_files_come_back_and_the_way_back_is_told(repo, loom):
    commit(repo, {"a": "1"})
    git(repo, "switch", "-qc", "other")
    commit(repo, {"b": "1"})
    git(repo, "switch", "-q", "main")
    commit(repo, {"a": "2"})
    before, head = copy_of(repo), git(repo, "rev-parse", "HEAD")
    leave = "git switch other"
    for command in (
        "git reset --hard HEAD~",
        leave,
        "git rebase other",
        f"{leave}; git branch -D main",
    ):
        mark = checkpoint(loom)
        assert f"HEAD was main at {head[:12]}" in loom.call("shell", command=command)
        said = rewind(loom, mark)
        assert copy_of(repo) == before and git(repo, "rev-parse", "HEAD") != head
        sh(repo, re.search(r"`(git .*?)`", said)[1])
        assert git(repo, "rev-parse", "HEAD") == head and not git(repo, "status", "--short")


def test_a_formatter_between_two_edits_is_explained_in_a_few_lines(project, loom):
    checkpoint(loom)
    first = change_in(loom.call("file_write", path="a.py", content="x=1\n" * 500))
    loom.call("shell", command="sed -i 's/=/ = /' a.py")
    loom.call("file_write", path="b.py", content="y = 2\n")
    said = refused(loom, "stale", "undo", change=first)
    assert "rewind" in said and len(said.splitlines()) < 15
    rewind(loom, first, paths=["a.py"])
    assert copy_of(project).keys() == {"b.py"}


@pytest.mark.parametrize("ending", ["killed", "cancelled"])
def test_a_command_that_never_answers_is_still_recorded_as_its_own(project, ending):
    write(project, {"a": "1"})
    before = copy_of(project)
    with Wire(project) as first, Server(project=project).start() as second:
        mark = checkpoint(first)
        id = first.begin("shell", command=held("rm a", project))
        until(lambda: not (project / "a").exists())
        if ending == "killed":
            processes = first.descendants()
            first.process.kill()
            all_end(processes)
        else:
            first.notify("notifications/cancelled", requestId=id)
        assert "rm a" in second.call("undo", action="list")
        rewind(second, mark)
        assert copy_of(project) == before
        if ending == "cancelled":
            until(lambda: "outside" in edited_and_listed(project, second))


def edited_and_listed(project, server):
    sh(project, "echo 2 >> b")
    return server.call("undo", action="list")


def test_a_timeout_or_the_death_of_the_history_or_the_feed_loses_no_change(project, loom):
    write(project, {"a": "1"})
    before, mark = copy_of(project), checkpoint(loom)
    try:
        said = loom.call("shell", command=held("rm a", project), timeout_ms=700)
    except ToolError as error:
        said = str(error)
    assert "changed 1 file: a" in said
    for child in "history", "indexer":
        rewind(loom, mark)
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(loom.call, "shell", command=held("mv a b", project))
            until((project / "b").exists)
            kill_process_of(loom, child)
            release(project)
            assert "changed 1 file: a → b" in reply.result()
        (project.parent / "go").unlink()
        loom.call("undo", change=change_in(reply.result()))
        assert copy_of(project) == before


def test_a_folder_moved_by_another_program_is_dated_by_its_move(project, loom):
    write(project, {"src/a": "1"})
    checkpoint(loom)
    workspace = Workspace(str(project), state=str(state_folder()), scratch=str(project.parent))
    coverage = Coverage(workspace, Limits(1 << 30, 14, 1 << 20, False), [])
    sh(project, "mv src pkg")
    with closing(Database(path_of(state_folder(), project))) as database:
        found = Baseline(database, str(project), coverage, 0).compare(["src", "pkg", "pkg/a"])
    assert found["pkg/a"].time == (project / "pkg").stat().st_ctime
    assert found["pkg/a"].time > (project / "pkg/a").stat().st_ctime


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read every folder")
def test_what_could_not_be_read_is_taken_for_neither_absent_nor_deleted(project, loom):
    write(project, {"shut/a": "1", "open/a": "2", "file": "3"})
    sh(project, "chmod 0 shut file")
    mark = checkpoint(loom)
    loom.call("shell", command="chmod 700 shut file; chmod 0 open")
    checkpoint(loom)
    sh(project, "chmod 755 open")
    rewind(loom, mark)
    sh(project, "chmod 700 shut file")
    assert [(project / name).read_text() for name in ("shut/a", "open/a", "file")] == list("123")
