"""What the release stored still opens, whole."""

import fcntl
import json
import os
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

from loom import Server, ToolError, Workspace
from release import relocation, tool_schemas
from release.pinned import DATA, pinned, read_tree, write_tree
from release.relocation import restore, state_folder
from release.replay import UPSTREAM_VARIABLES
from support.command import run_loom
from support.repos import git, write
from support.waiting import until

KILLS = ["prepared", "torn", "half-renamed", "unrecorded"]


def test_the_history_is_listed_with_its_diffs(project, home):
    from loom_tools.undo.report import diff_change, list_changes

    changes = restore("history", project, relocation.history_files)["changes"]
    workspace = Workspace(str(project), state=str(state_folder()), scratch=str(home))
    assert [(each.id, each.tool, each.undone) for each in list_changes(workspace)] == [
        (change["id"], change["tool"], change is changes[-1]) for change in reversed(changes)
    ]
    for change in changes:
        assert change["diff has"] in "".join(f.diff for f in diff_change(workspace, change["id"]))
    listed = run_loom(project, "undo", "list").stdout
    assert [change["id"] for change in changes if change["id"] not in listed] == []


def test_the_history_is_undone_and_redone_step_by_step(project):
    sample = restore("history", project, relocation.history_files)
    trees = [sample["at first"], *(change["after"] for change in sample["changes"])]
    with Server(project=project).start() as running:
        for action, expected in ("redo", trees[-1:]), ("undo", trees[-2::-1]), ("redo", trees[1:]):
            for tree in expected:
                running.call("undo", action=action)
                assert read_tree(project) == tree


def test_a_new_change_joins_the_history_and_is_undone_with_it(project):
    sample = restore("history", project, relocation.history_files)
    with Server(project=project).start() as running:
        running.call("file_edit", path="pkg/deep/new.txt", old_string="new", new_string="newer")
        running.call("undo", since=sample["changes"][0]["id"])
    assert read_tree(project) == sample["at first"]


@pytest.mark.parametrize("kill", KILLS)
def test_a_change_whose_writer_was_killed_is_taken_back_or_kept_for_undo(project, kill):
    sample = restore(f"journal/{kill}", project, relocation.journal_files)
    with Server(project=project).start() as running:
        running.call("file_read", path="run.sh")  # A read settles whatever is unfinished.
        if read_tree(project) == sample["new"]:
            running.call("undo")
    assert read_tree(project) == sample["old"]
    assert (project / "alias.txt").samefile(project / "linked.txt")


def test_an_edit_made_after_the_kill_is_kept(project):
    sample = restore("journal/half-renamed", project, relocation.journal_files)
    edit = {"café.txt": ["644", "the user's own\n"]}
    write_tree(project, edit)
    with Server(project=project).start() as running:
        running.call("file_read", path="run.sh")
    assert read_tree(project) in (sample["old"] | edit, sample["new"] | edit)


def assert_exports_every_node(project):
    def nodes(text):
        return {node["id"]: node for node in map(json.loads, text.splitlines())}

    current = nodes(run_loom(project, "decisions", "export").stdout)
    for id, node in nodes((DATA / "decisions.jsonl").read_text()).items():
        del node["format"]
        assert {field: current[id][field] for field in node} == node


@pytest.mark.parametrize("place", ["git", "state"])
def test_the_decisions_database_is_searched_and_written_and_keeps_every_node(project, place):
    sample = pinned("decisions")
    write(project, sample["files"])
    folder = state_folder() / f"decisions{project}"
    if place == "git":
        git(project, "init", "-q")
        folder = project / ".git/loom"
    folder.mkdir(parents=True)
    shutil.copyfile(DATA / "decisions.db", folder / "decisions.db")
    latest = sample["latest"]
    with Server(project=project).start() as running:
        assert latest in running.call("decision_query", query_type="search", search_term="drifting")
        assert latest not in running.call("decision_query", query_type="stale")
        write(project, {"cart.py": "def total():\n    return 100\n"})
        assert latest in running.call("decision_query", query_type="stale")
        running.call("decision_log", node_type="outcome", title="It adds up", parent_id=latest)
    assert_exports_every_node(project)


def test_the_decisions_export_is_imported_whole(repo):
    assert run_loom(repo, "decisions", "import", DATA / "decisions.jsonl").returncode == 0
    assert_exports_every_node(repo)


def test_approvals_hold_for_the_values_that_were_approved_and_no_others(project):
    earlier, later = restore("approvals", project, relocation.approval_files)["versions"]
    for text, shown in (earlier, "hello"), (later, "héllo"), (earlier.replace("hello", "bye"), ""):
        write(project, {".loom.toml": text})
        with Server(project=project).start() as running:
            assert f"<{shown}>" in running.call("shell", command='echo "<$GREETING>"')


def test_a_claim_binds_for_as_long_as_its_server_lives(project):
    claim = restore("claims", project, relocation.claim_files)["claim"]
    os.makedirs(claim["server"])
    alive = os.open(claim["server"], os.O_RDONLY)  # A server holds a lock on its own folder.
    with Server(project=project).start() as running:
        try:
            fcntl.flock(alive, fcntl.LOCK_EX)
            for path in "src/b.py", "tests/test_b.py":
                with pytest.raises(ToolError, match=claim["intent"]) as refusal:
                    running.call("file_write", path=path, content="b = 1\n")
                assert refusal.value.kind == "claimed"
            running.call("file_write", path="src/c.py", content="c = 1\n", claim=claim["id"])
            changed = running.call("claim", action="check", claim=claim["id"])
            assert re.findall(r"[\w/]+\.(?:py|txt)", changed) == ["src/c.py"]
        finally:
            os.close(alive)
        running.call("file_write", path="src/b.py", content="b = 1\n")
    assert (project / "src/b.py").exists()


def test_searches_are_right_over_the_stored_index(project):
    """A row is tied to its file's inode and ctime, so those of a copy must all be made again."""
    sample, folder = pinned("index"), relocation.index_folder(project)
    write_tree(project, sample["tree"])
    write(project, {"b.txt": "a needle too\n"})
    write(folder, {"project": str(project), "lock": ""})
    with closing(sqlite3.connect(folder / "filters-1.sqlite")) as database:
        database.executescript("\n".join(sample["sql"]))
    with Server(project=project, settings={"search.min_files": 0}).start() as running:

        def search():
            found = running.call("content_search", pattern="needle", files_only=True)
            assert sorted(re.findall(r"\S+\.txt", found)) == ["a.txt", "b.txt"]
            return running.call("server_info")["index"]["ready"]

        until(search, 30)
        search()


@pytest.mark.parametrize("expose", ["list", "search"])
def test_an_upstream_with_a_stored_list_is_offered_and_called(project, monkeypatch, expose):
    for name, value in UPSTREAM_VARIABLES.items():
        monkeypatch.setenv(name, value)
    server = restore("upstreams", project, relocation.upstream_files)["server"]
    settings = {"mcp.servers": [server | {"expose": expose}]}
    with Server(project=project, settings=settings).start() as running:
        listed = tool_schemas.describe(running.tools())
        if expose == "list":
            assert listed["up_echo"] == {"text": {"type": "string", "required": True}}
            assert running.call("up_echo", text="hello") == "hello"
        else:
            assert list(tool_schemas.losses(pinned("gateway"), listed)) == []
            assert running.call("mcp_call", name="up_echo", arguments={"text": "hi"}) == "hi"
