from concurrent.futures import ThreadPoolExecutor

import pytest

from loom import Server
from support.repos import commit, git, write
from support.waiting import alive

pytestmark = pytest.mark.slow


def short_status(repo):
    return git(repo, "status", "--porcelain").splitlines()


def hook(repo, name, script):
    write(repo, {f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (repo / ".git/hooks" / name).chmod(0o755)


def test_add_of_everything_skips_ignored_files_and_stages_deletions(tool, repo):
    commit(repo, {".gitignore": "*.log\n", "gone": "1\n"})
    (repo / "gone").unlink()
    write(repo, {"new": "2\n", "debug.log": ""})
    assert "new file:   new" in tool("add", files=["."])
    assert short_status(repo) == ["D  gone", "A  new"]
    assert "ignored" in tool.refused("command_failed", "add", file="debug.log")


def test_names_are_literal_and_a_link_is_added_as_a_link(tool, repo):
    write(repo, {"[id].js": "", "i.js": ""})
    (repo / "link").symlink_to("i.js")
    tool("add", files=["[id].js", "link"])
    assert short_status(repo) == ["A  [id].js", "A  link", "?? i.js"]


def test_commit_takes_what_is_staged_or_only_the_files_named(tool, repo):
    write(repo, {"staged": "1", "named": "2"})
    tool("add", file="staged")
    tool("commit", message="--amend\n\n# Why", files=["named"])
    assert short_status(repo) == ["A  staged"]
    assert git(repo, "log", "--format=%B").strip() == "--amend\n\n# Why"
    assert "Second" in tool("commit", message="Second")
    assert "nothing to commit" in tool.refused("command_failed", "commit", message="Third")
    tool.refused("invalid_input", "commit")


def test_a_failing_hook_stops_the_commit_and_is_shown(tool, repo):
    hook(repo, "pre-commit", "echo lint failed in $(git diff --cached --name-only '*.py'); exit 1")
    write(repo, {"a.py": ""})
    message = tool.refused("command_failed", "commit", message="Try", file="a.py")
    assert "lint failed in a.py" in message
    assert tool("log") == "No commits yet."


def test_what_a_hook_leaves_running_is_ended(tool, repo, home):
    hook(repo, "post-commit", "sleep 60 & echo $! > ~/pid")
    write(repo, {"a": ""})
    assert "ended 1 process" in tool("commit", message="Add", file="a")
    assert not alive(int((home / "pid").read_text()))


def test_reset_only_unstages(tool, repo):
    write(repo, {"a": "1", "b": "2"})
    git(repo, "add", ".")
    tool("reset", file="a")
    assert short_status(repo) == ["A  b", "?? a"]
    tool("reset")
    assert short_status(repo) == ["?? a", "?? b"]


def test_a_ref_or_a_file_is_never_an_option(tool, repo):
    commit(repo, {"a": "1\n"})
    write(repo, {"a": "work\n"})
    for option in "--output=x", "--hard":
        for operation in "diff", "log", "show", "switch":
            tool.refused("invalid_input", operation, ref=option)
        tool.refused("invalid_input", "stash", action="pop", ref=option)
        tool.refused("invalid_input", "branch", name=option)
        for operation in "status", "diff", "log", "show", "reset":
            tool(operation, file=option)
        for operation in "add", "blame", "stash":
            tool.refused("command_failed", operation, file=option)
    assert short_status(repo) == [" M a"]
    assert (repo / "a").read_text() == "work\n"


def test_branches_are_made_listed_and_switched_to(tool, repo):
    commit(repo, {"a": "1"})
    commit(repo, {"a": "2"})
    tool("branch", name="older", ref="HEAD~1")
    tool("switch", name="fix", create=True, ref="older")
    assert "* fix" in tool("branch") and (repo / "a").read_text() == "1"
    tool("switch", name="main")
    assert (repo / "a").read_text() == "2"
    assert "already exists" in tool.refused("command_failed", "branch", name="older")
    tool.refused("invalid_input", "switch")


def test_switch_overwrites_neither_changes_nor_ignored_files(tool, repo):
    commit(repo, {"a": "1", "local": "tracked"})
    git(repo, "branch", "older")
    git(repo, "rm", "-q", "local")
    commit(repo, {"a": "2", ".gitignore": "local\n"})
    for name in "a", "local":
        git(repo, "restore", ".")
        write(repo, {name: "work"})
        assert "overwritten" in tool.refused("command_failed", "switch", name="older")
        assert (repo / name).read_text() == "work"


def test_a_stash_comes_back_and_is_kept_if_it_conflicts(tool, repo):
    commit(repo, {"a": "1\n"})
    write(repo, {"a": "work\n"})
    tool("stash", message="Half done")
    assert short_status(repo) == []
    tool("stash", action="pop")
    assert (repo / "a").read_text() == "work\n"
    tool("stash", action="push", message="Again", file="a")
    commit(repo, {"a": "other\n"})
    assert "CONFLICT" in tool.refused("command_failed", "stash", action="pop", ref="stash@{0}")
    assert "Again" in tool("stash", action="list")
    assert "<<<<<<<" in tool("diff")


def test_writing_calls_made_at_once_all_land(tool, repo):
    names = [f"file{number}" for number in range(8)]
    write(repo, dict.fromkeys(names, ""))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda name: tool("commit", message=name, file=name), names))
    assert sorted(git(repo, "log", "--format=%s").split()) == names


def test_a_project_in_a_subfolder_sees_and_changes_only_itself(repo, git_tool):
    commit(repo, {"app/a": "1\n", "app/.env": "hunter2\n", "beside": "1\n"})
    commit(repo, {"beside": "2\n"}, "Edit beside")
    write(repo, {"app/a": "work\n", "beside": "3\n"})
    git(repo, "add", "beside")
    with Server(project=repo / "app").start() as running:
        tool = git_tool(running)
        seen = tool("status") + tool("diff", ref="HEAD") + tool("log") + tool("show", ref="HEAD~1")
        assert "+++ b/a\n" in seen and "beside" not in seen and "hunter2" not in seen
        assert tool("show", ref="HEAD:a") == "1\n"
        assert "Add files" in tool("log", file="a", lines="1")
        assert "Add files" in tool("log", file="a")
        tool.refused("outside_project", "show", ref="HEAD:../beside")
        tool.refused("outside_project", "add", file="../beside")
        tool.refused("outside_project", "commit", message="All")
        tool("reset")
        tool("stash")
        assert short_status(repo) == ["M  beside"]
        write(repo, {"app/a": "more\n"})
        tool("commit", message="Mine", files=["."])
    assert short_status(repo) == ["M  beside"]
