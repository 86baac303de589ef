import codecs
import tracemalloc

import pytest

from loom_tools.files.lines import BLOCK
from loom_tools.files.read import FileRead
from support.calls import refused
from support.repos import write

FIVE = "one\ntwo\nthree\nfour\nfive\n"


def numbered(start, stop):
    return "".join(f"line {n}\n" for n in range(start, stop))


@pytest.fixture
def lean_read(direct):
    """A read that must stay within 4 MB of memory."""

    def read(**arguments):
        tracemalloc.start()
        try:
            text = direct(FileRead, **arguments)
            assert tracemalloc.get_traced_memory()[1] < 4 << 20
        finally:
            tracemalloc.stop()
        return text

    return read


def test_a_whole_file_comes_as_its_bare_text(loom, project):
    write(project, {"f": "a\r\n\tb", "empty": ""})
    assert loom.call("file_read", path="f") == "a\r\n\tb"
    assert loom.call("file_read", path="empty") == "[loom] the file is empty"


def test_a_part_ends_by_naming_its_lines(loom, project):
    write(project, {"f": FIVE})
    assert loom.call("file_read", path="f", offset=2, limit=1) == "two\n[loom] lines 2-2 of 5"
    assert loom.call("file_read", path="f", offset=-2) == "four\nfive\n[loom] lines 4-5 of 5"
    assert loom.call("file_read", path="f", offset=-99) == FIVE
    text = loom.call("file_read", path="f", offset=5, line_numbers=True)
    assert text == "5\tfive\n[loom] lines 5-5 of 5"


def test_bad_arguments_say_what_to_try(loom, project):
    write(project, {"f": FIVE})
    for arguments, advice in [
        ({"path": "f", "offset": 6}, "last line is 5"),
        ({"path": "f", "offset": 10**30}, "last line is 5"),
        ({"path": "f", "encoding": "rot13"}, "such as utf-8"),
        ({"path": "f", "paths": ["f"]}, "every file in paths"),
        ({}, "Pass path"),
    ]:
        assert advice in refused(loom, "invalid_input", "file_read", **arguments)
    assert "file_search" in refused(loom, "not_found", "file_read", path="missing")


def test_following_the_notes_reads_a_long_file_exactly_once(loom, project):
    write(project, {"f": numbered(0, 12_000)})
    parts, offset = [], "1"
    while offset:
        text, note = loom.call("file_read", path="f", offset=int(offset)).split("[loom] ")
        parts.append(text)
        offset = note.partition("go on with offset=")[2]
    assert len(parts) > 2
    assert "".join(parts) == numbered(0, 12_000)


def test_undecodable_bytes_are_named_with_the_encoding_argument(loom, project):
    write(project, {"f": b"n=1\n# \xfcber\n"})
    text = loom.call("file_read", path="f")
    assert text.startswith("n=1\n# \ufffdber\n[loom] ")
    assert r"\xfc on line 2; pass encoding" in text
    assert loom.call("file_read", path="f", encoding="latin-1") == "n=1\n# über\n"


def test_utf_16_with_no_bom_is_read_only_when_named(loom, project):
    write(project, {"f": "a\n".encode("utf-16-le")})
    assert "utf-16-le" in refused(loom, "binary", "file_read", path="f")
    assert loom.call("file_read", path="f", encoding="utf-16-le") == "a\n"


def test_either_end_of_a_2_gb_log_is_read_in_bounded_memory(loom, project, lean_read):
    with open(project / "log", "wb") as log:
        log.write(numbered(0, 2000).encode())
        log.seek(2 << 30)
        log.write(numbered(0, 20).encode())
    head = numbered(0, 10) + "[loom] lines 1-10"
    tail = numbered(10, 20) + "[loom] lines -10 to -1, counted from the end"
    assert loom.call("file_read", path="log", limit=10) == lean_read(path="log", limit=10) == head
    assert loom.call("file_read", path="log", offset=-10) == tail
    assert lean_read(path="log", offset=-10) == tail
    (project / "log").unlink()


def test_a_50_mb_line_is_cut_between_characters_and_can_be_stepped_over(project, lean_read):
    write(project, {"f": "€".encode() * 17_000_000 + b"\nnext\n"})
    text, *notes = lean_read(path="f").split("\n[loom] ")
    assert set(text) == {"€"}
    assert notes[0].startswith("line 1 is cut after 37,000 characters")
    assert lean_read(path="f", offset=2) == "next\n[loom] lines 2-2 of 2"
    assert lean_read(path="f", offset=-2).startswith("€€€")
    (project / "f").unlink()


@pytest.mark.parametrize(("bom", "codec"), [(b"", "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le")])
def test_a_character_across_a_buffer_edge_is_whole(direct, project, bom, codec):
    for shift in range(1, 8):
        padding = "x" * (BLOCK // len("x".encode(codec)) - shift)
        write(project, {"f": bom + f"{padding}\n😀😀\n{padding}\n".encode(codec)})
        for offset in (2, -2):
            text = direct(FileRead, path="f", offset=offset, limit=1)
            assert text == "😀😀\n[loom] lines 2-2 of 3"


def test_one_of_several_files_may_fail_without_the_others(loom, project):
    write(project, {"a": "A\n", "b": "B"})
    text = loom.call("file_read", paths=["a", "gone", "b"])
    assert text.startswith("==> a <==\nA\n\n==> gone <==\nerror[not_found]: ")
    assert text.endswith("\n\n==> b <==\nB\n")
    assert "No file could be read" in refused(loom, "not_found", "file_read", paths=["x", "y"])
    assert "50 files" in refused(loom, "too_large", "file_read", paths=[*map(str, range(51))])


def test_a_large_file_does_not_crowd_out_a_small_one(loom, project):
    write(project, {"large": numbered(0, 20_000), "small": FIVE})
    text = loom.call("file_read", paths=["large", "small"])
    assert f"==> small <==\n{FIVE}[loom] large: lines 1-" in text
    assert 36_000 < len(text) <= 40_000
