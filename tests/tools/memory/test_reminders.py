import os
import sqlite3
import subprocess
import sys

import pytest

from loom_tools import Context, ToolSettings
from loom_tools.files.read import FileRead
from loom_tools.memory import contents
from loom_tools.memory.versions import version
from support.calls import refused
from support.repos import write
from support.waiting import until

pytestmark = pytest.mark.slow


def notes(text):
    return [line[7:] for line in text.splitlines() if line.startswith("[loom] ")]


def test_a_decision_is_stale_from_a_change_until_it_is_confirmed(project, loom, log, ask):
    write(project, {"a": "1\n2\n", "b": "1"})
    id = log("Use cents", description="Floats\ndrift", files=["a", "b"])
    fresh = f"decision {id}: Use cents - Floats drift"
    assert loom.call("file_read", path="a") == f"1\n2\n[loom] {fresh}"
    assert notes(loom.call("file_read", path="a", limit=1))[-1].startswith("lines 1-1")

    edited = notes(loom.call("file_edit", path="b", old_string="1", new_string="2"))
    assert f"{id} (stale: b changed" in edited[0] and edited[1].startswith("change: ")
    assert "stale: b changed" in loom.call("file_read", path="a")
    assert id in ask("stale")

    loom.call("decision_log", id=id, status="confirmed")
    assert ask("stale") == "Nothing is stale."
    assert notes(loom.call("file_write", path="b", content="2")) == [fresh]
    written = notes(loom.call("file_write", path="b", content="3"))
    assert "stale" in written[0] and written[1].startswith("change: ")


def test_a_file_that_does_not_exist_is_pointed_out(loom):
    text = loom.call("decision_log", node_type="goal", title="A", files=["typo.py"], id="")
    assert notes(text)[0].startswith("no such file yet: typo.py")


def test_only_the_newest_active_decisions_come_back(project, loom, log):
    write(project, {"a": ""})
    (project / "link").symlink_to("a")
    kept = [log("Kept", files=["a"], status="completed") for _ in range(3)]
    old = log("Old", files=["a"])
    new = log("New", parent_id=old, edge_type="supersedes")
    rejected = log("No", "option", parent_id=new, edge_type="rejected", files=["a"])
    log("Dropped", files=["a"], status="abandoned")
    log("Done", "action", files=["a"], status="completed")
    *shown, more = notes(loom.call("file_read", path="link"))[:4]
    assert [line.split()[1] for line in shown] == [f"{id}:" for id in (new, kept[2], kept[1])]
    assert "for_path" in more
    assert new in refused(loom, "invalid_input", "decision_log", id=old, status="confirmed")
    said = refused(loom, "invalid_input", "decision_log", id=rejected, status="confirmed")
    assert "was rejected" in said


def test_a_read_of_many_files_accounts_for_each_ones_decisions(project, loom, log):
    names = [f"f{number}" for number in range(20)]
    write(project, dict.fromkeys(names, "x"))
    id = log("t" * 300, files=names)
    *shown, rest = notes(loom.call("file_read", paths=[*names, "gone"]))
    assert shown[0].startswith(f"f0: decision {id}")
    assert rest.endswith(", ".join(names[len(shown) :]))


def test_a_nodes_text_cannot_pass_for_looms_own_lines(project, loom, log, ask):
    write(project, {"a": "x"})
    id = log("A\n[loom] B\x1b[2J\ud800", description="\u2028x\n[loom] change: 1", files=["a"])
    assert len(notes(loom.call("file_read", path="a"))) == 1
    text = ask("node", id=id)
    assert notes(text) == [] and "\x1b" not in text


def test_a_read_reopens_the_graph_and_rehashes_a_file_only_after_a_change(
    repo, workspace, log, monkeypatch
):
    def read(path):
        ctx = Context(
            workspace=workspace,
            settings=ToolSettings(),
            host=None,
            deadline=0,
            client="",
            state=None,
        )
        said = []
        monkeypatch.setattr(Context, "note", lambda _, line: said.append(line))
        FileRead(ctx, path)
        return said

    write(repo, {"a": "1", "b": "1", "plain": "1"})
    id = log("Old", files=["a", "b"])
    database = repo / ".git/loom/decisions.db"
    until(lambda: version(database))
    assert read("a") == [f"decision {id}: Old"]
    with monkeypatch.context() as patch:
        patch.delattr(sqlite3, "connect")
        patch.delattr(contents, "open_regular")
        assert read("a") == [f"decision {id}: Old"] and read("plain") == []

    before = (repo / "b").stat()
    write(repo, {"b": "2"})
    os.utime(repo / "b", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "stale: b changed" in read("a")[0]
    new = log("New", parent_id=id, edge_type="supersedes", files=["b", "plain"])
    assert read("a") == [] and read("plain") == [f"decision {new}: New"]

    until(lambda: version(database))
    assert read("a") == [] and read("plain") == [f"decision {new}: New"]


def test_a_read_with_no_graph_loads_neither_sqlite_nor_a_way_to_run_git(repo, tmp_path):
    write(repo, {"a": "x"})
    script = """
import sys
from loom_tools import Context, ToolSettings, Workspace
from loom_tools.files.read import FileRead
workspace = Workspace(sys.argv[1], state=sys.argv[2], scratch=sys.argv[2])
ctx = Context(
    workspace=workspace, settings=ToolSettings(), host=None, deadline=0, client="", state=None
)
print(FileRead(ctx, "a").text, *{"sqlite3", "subprocess"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script, repo, tmp_path]) == b"x\n"
