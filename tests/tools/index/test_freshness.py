"""Every search here is also checked against one without the index."""

import errno
import mmap
import os
import shutil
from pathlib import Path

import pytest

from loom_tools.feed import watches
from loom_tools.feed.stamps import unsettled_for
from loom_tools.system import inotify
from loom_tools.system.platform import PORTABLE
from support.repos import commit, git, write
from support.waiting import until

pytestmark = pytest.mark.slow

linux = pytest.mark.linux_only("inotify")


@pytest.fixture(autouse=True)
def files(repo):
    commit(repo, {"src/a.py": "apple\n", "src/b.py": "banana\n", "c.txt": "cherry\n"})


@pytest.fixture
def indexed(open_index, freshness):
    return open_index(freshness).build()


def rewrite_unseen(path, text):
    before = path.stat()
    with path.open("r+") as file:
        file.write(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def test_only_files_that_may_match_are_read(indexed, freshness):
    assert indexed.holders("banana") == indexed.answer["names"] == ["src/b.py"]
    assert indexed.index.status()["freshness"] == ("stats" if PORTABLE else freshness)


def test_a_rewrite_that_keeps_size_and_mtime_is_seen(repo, indexed):
    rewrite_unseen(repo / "src/a.py", "melon\n")
    assert indexed.holders("melon") == ["src/a.py"]
    assert indexed.build().holders("apple") == indexed.answer["names"] == []


def test_a_write_while_filters_are_being_made_is_seen(repo, open_index, freshness):
    indexed = open_index(freshness)
    indexed.index.work()
    rewrite_unseen(repo / "src/a.py", "melon\n")
    assert indexed.build().holders("melon") == ["src/a.py"]


def test_new_renamed_and_recreated_folders_are_followed(repo, indexed):
    write(repo, {"new/deep/er/d.py": "damson\n"})
    assert indexed.holders("damson") == ["new/deep/er/d.py"]
    (repo / "new").rename(repo / "src/moved")
    assert indexed.build().holders("damson") == ["src/moved/deep/er/d.py"]
    shutil.rmtree(repo / "src")
    write(repo, {"src/moved/deep/er/d.py": "elder\n"})
    assert indexed.build().holders("elder") == ["src/moved/deep/er/d.py"]
    write(repo, {"src/moved/deep/e.py": "elder\n"})
    assert len(indexed.holders("elder")) == 2


def test_a_project_folder_that_is_replaced_is_read_again(repo, indexed):
    repo.rename(repo.with_name("before"))
    write(repo, {"src/a.py": "melon\n"})
    assert indexed.holders("melon") == indexed.answer["names"] == ["src/a.py"]


def test_a_branch_switch_is_seen(repo, indexed):
    git(repo, "switch", "-qc", "other")
    git(repo, "rm", "-q", "c.txt")
    commit(repo, {"src/a.py": "melon\n", "lib/m.py": "melon\n"})
    assert indexed.build().holders("melon|cherry") == ["lib/m.py", "src/a.py"]
    git(repo, "switch", "-q", "main")
    assert indexed.holders("melon|cherry") == ["c.txt"]


@pytest.mark.parametrize(
    "rules",
    [
        ".gitignore",
        "src/.gitignore",
        "../.ignore",
        ".git/info/exclude",
        "~/.config/git/ignore",
        "~/x",
    ],
)
def test_a_changed_ignore_file_is_seen(repo, open_index, freshness, rules):
    write(repo, {"src/deep/x.log": "melon\n"})
    if rules == "~/x":
        git(repo, "config", "--global", "core.excludesFile", rules)
    indexed, rules = open_index(freshness).build(), os.path.expanduser(rules)
    write(repo, {rules: "*.log\n"})
    assert indexed.holders("melon") == []
    write(repo, {rules: "*.tmp\n"})
    assert indexed.holders("melon") == indexed.answer["names"][-1:] == ["src/deep/x.log"]


def test_a_change_to_what_git_tracks_is_seen(repo, open_index, freshness):
    write(repo, {".gitignore": "out/\n", "out/deep/x.py": "melon\n"})
    indexed = open_index(freshness).build()
    git(repo, "add", "--force", "out")
    assert indexed.build().holders("melon") == ["out/deep/x.py"]
    write(repo, {"out/deep/x.py": "lemon\n"})
    assert indexed.holders("lemon") == ["out/deep/x.py"]
    git(repo, "rm", "-qf", "--cached", "out/deep/x.py")
    assert indexed.holders("lemon") == []


def test_a_submodule_and_a_nested_repository_keep_their_own_rules(repo, indexed):
    for name in "module", "nested":
        git(repo, "init", "-q", name)
        commit(repo / name, {".gitignore": "*.log\n", "x.log": "melon\n", "y": ""})
    git(repo, "submodule", "add", "-q", "./module")
    assert indexed.build().holders("melon") == []
    for name in "module", "nested":
        git(repo / name, "add", "--force", "x.log")
    assert indexed.holders("melon") == ["module/x.log"]
    assert indexed.holders("melon", path="nested") == ["nested/x.log"]


def test_a_submodule_that_is_cloned_into_an_ignored_folder_is_seen(
    repo, open_index, freshness, tmp_path
):
    git(tmp_path, "init", "-q", "library")
    commit(tmp_path / "library", {"m.py": "melon\n"})
    submodule = ("-c", "protocol.file.allow=always", "submodule", "-q")
    git(repo, *submodule, "add", str(tmp_path / "library"), "vendor/library")
    commit(repo, {".gitignore": "vendor/\n"})
    git(repo, *submodule, "deinit", "--all")
    shutil.rmtree(repo / ".git/modules")
    git(repo, *submodule, "init")
    until(lambda: not unsettled_for((repo / ".git/config").stat()))
    indexed = open_index(freshness).build()
    assert indexed.holders("melon") == []
    git(repo, *submodule, "update")
    assert indexed.holders("melon") == ["vendor/library/m.py"]


def test_a_project_that_becomes_a_repository_is_seen(repo, open_index, freshness):
    shutil.rmtree(repo / ".git")
    write(repo, {".gitignore": "c.txt\n"})
    indexed = open_index(freshness).build()
    assert indexed.holders("cherry") == []
    git(repo, "init", "-q")
    git(repo, "add", "--force", "c.txt")
    assert indexed.holders("cherry") == ["c.txt"]


def test_changes_made_while_loom_was_off_are_seen(repo, indexed, open_index, freshness):
    rewrite_unseen(repo / "src/a.py", "melon\n")
    (repo / "c.txt").replace(repo / "src/b.py")
    later = open_index(freshness).build()
    assert later.holders("melon|cherry") == later.answer["names"] == ["src/a.py", "src/b.py"]


def test_a_write_through_a_new_hard_link_outside_the_project_is_seen(repo, indexed, tmp_path):
    os.link(repo / "src/a.py", tmp_path / "link")
    (tmp_path / "link").write_text("melon\n")
    (tmp_path / "link").unlink()
    assert indexed.holders("melon") == ["src/a.py"]


@linux
def test_hard_links_are_followed_in_files_that_have_no_watch(
    repo, open_index, tmp_path, monkeypatch
):
    (tmp_path / "limit").write_text("4")
    monkeypatch.setattr(inotify, "_LIMITS", [tmp_path / "limit"])
    os.link(repo / "src/a.py", tmp_path / "link")
    indexed = open_index().build()
    (tmp_path / "link").write_text("melon\n")
    os.link(repo / "src/b.py", repo / "twin")
    (repo / "twin").write_text("melon\n")
    assert indexed.holders("melon") == ["src/a.py", "src/b.py", "twin"]
    assert indexed.index.status()["freshness"] == "inotify"
    (repo / "one more").mkdir()
    assert "half" in indexed.build().index.status()["why_stats"]


@linux
def test_a_write_through_a_memory_map_is_seen_once_it_is_closed(repo, open_index):
    with (repo / "src/a.py").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:5] = b"lemon"
        indexed = open_index().build()
        mapped[:5] = b"melon"
    assert indexed.build().holders("melon") == ["src/a.py"]


