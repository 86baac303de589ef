"""Which files the two tools look at."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from loom_tools.search.content import ContentSearch
from loom_tools.search.files import FileSearch
from support.calls import refused
from support.repos import commit, git, write

pytestmark = pytest.mark.slow


def plant(folder, *names):
    write(folder, dict.fromkeys(names, "needle\n"))


def searched(loom, **arguments):
    text = loom.call("content_search", pattern="needle", files_only=True, **arguments)
    return [] if text.startswith("No matches") else text.splitlines()


def test_dot_folders_are_searched_but_not_gits_own(repo, loom):
    plant(repo, ".github/ci.yml", ".git/note", "vendor/lib/.git/note")
    assert searched(loom) == [".github/ci.yml"]
    assert searched(loom, include_ignored=True) == [".github/ci.yml"]


def test_ignored_files_are_searched_only_on_request(repo, loom):
    write(repo, {".gitignore": "*.log\n", "src/.ignore": "gen/\n", ".git/info/exclude": "mine\n"})
    plant(repo, "a.log", "mine", "src/a", "src/b.log", "src/gen/c")
    assert searched(loom) == searched(loom, path="src") == ["src/a"]
    assert len(searched(loom, include_ignored=True)) == 5


def test_without_git_the_projects_rules_hold_and_those_above_it_do_not(project, loom):
    write(project, {".gitignore": "*.log\n", "../.gitignore": "*.txt\n"})
    plant(project, "src/a.log", "src/a.txt")
    assert searched(loom) == searched(loom, path="src") == ["src/a.txt"]


def test_a_tracked_file_is_searched_though_it_matches_an_ignore_rule(repo, loom):
    commit(repo, {"src/build/kept": "needle\n", "src/a": ""})
    write(repo, {".gitignore": "build/\n", "src/build/junk": "needle\n"})
    assert searched(loom) == searched(loom, path="src") == ["src/build/kept"]
    assert loom.call("file_search", pattern="kept") == "src/build/kept"


@pytest.mark.parametrize(
    "rules",
    [
        {".gitignore": "build/\ndist/\n"},
        {".gitignore": "build/**\n"},
        {"build/.gitignore": "*\n!.gitignore\n"},
    ],
)
def test_an_ignored_folder_is_searched_when_it_is_the_path(repo, loom, rules):
    write(repo, rules)
    plant(repo, "build/a", "build/dist/b")
    assert searched(loom) == []
    assert searched(loom, path="build") == ["build/a", "build/dist/b"]
    assert searched(loom, path="build/a") == ["build/a"]


def test_a_listing_runs_no_program_from_the_repositorys_config(repo, loom):
    commit(repo, {"a": "needle\n", "monitor": f"#!/bin/sh\ntouch {repo}/ran\n"})
    write(repo, {".gitignore": "a\n"})
    (repo / "monitor").chmod(0o755)
    git(repo, "config", "core.fsmonitor", str(repo / "monitor"))
    (repo / ".git/index.lock").touch()
    assert searched(loom) == ["a"]
    assert not (repo / "ran").exists()


def test_a_damaged_git_index_costs_only_a_note(repo, loom):
    write(repo, {"a": "needle\n", ".git/index": "rubbish"})
    hit, note = searched(loom)
    assert hit == "a"
    assert note.startswith("[loom] git ls-files failed")


def test_links_that_loop_dangle_or_leave_and_fifos_give_no_hit(project, loom):
    plant(project, "a", "../proj2/f")
    links = {"self": "self", "here": ".", "lost": "gone", "out": "../proj2", "f": "../proj2/f"}
    for name, target in links.items():
        (project / name).symlink_to(target)
    os.mkfifo(project / "pipe")
    for include_ignored in (False, True):
        assert searched(loom, include_ignored=include_ignored) == ["a"]
        assert loom.call("file_search", pattern="*", include_ignored=include_ignored) == "a"


def test_a_link_inside_the_project_is_listed_and_its_text_is_found_once(project, loom):
    plant(project, "AGENTS.md")
    (project / "NOTES.md").symlink_to("AGENTS.md")
    assert loom.call("file_search", pattern="*.md") == "AGENTS.md\nNOTES.md"
    assert searched(loom) == searched(loom, path="NOTES.md") == ["AGENTS.md"]


def test_a_tracked_folder_that_became_a_link_is_not_followed(repo, loom):
    commit(repo, {"lib/f": "old\n"})
    plant(repo, "../outside/f")
    shutil.rmtree(repo / "lib")
    (repo / "lib").symlink_to("../outside")
    assert searched(loom) == []


def test_a_secret_gives_no_hit_by_any_link(repo, loom):
    commit(repo, {".env.example": "needle\n", "plain": "needle\n", ".gitignore": ".env\n"})
    plant(repo, ".env")
    (repo / "soft").symlink_to(".env")
    os.link(repo / ".env", repo / "hard")
    os.link(repo / "plain", repo / "twin")
    assert searched(loom, include_ignored=True) == [".env.example", "plain", "twin"]
    assert searched(loom) == [".env.example", "plain", "twin"]
    refused(loom, "denied", "content_search", pattern="needle", path="hard")
    refused(loom, "denied", "content_search", pattern="needle", path="soft")
    assert loom.call("file_search", pattern="{.env,soft,hard}").startswith("No files")


@pytest.mark.parametrize("tool", ["file_search", "content_search"])
def test_a_bad_path_is_refused_with_its_cause(project, loom, tool):
    plant(project, "../proj2/f")
    (project / "out").symlink_to("../proj2")
    os.mkfifo(project / "pipe")
    for path in ("..", "../proj2", str(project.parent / "proj2"), "out"):
        refused(loom, "outside_project", tool, pattern="f", path=path)
    refused(loom, "not_found", tool, pattern="f", path="missing")
    assert "FIFO" in refused(loom, "invalid_input", tool, pattern="f", path="pipe")


def test_odd_names_keep_to_one_line_and_do_not_stop_the_walk(project, loom):
    plant(project, "two\nlines", "é ü")
    assert searched(loom) == [r"two\nlines", "é ü"]


def test_cut_output_in_the_scratch_folder_can_be_searched(project, tmp_path, direct):
    log = tmp_path.resolve() / "scratch/1.log"
    write(log.parent, {log.name: "a\nneedle\n"})
    for path in (log, log.parent):
        assert direct(ContentSearch, project, pattern="needle", path=str(path)) == f"{log}:2:needle"


def test_a_file_deleted_in_mid_search_is_passed_over(repo, direct):
    plant(repo, "a", "b", "c")
    text = direct(ContentSearch, repo, pattern="needle", meanwhile=(repo / "b").unlink)
    assert text == "a:1:needle\nc:1:needle"


def test_what_cannot_be_read_is_named_and_the_search_goes_on(direct):
    user = os.geteuid()
    with tempfile.TemporaryDirectory() as name:  # Unlike pytest's folders, open to any user.
        root = Path(name).resolve()
        root.chmod(0o755)
        plant(root, "a", "locked", "shut/b", "z")
        assert len(direct(ContentSearch, root, pattern="needle").splitlines()) == 4
        (root / "locked").chmod(0)
        (root / "shut").chmod(0)
        os.seteuid(user or 65534)  # Root can read anything.
        try:
            text = direct(ContentSearch, root, pattern="needle")
        finally:
            os.seteuid(user)
    first, last, folder, file = text.splitlines()
    assert (first, last) == ("a:1:needle", "z:1:needle")
    assert "shut" in folder
    assert file == "[loom] skipped locked: Permission denied"


def test_a_walk_that_runs_out_of_time_says_so(project, direct):
    plant(project, "a")
    assert "[loom] time ran out" in direct(FileSearch, project, pattern="*", seconds=0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs names that are not UTF-8")
def test_a_name_that_is_not_utf8_is_reported_only_if_it_was_skipped(repo, direct, capfd):
    commit(repo, {"src/n\udce9": "needle", "d\udce9/a": "", "[odd]\t/a": "", "{a\\/a": ""})
    for path in ".", "src":
        text = direct(ContentSearch, repo, pattern="needle", path=path)
        assert ":1:needle" in text and "skipped" not in text
    plant(repo, "src/plain", "src/new\udce9")
    assert "not UTF-8" in direct(ContentSearch, repo, pattern="needle", path="src")
    assert capfd.readouterr().err == ""
