"""Where git by itself would give a clean answer that is not true, or advice that cannot work."""

import subprocess

import pytest

from support.calls import refused
from support.repos import commit, git, write

pytestmark = pytest.mark.slow


def hook(repo, script):
    write(repo, {".git/hooks/pre-commit": f"#!/bin/sh\n{script}\n"})
    (repo / ".git/hooks/pre-commit").chmod(0o755)


def add_submodule(repo, tmp_path):
    git(tmp_path, "init", "-q", "library")
    commit(tmp_path / "library", {"a.py": "old\n", ".env": "KEY=1\n"}, "Start the library")
    git(repo, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "sub")
    commit(repo, {"top": "1\n"})


def test_a_hook_that_restages_leaves_a_clean_tree_and_other_staged_work(tool, repo):
    commit(repo, {"a.py": "x=0\n", "stamp": "0\n", "other": "0\n"})
    write(repo, {"a.py": "x=1\n", "new.py": "y=1\n", "other": "staged\n"})
    git(repo, "add", "other")
    hook(repo, "echo 'x = 1' > a.py; echo 'y = 1' > new.py; echo 1 > stamp; git add *.py stamp")
    text = tool("commit", message="Format", files=["a.py", "new.py"])
    assert "[loom] a hook changed what was committed: a.py, new.py, stamp\n" in text
    assert git(repo, "status", "--porcelain") == "M  other\n"
    assert git(repo, "show", "HEAD:a.py") == "x = 1\n"


def test_a_path_in_another_repository_is_answered_by_that_one(tool, repo, tmp_path):
    add_submodule(repo, tmp_path)
    git(repo, "clone", "-q", tmp_path / "library", "vendor/clone")
    git(repo / "vendor/clone", "worktree", "add", "-q", repo / "tree")
    for folder in "sub", "vendor/clone", "tree":
        file = f"{folder}/a.py"
        write(repo, {file: "new\n"})
        status = tool("status", file=file)
        assert "modified:   a.py" in status
        assert f"[loom] {folder} is a repository of its own" in status
        assert "-old\n+new" in tool("diff", file=file)
        assert "Start the library" in tool("log", file=file)
        assert tool("show", ref=f"HEAD:{file}").startswith("old\n")
        assert "does not cover the files in" in tool("diff", file=folder)
        tool("commit", message="Renew", file=file)
        assert git(repo / folder, "show", "HEAD:a.py") == "new\n"
    assert "one call for each" in tool.refused("invalid_input", "add", files=["top", "sub/a.py"])
    tool.refused("denied", "show", ref="HEAD:sub/.env")
    tool("commit", message="Take the new library", file="sub")
    assert git(repo, "status", "--porcelain", "sub") == ""


def test_a_repository_that_cannot_be_asked_is_not_called_clean(tool, repo, tmp_path):
    add_submodule(repo, tmp_path)
    git(repo, "submodule", "deinit", "sub")
    write(repo, {"sub/a.py": "new\n", "pointer/.git": f"gitdir: {tmp_path}/library/.git\n"})
    assert "not checked out" in tool.refused("not_found", "status", file="sub/a.py")
    tool.refused("outside_project", "show", ref="HEAD:pointer/a.py")


def test_a_file_that_git_does_not_look_at_is_named(tool, repo):
    commit(repo, {".gitignore": "*.log\n", "assumed": "1\n", "skipped": "1\n", "plain": "1\n"})
    git(repo, "update-index", "--assume-unchanged", "assumed")
    git(repo, "update-index", "--skip-worktree", "skipped")
    write(repo, dict.fromkeys(["a.log", "assumed", "skipped"], "2\n"))
    for operation in "status", "diff":
        text = tool(operation, files=["a.log", "assumed", "skipped", "plain"])
        assert "ignored, so git does not look for changes: a.log\n" in text
        assert text.endswith("does not look for changes: assumed, skipped")


def test_conflict_markers_are_named_when_staged_or_committed(tool, repo):
    commit(repo, {"a": "base\r\n"})
    git(repo, "switch", "-qc", "side")
    commit(repo, {"a": "side\r\n"})
    git(repo, "switch", "-q", "-")
    commit(repo, {"a": "main\r\n"})
    assert subprocess.run(["git", "merge", "side"], cwd=repo, capture_output=True).returncode
    write(repo, {"title.rst": "Heading\n=======\n"})
    assert "[loom] staged with conflict markers: a;" in tool("add", files=["."])
    partial = tool.refused("command_failed", "commit", message="Merge", file="a")
    assert "then commit without files" in partial
    assert "committed with conflict markers: a" in tool("commit", message="Merge")
    write(repo, {"a": "both\r\n"})
    assert "markers" not in tool("add", file="a") + tool("commit", message="Resolve")


def test_the_users_settings_hide_nothing(tool, repo, tmp_path):
    commit(repo, {"first": "needle\n"}, "Begin")
    add_submodule(repo, tmp_path)
    for setting in (
        *("status.showUntrackedFiles=no", "commit.cleanup=strip", "log.showRoot=false"),
        *("diff.ignoreSubmodules=all", "submodule.sub.ignore=all", "diff.noprefix=true"),
        *("i18n.commitEncoding=latin1", "i18n.logOutputEncoding=GBK", "blame.blankBoundary=true"),
    ):
        git(repo, "config", *setting.split("="))
    write(repo, {"new": "1\n", "sub/a.py": "new\n"})
    status = tool("status")
    assert "\tnew\n" in status
    assert "sub (modified content)" in status
    assert "+++ b/sub" in tool("diff")
    assert "Begin" in tool("log", search="needle")
    assert tool("blame", file="first").startswith("^")
    tool("commit", message="#12 fix café\n\nWhy", file="new")
    assert "#12 fix café" in tool("log", count=1)
    assert git(repo, "cat-file", "commit", "HEAD").endswith("\n\n#12 fix café\n\nWhy\n")


def test_advice_leads_to_something_that_works(tool, repo, loom):
    commit(repo, {".gitignore": "*.log\n", "old/a": "1\n"})
    write(repo, {"a.log": "", "notes": ""})
    assert "run git with shell" in tool.refused("command_failed", "add", file="a.log")
    assert "run git with shell" in tool.refused("command_failed", "switch", name="HEAD~0")
    assert "use shell" in tool.refused("invalid_input", "merge")

    said = refused(loom, "denied", "file_write", path=".git/info/exclude", content="notes\n")
    assert "append to it with shell" in said
    loom.call("shell", command="echo notes >> .git/info/exclude")
    assert "notes" not in tool("status")

    loom.call("execute_plan", operations=[{"op": "file.rename", "from": "old", "to": "new"}])
    assert "renamed:    old/a -> new/a" in tool("add", files=["old", "new"])
