import os

import pytest

from support.repos import commit, git, write

pytestmark = pytest.mark.slow

SECRET = "".join(f"KEY{number}=hunter2\n" for number in range(10))


@pytest.fixture(autouse=True)
def history(repo):
    commit(repo, {".env": SECRET, "a dir/.env": "hunter2\n", "code": "visible\n"})


def assert_only_code_shows(text):
    assert "visible" in text and "hunter2" not in text
    assert "[loom] left out by the deny rules: .env" in text


def test_patches_leave_secrets_out_and_say_so(tool, repo):
    assert_only_code_shows(tool("show"))
    write(repo, {".env": "changed\n", "code": "visible too\n"})
    assert_only_code_shows(tool("diff"))
    git(repo, "add", ".")
    assert_only_code_shows(tool("diff", staged=True))
    git(repo, "stash")
    assert_only_code_shows(tool("stash", action="show"))
    assert_only_code_shows(tool("show", ref="stash@{0}"))
    assert_only_code_shows(tool("diff", ref="HEAD..stash"))


def test_a_commit_of_secrets_alone_still_shows_its_message(tool, repo):
    commit(repo, {".env": "changed\n"}, "Rotate the keys")
    text = tool("show")
    assert "Rotate the keys" in text and "hunter2" not in text


def test_a_secret_cannot_be_named(tool, repo):
    (repo / "link").symlink_to(".env")
    for operation in "diff", "log", "show", "blame", "add":
        for name in ".env", "a dir/../.env", "link":
            tool.refused("denied", operation, file=name)
    for ref in "HEAD:.env", "HEAD:./.env", ":.env", "HEAD:a dir/.env":
        tool.refused("denied", "show", ref=ref)


def test_a_secret_cannot_be_reached_by_an_object_id(tool, repo):
    blob, tree = git(repo, "rev-parse", "HEAD:.env", "HEAD:a dir").split()
    git(repo, "tag", "-am", "A blob", "tagged", blob)
    for ref in blob, "tagged", f"{tree}:anything":
        tool.refused("denied", "show", ref=ref)
    for ref in "HEAD:.env", f"HEAD:code..{blob}", f"HEAD..{tree}":
        tool.refused("denied", "diff", ref=ref)


def test_renaming_a_secret_does_not_show_it(tool, repo):
    git(repo, "mv", ".env", "plain")
    commit(repo, {"plain": SECRET + "MORE=1\n"}, "Rename")
    assert "hunter2" not in tool("show") + tool("log", file="plain", lines="1-3")


def test_a_search_does_not_confirm_a_guess(tool, repo):
    commit(repo, {".env": "hunter2\n"}, "Rotate")
    assert tool("log", search="hunter2", count=1) == tool("log", search="wrong guess", count=1)
    assert "Add files" in tool("log", search="visible")


def test_a_submodules_files_are_not_shown(tool, repo):
    git(repo, "init", "-q", "inner")
    commit(repo / "inner", {".env": "old\n"})
    commit(repo, {})
    commit(repo / "inner", {".env": SECRET})
    git(repo, "config", "diff.submodule", "diff")
    text = tool("diff")
    assert "Subproject commit" in text and "hunter2" not in text


def test_a_secret_that_was_only_touched_is_not_reported_as_changed(tool, repo):
    commit(repo, {".env": "KEY=1\n"})
    os.utime(repo / ".env", (1, 1))
    assert "deny rules" not in tool("diff") + tool("diff", ref="HEAD")
