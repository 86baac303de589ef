import codecs
import os
import re
import stat

import pytest

from support.calls import refused
from support.repos import write


@pytest.fixture
def edited(loom, project):
    """The bytes that an edit leaves of the given ones."""

    def edit(content, old, new, **options):
        write(project, {"f": content})
        loom.call("file_edit", path="f", old_string=old, new_string=new, **options)
        return (project / "f").read_bytes()

    return edit


@pytest.fixture
def failed(loom, project):
    """The message of an edit that must fail as `kind` and leave the bytes and mtime alone."""

    def edit(kind, content, old, new="new", **options):
        write(project, {"f": content})
        path = project / "f"
        os.utime(path, ns=(1, 1))
        before = path.read_bytes()
        message = refused(
            loom, kind, "file_edit", path="f", old_string=old, new_string=new, **options
        )
        assert (path.read_bytes(), path.stat().st_mtime_ns) == (before, 1)
        return message

    return edit


def test_an_edit_answers_with_a_short_diff_and_the_change(loom, project):
    write(project, {"f": "".join(f"{n}\n" for n in range(1, 10))})
    text = loom.call("file_edit", path="f", old_string="5", new_string="five")
    diff, change = text.split("[loom] change: ")
    assert diff == "--- a/f\n+++ b/f\n@@ -3,5 +3,5 @@\n 3\n 4\n-5\n+five\n 6\n 7\n"
    assert re.fullmatch("[0-9a-f]+", change)


def test_a_dry_run_shows_the_diff_and_writes_nothing(loom, project):
    write(project, {"f": "a\n"})
    text = loom.call("file_edit", path="f", old_string="a", new_string="b", dry_run=True)
    assert text.endswith("-a\n+b\n[loom] dry run: nothing was written")
    assert (project / "f").read_text() == "a\n"


def test_both_strings_are_taken_as_typed(edited):
    assert edited("x=OLD", "OLD", r"$$ $& \1 \g<0>") == rb"x=$$ $& \1 \g<0>"
    assert edited("ab\r\n.*\r\n(", ".*\n(", "") == b"ab\r\n"


def test_new_text_takes_the_line_ends_of_the_file(edited):
    assert edited("a\r\nb\r\nc\r\n", "a\nb", "x\ny") == b"x\r\ny\r\nc\r\n"
    assert edited("a\r\nb", "b", "x\ny") == b"a\r\nx\r\ny"
    assert edited("a\nb\n", "a\r\nb", "x\r\ny") == b"x\ny\n"


def test_untouched_lines_of_a_mixed_file_keep_their_own_ends(edited):
    mixed = "a\r\nb\nc\r\nd\n"
    assert edited(mixed, "b", "x\ny") == b"a\r\nx\ny\nc\r\nd\n"
    assert edited(mixed, "a\nb\nc\nd\n", "a\nb\nC\nd\n") == b"a\r\nb\nC\r\nd\n"


def test_bytes_that_do_not_decode_pass_through(edited):
    assert edited(b"n=1\n# \xfcber\n", "1", "2") == b"n=2\n# \xfcber\n"


def test_a_named_encoding_matches_and_stores_its_own_characters(edited, failed):
    assert edited(b"\xfcber\n", "über", "öl", encoding="latin-1") == b"\xf6l\n"
    assert "pass encoding" in failed("no_match", b"\xfcber\n", "über")
    assert "U+20AC" in failed("invalid_input", b"\xfcber\n", "ber", "€", encoding="latin-1")


def test_an_encoding_that_would_respell_other_bytes_is_refused(failed):
    message = failed("invalid_input", b"a \x87\x90\n", "a", encoding="cp932")
    assert "outside the edit" in message


def test_the_bom_is_hidden_and_kept_with_the_encoding(loom, edited):
    for bom, codec in [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (codecs.BOM_UTF32_LE, "utf-32-le"),
    ]:
        after = edited(bom + "one\nzwölf\n".encode(codec), "one\n", "ü😀\n")
        assert after == bom + "ü😀\nzwölf\n".encode(codec)
        assert loom.call("file_read", path="f") == "ü😀\nzwölf\n"


def test_a_miss_shows_the_nearest_line_and_how_it_differs(failed):
    message = failed("no_match", "{\n\tgo()\n}\n", "    go()")
    assert "2\t\tgo()" in message
    assert "Line 2 is indented with 1 tab, but old_string has 4 spaces" in message
    assert "Line 1 ends with 2 spaces" in failed("no_match", "a = 1  \nb\n", "a = 1\nb")
    assert "NO-BREAK SPACE" in failed("no_match", "total\xa0= 1\n", "total = 1")
    typo = failed("no_match", "x\nreturn compute(first)\n", "return compute(frist)")
    assert "Line 2 has 'irst)' where old_string has 'rist)'" in typo


def test_absent_empty_and_unchanged_text_are_errors(failed):
    assert "Nothing in it is similar" in failed("no_match", "abc\n", "xyz")
    assert "Nothing in it is similar" in failed("no_match", "", "xyz")
    assert "old_string is empty" in failed("invalid_input", "abc\n", "")
    assert "nothing to change" in failed("invalid_input", "abc\n", "b", "b")


def test_text_that_occurs_twice_is_ambiguous_and_both_lines_are_named(failed):
    assert "2 times, on lines 1, 3" in failed("ambiguous", "go\nstop\ngo\n", "go")
    assert "2 times, on line 1" in failed("ambiguous", "aaa", "aa")


def test_replace_all_counts_its_replacements_and_cuts_a_long_diff(loom, project):
    write(project, {"f": "a\n" * 5000})
    text = loom.call("file_edit", path="f", old_string="a", new_string="aa", replace_all=True)
    assert (project / "f").read_text() == "aa\n" * 5000
    assert "[loom] 5,000 replacements\n[loom] the diff is cut" in text
    assert "\n-a\n" in text
    assert "\n+aa\n" in text


def test_the_diff_of_a_huge_line_is_a_window_on_the_change(loom, project):
    write(project, {"f": "x" * 500_000 + "old" + "y" * 500_000})
    text = loom.call("file_edit", path="f", old_string="old", new_string="new")
    assert "xoldy" in text
    assert "xnewy" in text
    assert len(text) < 1000


def test_the_mode_is_kept(edited, project):
    for mode in (0o755, 0o600):
        (project / "f").touch()
        (project / "f").chmod(mode)
        assert edited("a", "a", "b") == b"b"
        assert stat.S_IMODE((project / "f").stat().st_mode) == mode


def test_both_names_of_a_hard_linked_file_see_the_edit(edited, project):
    (project / "f").touch()
    (project / "other").hardlink_to(project / "f")
    assert edited("a long line", " long line", "!") == b"a!"
    assert (project / "other").read_bytes() == b"a!"


def test_a_symlink_stays_a_link(edited, project):
    (project / "f").symlink_to("target")
    edited("a", "a", "b")
    assert os.readlink(project / "f") == "target"
    assert (project / "target").read_bytes() == b"b"


def test_a_missing_file_is_not_found_and_not_made(loom, project):
    message = refused(loom, "not_found", "file_edit", path="d/f", old_string="a", new_string="b")
    assert "file_write" in message
    assert os.listdir(project) == []


def test_a_file_or_a_result_over_the_limit_is_too_large(loom, project, failed):
    assert "64 MiB" in failed("too_large", "a" * 1000, "a", "b" * 100_000, replace_all=True)
    os.truncate(project / "f", (64 << 20) + 1)
    message = refused(loom, "too_large", "file_edit", path="f", old_string="a", new_string="b")
    assert "64 MiB" in message
