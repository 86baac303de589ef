import os
from concurrent.futures import ThreadPoolExecutor

from loom import Server
from support.calls import refused
from support.repos import commit, git, write


def test_a_repository_with_no_commits_gets_plain_answers(tool):
    assert "No commits yet" in tool("status")
    assert tool("log") == "No commits yet."
    assert tool("diff").startswith("No unstaged changes")
    assert tool("branch") == "No branches yet."
    assert tool("stash", action="list") == "No stashes."
    assert "No commits yet" in tool.refused("not_found", "show")


def test_a_folder_outside_any_repository_gets_a_plain_answer(loom):
    for operation in "status", "diff", "log":
        assert "git init" in refused(loom, "not_found", "git", operation=operation)


def test_diff_compares_what_is_asked_for(tool, repo):
    commit(repo, {"a": "first\n", "é b": "first\n"})
    commit(repo, {"a": "second\n"})
    write(repo, {"a": "staged\n", "é b": "unstaged\n"})
    git(repo, "add", "a")
    assert tool("diff") == git(repo, "-c", "core.quotePath=false", "diff")
    assert tool("diff", staged=True) == git(repo, "diff", "--cached")
    assert tool("diff", ref="HEAD~1...HEAD") == git(repo, "diff", "HEAD~1", "HEAD")
    assert tool("diff", ref="HEAD", file=str(repo / "a")) == git(repo, "diff", "HEAD", "a")
    assert "é b | 2 +-" in tool("diff", stat=True)
    assert "no such path" in tool("diff", file="*")
    tool.refused("not_found", "diff", ref="nowhere")


def test_a_large_diff_is_bounded(tool, repo):
    commit(repo, {"a": ""})
    write(repo, {"a": "line\n" * 50_000})
    text = tool("diff")
    assert len(text) < 40_000 and "bytes dropped" in text


def test_log_follows_renames_and_narrows(tool, repo):
    commit(repo, {"old": "one\ntwo\nthree\n"}, "Create")
    commit(repo, {"old": "one\ntwo\nneedle\n"}, "Edit")
    git(repo, "mv", "old", "new")
    commit(repo, {}, "Rename")
    commit(repo, {"other": ""}, "Other")

    def subjects(**args):
        return [line.split()[-1] for line in tool("log", **args).splitlines()]

    assert subjects() == ["Other", "Rename", "Edit", "Create"]
    assert subjects(file="new") == ["Rename", "Edit", "Create"]
    assert subjects(search="needle") == subjects(search="needle", file="new") == ["Edit"]
    assert subjects(file="new", lines="1-2") == ["Create"]
    assert subjects(ref="HEAD~2..") == ["Other", "Rename"]
    assert "other | 0" in tool("log", count=1, stat=True)
    assert tool("log", count=1).endswith("raise it for older commits")


def test_show_gives_a_commit_a_tag_or_a_file(tool, repo):
    commit(repo, {"src/a": "old\n"}, "fix: first")
    git(repo, "tag", "-am", "Release notes", "v1")
    commit(repo, {"src/a": "new\n"}, "Second")
    assert tool("show") == git(repo, "show")
    assert tool("show", ref="v1") == git(repo, "show", "v1")
    assert tool("show", ref=":/fix: first") == git(repo, "show", "HEAD~1")
    assert tool("show", ref="HEAD^{/fix: first}:src/a") == "old\n"
    assert tool("show", ref=":src/a") == "new\n"
    assert tool("show", ref="HEAD:").endswith("\nsrc/\n")
    tool.refused("invalid_input", "show", ref="v1..HEAD")


def test_blame_narrows_to_lines(tool, repo):
    commit(repo, {"a": "one\ntwo\nthree\n"})
    write(repo, {"a": "one\nchanged\nthree\n"})
    assert tool("blame", file="a", lines="2", ref="HEAD").endswith(" 2) two\n")
    assert len(tool("blame", file="a", lines="2-3").splitlines()) == 2
    tool.refused("invalid_input", "blame", file="a", lines="0")
    tool.refused("invalid_input", "blame")


def test_the_users_display_settings_change_nothing(tool, repo):
    commit(repo, {"a": "1\n"})
    write(repo, {"a": "2\n"})
    operations = "status", "diff", "log", "show", "branch"
    before = [tool(operation) for operation in operations]
    for name in "ui", "diff", "status", "branch":
        git(repo, "config", f"color.{name}", "always")
    git(repo, "config", "diff.external", "false")
    git(repo, "config", "format.pretty", "oneline")
    assert [tool(operation) for operation in operations] == before


def test_a_field_that_would_be_ignored_is_refused_unless_it_is_empty(tool):
    message = tool.refused("invalid_input", "reset", ref="HEAD~1")
    assert "does not take ref" in message and "Example" in message
    assert "No commits yet" in tool("status", ref="", files=[], staged=False)


def test_reading_in_a_loop_never_holds_the_users_index_lock(tool, repo):
    commit(repo, {"a": "0\n", "touched": ""})

    def user():
        for number in range(1, 16):
            os.utime(repo / "touched", (number, number))
            commit(repo, {"a": f"{number}\n"})

    with ThreadPoolExecutor() as pool:
        committing = pool.submit(user)
        while not committing.done():
            assert "On branch main" in tool("status")
        committing.result()


def test_a_read_only_server_reads_and_writes_nothing(repo, git_tool, monkeypatch):
    commit(repo, {"a": "1\n", "touched": "same\n"})
    write(repo, {"a": "2\n"})
    git(repo, "stash")
    write(repo, {"a": "3\n"})
    os.utime(repo / "touched", (1, 1))

    def snapshot():
        return {path: path.stat().st_mtime_ns for path in repo.rglob("*")}

    before = snapshot()
    monkeypatch.setenv("LOOM_READ_ONLY", "1")
    with Server(project=repo).start() as running:
        tool = git_tool(running)
        assert "touched" not in tool("status") + tool("diff") + tool("diff", stat=True)
        assert all(tool(operation) for operation in ("log", "show", "branch"))
        assert "3" in tool("blame", file="a")
        assert "stash@{0}" in tool("stash", action="list")
        assert "+2" in tool("stash", action="show")
        for operation in "add", "reset", "commit", "switch", "stash":
            tool.refused("read_only", operation)
        tool.refused("read_only", "branch", name="new")
        tool.refused("read_only", "stash", action="pop")
        tool.refused("read_only", "stash", action="apply")
    assert snapshot() == before


def test_a_mistyped_path_is_pointed_out_and_a_deleted_one_is_not(tool, repo):
    commit(repo, {"old/a": "1\n", "gone/b": "1\n"})
    git(repo, "rm", "-r", "old")
    commit(repo, {})
    git(repo, "rm", "-r", "gone")
    for operation in "status", "diff", "show", "reset":
        assert tool(operation, files=["gone", "typo"]).endswith("not expanded): typo")
    assert "no such path" not in tool("show", file="old/a")


def test_a_stash_is_shown_by_its_number(tool, repo):
    commit(repo, {"a": "1\n"})
    for text in "older\n", "newer\n":
        write(repo, {"a": text})
        git(repo, "stash")
    assert "+older" in tool("stash", action="show", ref="1")