@linux
def test_lost_events_lose_no_change(repo, open_index):
    indexed = open_index().build()
    for count in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) + 1):
        os.utime(repo / ("c.txt" if count % 2 else "src/b.py"))
    write(repo, {"src/a.py": "melon\n", "new/d.py": "melon\n"})
    assert indexed.holders("melon") == ["new/d.py", "src/a.py"]
    write(repo, {"new/d.py": "lemon\n"})
    assert indexed.holders("lemon") == ["new/d.py"]
    assert indexed.index.status()["freshness"] == "inotify"


@linux
def test_when_watches_run_out_stats_take_over(repo, open_index, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    indexed = open_index().build()
    monkeypatch.setattr("inotify_simple.INotify.add_watch", refuse)
    write(repo, {"new/d.py": "melon\n"})
    assert indexed.build().holders("melon") == ["new/d.py"]
    write(repo, {"new/d.py": "lemon\n", "c.txt": "lemon\n"})
    assert indexed.holders("lemon") == ["c.txt", "new/d.py"]
    assert "ran out" in indexed.index.status()["why_stats"]


def test_a_network_file_system_is_checked_by_stats(open_index, monkeypatch):
    monkeypatch.setattr(watches, "mounts", lambda root: [("1", "ext4"), ("2", "nfs4")])
    assert open_index().index.status()["freshness"] == "stats"


def test_what_a_walk_would_report_is_still_reported(repo, indexed):
    write(repo, {os.fsdecode(b"src/\xff.py"): "banana\n"})
    assert "not UTF-8" in indexed.build().search("banana")
    assert indexed.answer == {"without": ["c.txt", "src/a.py"]}


def test_what_cannot_be_read_is_reported_until_it_can_be(repo, indexed):
    for name in "src", "c.txt":
        (repo / name).chmod(0)
    try:
        if os.access(repo / "c.txt", os.R_OK):
            pytest.skip("this user can read anything")
        assert indexed.build().search("apple").count("[loom] skipped") == 2
    finally:
        for name in "src", "c.txt":
            (repo / name).chmod(0o700)
    assert indexed.build().holders("apple") == indexed.answer["names"] == ["src/a.py"]
