"""Cases where the git program, left to itself, loses something."""

import re
import shutil
import subprocess

import pytest

from loom import Server
from support.repos import commit, git, write

pytestmark = pytest.mark.slow


def short_status(repo):
    return git(repo, "status", "--porcelain").splitlines()


@pytest.mark.parametrize("ignored", ["", "conf\n"])
@pytest.mark.parametrize(("old", "new"), [("conf", "conf/new.py"), ("conf/a/old.py", "conf")])
def test_stash_spares_what_took_the_place_of_a_tracked_path(tool, repo, old, new, ignored):
    commit(repo, {old: "1"})
    (repo / "conf").unlink() if old == "conf" else shutil.rmtree(repo / "conf")
    write(repo, {new: "precious", ".git/info/exclude": ignored})
    assert new in tool.refused("already_exists", "stash")
    assert (repo / new).read_text() == "precious"


def test_stash_saves_a_file_that_was_removed_only_from_the_index(tool, repo):
    commit(repo, {"a": "1"})
    git(repo, "rm", "--cached", "a")
    write(repo, {"a": "precious"})
    tool("stash")
    assert git(repo, "show", "stash:a") == "precious"


@pytest.mark.parametrize(("stashed", "ignored"), [("x", "x"), ("x", "x/y"), ("x/y", "x")])
def test_a_stash_is_not_restored_over_ignored_files(repo, git_tool, stashed, ignored):
    commit(repo, {"app/a": "1"})
    write(repo, {stashed: "stashed"})
    git(repo, "add", ".")
    git(repo, "stash")
    write(repo, {".git/info/exclude": "x\n", ignored: "precious"})
    with Server(project=repo / "app").start() as running:
        for action in "apply", "pop":
            message = git_tool(running).refused("already_exists", "stash", action=action)
            assert f"../{ignored}" in message
    assert (repo / ignored).read_text() == "precious"


@pytest.mark.parametrize("operation", ["merge", "cherry-pick", "revert"])
def test_stash_leaves_an_unfinished_operation_alone(tool, repo, operation):
    commit(repo, {"a": "1"})
    git(repo, "switch", "-c", "side")
    commit(repo, {"a": "2"})
    git(repo, "switch", "main")
    commit(repo, {"a": "3"})
    with pytest.raises(AssertionError):
        git(repo, operation, "side")
    write(repo, {"a": "resolved"})
    git(repo, "add", "a")
    assert f"{operation} is in progress" in tool.refused("invalid_input", "stash")
    git(repo, operation, "--abort")


def test_commit_of_files_keeps_a_staged_removal(tool, repo):
    commit(repo, {"local": "1", "b": "1", "other": "1"})
    git(repo, "rm", "--cached", "local")
    write(repo, {"b": "2", "new": "2", "other": "2"})
    git(repo, "add", "other")
    names = ["local", "b", "new"]
    assert "local" in tool.refused("invalid_input", "commit", message="Untrack", files=names)
    tool("reset", file="other")
    tool.refused("command_failed", "commit", message="Untrack", files=[*names, "typo"])
    tool("commit", message="Untrack", files=names)
    assert short_status(repo) == [" M other", "?? local"]
    assert git(repo, "show", "HEAD:new", "HEAD:b") == "22"


def test_a_failed_commit_leaves_the_index_as_it_was(tool, repo):
    write(repo, {"src/staged": "1", ".git/hooks/pre-commit": "#!/bin/sh\nexit 1\n"})
    (repo / ".git/hooks/pre-commit").chmod(0o755)
    git(repo, "add", ".")
    write(repo, {"src/staged": "2", "src/new": "1"})
    for names in ["src"], ["src/new", "typo"]:
        tool.refused("command_failed", "commit", message="Try", files=names)
        assert short_status(repo) == ["AM src/staged", "?? src/new"]


def test_reset_names_the_blobs_that_only_the_index_held(tool, repo):
    write(repo, {"deleted": "one", "edited file": "two", "same": "three"})
    git(repo, "add", ".")
    (repo / "deleted").unlink()
    write(repo, {"edited file": "later"})
    blobs = re.findall(r"^([0-9a-f]{40}) (.+)$", tool("reset"), re.MULTILINE)
    found = {name: git(repo, "cat-file", "blob", blob) for blob, name in blobs}
    assert found == {"deleted": "one", "edited file": "two"}


@pytest.mark.long
def test_stash_spares_a_file_that_lies_deeper_than_the_recursion_limit(tool, repo):
    commit(repo, {"conf": "1"})
    (folder := repo / "conf").unlink()
    folder.mkdir()
    try:
        for _ in range(1100):
            (folder := folder / "d").mkdir()
        (folder / "new.py").write_text("precious")
        assert "d/d/new.py" in tool.refused("already_exists", "stash")
    finally:  # `shutil.rmtree` recurses too.
        subprocess.run(["rm", "-r", repo / "conf"], check=True)
