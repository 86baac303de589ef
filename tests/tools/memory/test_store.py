import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from loom import Server, ToolError
from loom_tools.memory import database
from loom_tools.memory.opening import reading, writing
from support.calls import refused
from support.repos import commit, git, write

DATABASE = ".git/loom/decisions.db"
KILLED_WRITER = """
import os, sqlite3, sys
db = sqlite3.connect(sys.argv[1])
db.execute("PRAGMA cache_size = 1")
db.execute("UPDATE nodes SET title = hex(randomblob(200000))")
os.kill(os.getpid(), 9)
"""


def snapshot(folder):
    paths = [folder, *folder.rglob("*")]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def run_sql(path, statement):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(statement).fetchall()


def test_worktrees_and_subfolders_share_a_graph_and_judge_their_own_files(repo, tmp_path, log, cli):
    commit(repo, {"app/a": "1", "b": "1"})
    id = log("Shared", files=["app/a", "b"])
    other = tmp_path / "other"
    git(repo, "worktree", "add", "-q", other)
    assert "files: a, ../b" in cli(other / "app", "show", id)
    assert "stale" not in cli(other / "app", "list")
    write(other, {"app/a": "2"})
    assert "stale: a changed" in cli(other / "app", "list")
    assert "stale" not in cli(repo, "list")
    assert git(repo, "status", "--porcelain", "--ignored") == ""


def test_decisions_from_before_git_init_move_into_the_repository(project, log, ask):
    early = log("Early")
    assert list(project.iterdir()) == []
    git(project, "init", "-q")
    assert early in ask("recent_decisions")
    late = log("Late", parent_id=early)
    assert set(run_sql(project / DATABASE, "SELECT id FROM nodes")) == {(early,), (late,)}


@pytest.mark.parametrize("killed", [False, True])
def test_a_read_only_server_answers_and_writes_nothing(repo, log, ask, killed):
    write(repo, {"a": "1"})
    id = log("Kept", files=["a"])
    if killed:
        subprocess.run([sys.executable, "-c", KILLED_WRITER, repo / DATABASE])
        assert (repo / f"{DATABASE}-journal").exists()
    before = snapshot(repo)
    with Server(project=repo, settings={"mcp.read_only": True}).start() as running:
        assert f"{id} (active): Kept" in running.call("decision_query", query_type="node", id=id)
        assert f"{id}: Kept" in running.call("file_read", path="a")
        refused(running, "read_only", "decision_log", node_type="goal", title="A")
    assert snapshot(repo) == before
    assert f"{id} (active): Kept" in ask("recent_decisions")


def test_asking_creates_no_database(repo, ask):
    before = snapshot(repo)
    assert ask("pulse").count(": none") == 4
    assert snapshot(repo) == before


def test_a_damaged_foreign_or_newer_database_is_reported_and_left_alone(repo, loom, log):
    write(repo, {"a": "text"})
    log("A", files=["a"])
    path = repo / DATABASE
    sound = path.read_bytes()
    for kind, said, spoil in [
        ("io_error", "damaged", lambda: path.write_bytes(b"not a database" * 100)),
        ("io_error", "damaged", lambda: path.write_bytes(sound[:6000])),
        ("io_error", "another program", lambda: run_sql(path, "PRAGMA application_id = 7")),
        ("unavailable", "Upgrade Loom", lambda: run_sql(path, "PRAGMA user_version = 99")),
    ]:
        path.write_bytes(sound)
        spoil()
        before = path.read_bytes()
        assert said in refused(loom, kind, "decision_log", node_type="goal", title="B")
        assert said in refused(loom, kind, "decision_query", query_type="pulse")
        read = loom.call("file_read", path="a")
        assert read.startswith("text\n[loom] decisions are not shown") and said in read
        assert path.read_bytes() == before


def test_an_older_database_is_read_as_it_is_and_upgraded_by_a_write(
    repo, log, workspace, monkeypatch
):
    id = log("A")
    later = [*database.MIGRATIONS, ("UPDATE nodes SET title = title || '+'",)]
    monkeypatch.setattr(database, "MIGRATIONS", later)
    with reading(workspace, read_only=True) as graph:
        assert graph.get(id).title == "A+"
    with pytest.raises(ToolError), writing(workspace) as graph:
        graph.get("missing")
    assert run_sql(repo / DATABASE, "PRAGMA user_version") == [(len(later) - 1,)]
    for _ in range(2):
        with writing(workspace) as graph:
            assert graph.get(id).title == "A+"
    assert run_sql(repo / DATABASE, "PRAGMA user_version") == [(len(later),)]


def test_a_project_path_is_not_read_as_a_uri(tmp_path, cli):
    folder = tmp_path / "é ?#%41"
    folder.mkdir()
    git(folder, "init", "-q")
    write(tmp_path, {"empty": ""})
    cli(folder, "import", tmp_path / "empty")
    assert (folder / DATABASE).exists()
