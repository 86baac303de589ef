import os
import time

from support.calls import refused
from support.repos import write


def names(text):
    return [row.split(maxsplit=4)[4] for row in text.splitlines() if not row.startswith("[loom]")]


def test_a_row_gives_kind_size_time_and_name(loom, project):
    write(project, {"a.txt": "12345", "d/inner": ""})
    (project / "link").symlink_to("a.txt")
    os.mkfifo(project / "pipe")
    os.utime(project / "a.txt", (0, time.mktime((2020, 3, 4, 5, 6, 0, 0, 0, -1))))
    text = loom.call("directory_list")
    assert text.splitlines()[0].split() == ["file", "5", "2020-03-04", "05:06", "a.txt"]
    assert [row.split()[0] for row in text.splitlines()] == ["file", "dir", "link", "FIFO"]
    assert names(text) == ["a.txt", "d/", "link -> a.txt", "pipe"]


def test_depth_enters_folders_but_not_links_or_git(loom, project):
    write(project, {"d/e/deep": "", ".git/HEAD": ""})
    (project / "up").symlink_to("..")
    assert names(loom.call("directory_list", depth=2)) == [".git/", "d/", "d/e/", "up -> .."]
    assert names(loom.call("directory_list", path="d", depth=9)) == ["e/", "e/deep"]


def test_a_huge_folder_is_cut_without_hiding_its_neighbours(loom, project):
    write(project, {f"big/{n:0100}": "" for n in range(400)} | {"z": ""})
    text = loom.call("directory_list", depth=2)
    assert names(text)[-1] == "z"
    assert "\n[loom] cut after " in text
    assert len(text) <= 40_000


def test_secrets_are_left_out_and_odd_names_stay_on_one_line(loom, project):
    write(project, {".env": "KEY=1", "a\nb": ""})
    assert names(loom.call("directory_list")) == [r"'a\nb'"]


def test_an_empty_folder_a_file_and_a_missing_path_each_say_so(loom, project):
    assert loom.call("directory_list") == "[loom] the directory is empty"
    write(project, {"f": ""})
    assert "file_read" in refused(loom, "invalid_input", "directory_list", path="f")
    assert "gone" in refused(loom, "not_found", "directory_list", path="gone")
