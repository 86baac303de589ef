"""Read-only mode, secrets and protected files, across every tool."""

import os
import subprocess
import sys

import pytest

from loom import Context, Server, tool
from loom.project.settings.places import state_folder, user_file
from support.calls import refused
from support.repos import commit, write

pytestmark = pytest.mark.slow

READERS = "file_read file_search content_search directory_list git decision_query sub_agent"
READERS += " doc_get server_info"


def snapshot(folder):
    return {path: path.lstat().st_ctime_ns for path in folder.rglob("*")}


def writes_to(path):
    def plan(op, **fields):
        return "execute_plan", {"operations": [{"op": op, **fields}]}

    return [
        ("file_write", {"path": path, "content": "x", "force": True}),
        ("file_edit", {"path": path, "old_string": "1", "new_string": "2"}),
        ("doc_set", {"path": path, "selector": "a", "value": "x"}),
        plan("file.delete", path=path),
        plan("file.rename", path=path, to="moved"),
        plan("file.copy", path="plain", to=path, force=True),
        plan("replace", path=path, old="1", new="2"),
        plan("patch.apply", diff=f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-a = 1\n+a = 2\n"),
    ]


@pytest.mark.parametrize("source", ["flag", "variable", "file"])
def test_read_only_lists_readers_refuses_writers_and_changes_nothing(repo, monkeypatch, source):
    commit(repo, {"a.json": '{"a": 1}', ".loom.toml": "mcp.read_only = false"})
    with Server(project=repo).start() as running:
        running.call("decision_log", node_type="goal", title="Ship", files=["a.json"])
        everything = {listing["name"] for listing in running.tools()}
    if source == "variable":
        monkeypatch.setenv("LOOM_READ_ONLY", "Yes")
    if source == "file":
        write(user_file().parent, {user_file().name: "mcp.read_only = true"})
    before = snapshot(repo)
    with Server(project=repo, settings={"mcp.read_only": source == "flag"}).start() as running:
        listed = {listing["name"]: listing for listing in running.tools()}
        assert set(READERS.split()) <= listed.keys()
        assert all(listing["annotations"]["readOnlyHint"] for listing in listed.values())
        assert "commit" not in str(listed["git"])
        assert {"shell", "shell_job", "undo", "execute_plan"} <= everything - listed.keys()
        for name in everything - listed.keys():
            refused(running, "read_only", name)
        refused(running, "read_only", "git", operation="commit", args={"message": "No"})
        assert "Ship" in running.call("file_read", path="a.json")
        assert "Ship" in running.call("decision_query", query_type="pulse")
        running.call("git", operation="status")
    assert snapshot(repo) == before


def test_read_only_reports_an_unfinished_plan_and_leaves_it(project):
    write(project, {"a": "old", "b": "old"})
    script = """
import os, sys
from loom_tools import Workspace
from loom_tools.workspace.changeset.staging import changeset
workspace, replace = Workspace(sys.argv[1], state=sys.argv[2], scratch=sys.argv[2]), os.replace
os.replace = lambda *names: (replace(*names), os._exit(0))
with changeset(workspace, paths := [workspace.root / name for name in "ab"], tool="plan") as change:
    for path in paths:
        change.write(path, b"new")
    change.commit()
"""
    subprocess.run([sys.executable, "-c", script, project, state_folder()], check=True)
    before = snapshot(project)
    with Server(project=project, settings={"mcp.read_only": True}).start() as running:
        assert "left unfinished" in running.call("server_info")["warnings"][0]
        text, note = running.call("file_read", path="a").splitlines()
        assert text == "new" and "left unfinished, so they may be mixed" in note
    assert snapshot(project) == before
    with Server(project=project).start() as running:
        assert (project / "a").read_text() == "old" and not running.call("server_info")["warnings"]


def test_a_custom_tool_gets_no_way_round_read_only(project):
    @tool(isolation="thread")
    def unmarked() -> str:
        return "ran"

    @tool(isolation="thread", read_only=True)
    def mismarked(ctx: Context, job: bool) -> None:
        ctx.host.job("list", {}) if job else ctx.workspace.write_text("new", "")

    server = Server(tools=[unmarked, mismarked], project=project, settings={"mcp.read_only": True})
    with server.start() as running:
        refused(running, "read_only", "unmarked")
        refused(running, "read_only", "mismarked", job=False)
        refused(running, "denied", "mismarked", job=True)
    assert not os.listdir(project)


def test_no_tool_reaches_a_secret_by_any_spelling_or_link(project):
    write(project, {"secrets/s.toml": "a = 1 # hunter2\n", "plain": "a = 1\n", "sub/x": ""})
    (project / "soft.toml").symlink_to("secrets/s.toml")
    (project / "folder").symlink_to("secrets")
    os.link(project / "secrets/s.toml", project / "hard.toml")
    os.link(project / "plain", project / "twin")
    spellings = [
        "sub/../secrets/s.toml",
        "SECRETS/s.toml",
        "soft.toml",
        "folder/s.toml",
        "hard.toml",
    ]
    before = snapshot(project)
    with Server(project=project, settings={"workspace.deny": ["secrets/**"]}).start() as running:
        for path in spellings:
            copy = {"operations": [{"op": "file.copy", "from": path, "to": "copy"}]}
            reads = [("file_read", {"path": path}), ("doc_get", {"path": path})]
            reads += [("content_search", {"pattern": "a", "path": path}), ("execute_plan", copy)]
            for name, arguments in reads + writes_to(path):
                assert "hunter2" not in refused(running, "denied", name, **arguments)
        assert "hunter2" not in running.call("content_search", pattern="a", include_ignored=True)
        everywhere = {"op": "replace", "glob": "**", "old": "hunter2", "new": "x"}
        refused(running, "no_match", "execute_plan", operations=[everywhere])
        assert running.call("file_read", path="twin") == "a = 1\n"
    assert snapshot(project) == before


def test_git_leaves_out_a_hard_link_to_a_secret(repo, loom):
    commit(repo, {"hard": "hunter2\n", "plain": "shown\n"})
    os.link(repo / "hard", repo / ".env")
    (repo / ".env").write_text("hunter3\n")
    assert "hunter" not in loom.call("git", operation="diff")
    shown = loom.call("git", operation="show")
    assert "+shown" in shown and "hunter" not in shown
    assert "No commits match" in loom.call("git", operation="log", args={"search": "hunter2"})


def test_read_only_makes_no_package_cache_in_the_project(repo):
    write(repo, {"bin/uv": ""})
    (repo / "bin/uv").chmod(0o755)
    env = {"UV_CACHE_DIR": str(repo / "cache"), "PATH": f"{repo}/bin:{os.environ['PATH']}"}
    with Server(
        project=repo, settings={"mcp.read_only": True, "shell.env": env}
    ).start() as running:
        running.call("git", operation="status")
    assert not (repo / "cache").exists()


def test_a_link_made_later_is_noticed(loom, project):
    write(project, {"plain": "text"})
    os.link(project / "plain", project / "twin")
    assert loom.call("file_read", path="twin") == "text"
    os.link(project / "plain", project / ".env")
    refused(loom, "denied", "file_read", path="twin")


def test_settings_and_git_data_can_be_read_but_not_written(repo, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(repo / "dotfiles"))
    write(repo, {".loom.toml": "# 1\n", "mine.toml": "# 1\n", "plain": "1"})
    (repo / ".loom.local.toml").symlink_to("mine.toml")
    os.link(repo / ".loom.toml", repo / "hard.toml")
    paths = [".loom.toml", ".LOOM.toml", "sub/.loom.toml", "mine.toml", "hard.toml", ".git/config"]
    with Server(project=repo).start() as running:
        for path in [*paths, "dotfiles/loom/config.toml"]:
            for name, arguments in writes_to(path):
                refused(running, "denied", name, **arguments)
        assert running.call("file_read", path=".loom.toml") == "# 1\n"
        running.call("file_write", path="dotfiles/loom.toml", content="")
