import os

import pytest

from loom import FileRead, FileWrite, Server
from loom_tools import ToolError
from loom_tools.workspace.changeset import seen
from support.calls import refused
from support.repos import write


@pytest.fixture
def marks(project):
    """Where `direct` keeps its marks."""
    (project.parent / "cut").mkdir()
    return project.parent / "cut/.seen"


def stale(direct, path):
    with pytest.raises(ToolError) as caught:
        direct(FileWrite, path=path, content="x")
    assert caught.value.kind == "stale"
    return caught.value.message


def test_a_write_over_an_unseen_change_is_stale_until_read_or_forced(loom, project):
    write(project, {"f": "a\nb\n"})
    loom.call("file_read", path="f", limit=1)
    write(project, {"f": "a\nc\n"})
    for _ in range(2):
        assert "-b\n+c" in refused(loom, "stale", "file_write", path="f", content="x")
    assert (project / "f").read_text() == "a\nc\n"
    loom.call("file_read", paths=["f"])
    loom.call("file_write", path="f", content="x")
    write(project, {"f": "mine"})
    refused(loom, "stale", "file_write", path="f", content="y")
    loom.call("file_write", path="f", content="y", force=True)
    assert (project / "f").read_text() == "y"


def test_a_stale_answer_shows_two_distant_edits_and_no_untouched_line(direct, project, marks):
    old = "".join(f"line {n}\n" for n in range(3000))
    direct(FileWrite, path="f", content=old)
    write(project, {"f": old.replace("line 5\n", "first\n").replace("line 2990\n", "second\n")})
    rows = stale(direct, "f").partition("What changed:\n")[2].splitlines()
    changed = [row for row in rows if row[0] not in " @"]
    assert changed == ["-line 5", "+first", "-line 2990", "+second"]


def test_this_servers_edits_are_seen_and_another_servers_are_not(loom, project):
    loom.call("file_write", path="f", content="a")
    loom.call("file_edit", path="f", old_string="a", new_string="b")
    loom.call("file_write", path="f", content="c")
    with Server(project=project).start() as second:
        second.call("file_write", path="f", content="theirs")
    assert "+theirs" in refused(loom, "stale", "file_write", path="f", content="d")


@pytest.mark.parametrize("lines", [1, seen.COPY_LIMIT])
def test_content_decides_rather_than_time(direct, project, marks, lines):
    write(project, {"f": "a\n" * lines, "g": "a\n" * lines})
    os.utime(project / "g", (1, 1))
    direct(FileRead, paths=["f", "g"], limit=1)
    write(project, {"g": "b\n" * lines})
    for name in "fg":
        os.utime(project / name, (1, 1))
    assert direct(FileWrite, path="f", content="x").startswith("Wrote")
    assert "g has changed" in stale(direct, "g")


def test_a_write_that_can_lose_nothing_is_not_stale(direct, project, marks):
    write(project, {"gone": "a", "same": "a", "unread": "a"})
    direct(FileRead, paths=["gone", "same"])
    (project / "gone").unlink()
    write(project, {"same": "x", "unread": "b"})
    for content in "xy":
        for name in ["gone", "same", "unread"]:
            direct(FileWrite, path=name, content=content)
            assert (project / name).read_text() == content


def test_a_failed_read_does_not_count(direct, project, marks):
    direct(FileWrite, path="f", content="a\n")
    write(project, {"f": "b\n"})
    with pytest.raises(ToolError, match="past the end"):
        direct(FileRead, path="f", offset=9)
    assert "+b" in stale(direct, "f")


def test_a_huge_file_is_guarded_without_a_checksum_or_a_copy(direct, project, marks, monkeypatch):
    write(project, {"f": "a line\n" * 2000})
    os.truncate(project / "f", seen.SUM_LIMIT + 1)
    lengths, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda *call: lengths.append(call[1]) or pread(*call))
    direct(FileRead, path="f", limit=10)
    assert sum(lengths) < 1 << 20
    assert sum(path.stat().st_size for path in marks.iterdir()) < 100
    os.truncate(project / "f", seen.SUM_LIMIT + 2)
    assert "no copy was kept" in stale(direct, "f")


def test_old_marks_lose_their_copies_and_then_go(direct, project, marks, monkeypatch):
    for name, value in {"MAX_MARKS": 5, "MAX_BYTES": 0, "PRUNE_EVERY": 1}.items():
        monkeypatch.setattr(seen, name, value)
    for n in range(10):
        for path in marks.glob("*"):
            os.utime(path, (1, 1))
        direct(FileWrite, path=f"f{n}", content="a" * 1000)
    sizes = [path.stat().st_size for path in marks.iterdir() if path.name != ".tally"]
    assert len(sizes) == 5
    assert max(sizes) < 100
    write(project, {"f9": "b" * 1000})
    assert "no copy was kept" in stale(direct, "f9")


def test_a_kept_copy_cannot_be_read_as_text(direct, project, marks):
    direct(FileWrite, path="f", content="secret")
    [mark] = marks.glob("[0-9a-f]*")
    for encoding in [None, "latin-1", "utf-16", "utf-32"]:
        with pytest.raises(ToolError, match="binary"):
            direct(FileRead, path=str(mark), encoding=encoding)
