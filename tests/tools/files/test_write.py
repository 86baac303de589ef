import codecs
import os
import stat

import pytest

from support.calls import refused
from support.repos import write


def test_a_new_file_gets_its_parents_its_exact_text_and_the_usual_mode(loom, project):
    text = loom.call("file_write", path="a/b/f", content="ü\r\nx\n")
    assert text.startswith("Created a/b/f (6 bytes).\n[loom] change: ")
    assert (project / "a/b/f").read_bytes() == "ü\r\nx\n".encode()
    assert os.listdir(project / "a/b") == ["f"]
    (project / "usual").touch()
    assert (project / "a/b/f").stat().st_mode == (project / "usual").stat().st_mode


def test_empty_content_is_a_real_value(loom, project):
    write(project, {"old": "text"})
    for name in ("old", "new"):
        loom.call("file_write", path=name, content="")
        assert (project / name).read_bytes() == b""


def test_an_existing_file_keeps_its_mode_encoding_bom_and_line_ends(loom, project):
    write(project, {"f": codecs.BOM_UTF16_BE + "a\r\n".encode("utf-16-be")})
    (project / "f").chmod(0o750)
    loom.call("file_write", path="f", content="ü\nb\n")
    assert (project / "f").read_bytes() == codecs.BOM_UTF16_BE + "ü\r\nb\r\n".encode("utf-16-be")
    assert stat.S_IMODE((project / "f").stat().st_mode) == 0o750


def test_writing_what_is_there_touches_nothing(loom, project):
    write(project, {"f": "a\r\n"})
    os.utime(project / "f", ns=(1, 1))
    assert "Nothing was written" in loom.call("file_write", path="f", content="a\n")
    assert (project / "f").stat().st_mtime_ns == 1


def test_a_legacy_file_is_not_silently_turned_into_utf_8(loom, project):
    write(project, {"f": b"\xfcber\n"})
    assert "latin-1" in refused(loom, "invalid_input", "file_write", path="f", content="öl\n")
    loom.call("file_write", path="f", content="öl\n", encoding="latin-1")
    assert (project / "f").read_bytes() == b"\xf6l\n"


def test_a_binary_file_is_replaced_only_by_force(loom, project):
    write(project, {"f": b"\0\1"})
    assert "force" in refused(loom, "binary", "file_write", path="f", content="a")
    loom.call("file_write", path="f", content="a", force=True)
    assert (project / "f").read_bytes() == b"a"


def test_a_path_that_cannot_be_a_file_leaves_nothing_behind(loom, project):
    write(project, {"f": "a"})
    for path, advice in [
        ("new/", "Add a file name"),
        ("new/.", "Add a file name"),
        ("f/below", "where a folder is needed"),
        ("new/" + "n" * 300, "shorter name"),
    ]:
        assert advice in refused(loom, "invalid_input", "file_write", path=path, content="x")
    assert os.listdir(project) == ["f"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anything")
def test_a_read_only_file_is_denied(loom, project):
    write(project, {"f": "a"})
    (project / "f").chmod(0o444)
    assert "read-only" in refused(loom, "denied", "file_write", path="f", content="b")
    assert (project / "f").read_text() == "a"


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_is_kept(loom, project):
    write(project, {"f": "a"})
    os.chown(project / "f", 1234, 5678)
    loom.call("file_write", path="f", content="b")
    status = (project / "f").stat()
    assert (status.st_uid, status.st_gid) == (1234, 5678)
