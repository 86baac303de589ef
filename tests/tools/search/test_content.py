import codecs
import re
import tracemalloc

from loom_tools.finding.blocks import CHUNK
from loom_tools.search.content import ContentSearch
from support.calls import refused
from support.repos import write


def test_hits_come_once_a_line_in_path_order(project, loom):
    write(project, {"b.py": "x\nhit hit\n", "a/z.md": "hit", "c.py": "HIT\n", "empty": ""})
    assert loom.call("content_search", pattern="hit") == "a/z.md:1:hit\nb.py:2:hit hit"
    assert (
        loom.call("content_search", pattern="hit", glob="*.py", ignore_case=True, files_only=True)
        == "b.py\nc.py"
    )
    assert loom.call("content_search", pattern="miss").startswith("No matches.")


def test_a_literal_is_taken_as_typed(project, loom):
    write(project, {"f": "a.b(\\n[é\naxb\n"})
    assert loom.call("content_search", pattern=".b(\\n[é", literal=True) == "f:1:a.b(\\n[é"


def test_context_is_merged_and_divided_as_grep_does_it(project, loom):
    write(project, {"f": "hit\nb\nhit\nhit\ne\nf\ng\nhit\n", "g": "a\nhit"})
    assert loom.call("content_search", pattern="hit", context=1).split() == [
        *("f:1:hit", "f-2-b", "f:3:hit", "f:4:hit", "f-5-e", "--"),
        *("f-7-g", "f:8:hit", "--"),
        *("g-1-a", "g:2:hit"),
    ]


def test_a_huge_context_is_cut_so_that_the_hit_shows(project, loom):
    filler = ("x" * 1000 + "\n") * 200
    write(project, {"f": f"{filler}hit\n{filler}"})
    text = loom.call("content_search", pattern="hit", context=10**9)
    assert "\nf:201:hit\n" in text
    assert text.endswith("[loom] context was cut to 40 lines; file_read shows more")


def test_following_the_notes_gives_every_hit_once(project, loom):
    write(project, dict.fromkeys("ab", ("x" * 300 + "\n") * 150))
    for limit in (100, 10**30):
        places, offset = [], 0
        while offset is not None:
            text = loom.call("content_search", pattern="x", limit=limit, offset=offset)
            places += re.findall(r"(?m)^(\w:\d+):x{300}$", text)
            more = re.search(r"\n\[loom\] hits .* offset=(\d+)", text)
            offset = more and int(more[1])
        assert places == [f"{name}:{n}" for name in "ab" for n in range(1, 151)]


def test_a_word_in_a_megabyte_line_shows_in_a_short_window(project, loom):
    write(project, {"f": "é" * 250_000 + "needle" + "ü" * 250_000})
    text = loom.call("content_search", pattern="needle")
    assert re.fullmatch(r"f:1:…é{100,300}needleü{100,300}…", text)


def test_a_pattern_that_would_backtrack_for_ever_is_answered(project, loom):
    write(project, {"f": "x" * 1_000_000 + "\nxxy\n"})
    assert loom.call("content_search", pattern="(x+x+)+y") == "f:2:xxy"


def test_unsupported_syntax_is_named_with_a_way_round(loom):
    advice = {
        "Look-around.*instead": ["a(?=b)", "a(?!b)", "(?<=a)b", "(?<!a)b"],
        "back-reference.*instead": [r"(a)\1", r"(?P<x>a)(?P=x)", r"(?P<x>a)\k<x>"],
        "line break.*context": [r"a\nb", "a\nb", r"a\x0Ab", r"a\x{a}b", r"a\012b"],
        "literal=true": ["call(", "*a", "[a", "a{5000}", "a\\"],
    }
    for expected, patterns in advice.items():
        for pattern in patterns:
            message = refused(loom, "invalid_input", "content_search", pattern=pattern)
            assert re.search(expected, message), pattern


def test_line_ends_and_byte_order_marks_do_not_change_the_hits(project, loom):
    clean = "café\n\nau lait\nÉTÉ café\n"
    crlf = clean.replace("\n", "\r\n")
    files = {
        "clean": clean,
        "crlf": crlf,
        "unended": clean[:-1],
        "bom": clean.encode("utf-8-sig"),
        "le": codecs.BOM_UTF16_LE + crlf.encode("utf-16-le"),
        "be": codecs.BOM_UTF16_BE + clean.encode("utf-16-be"),
        "wide": clean.encode("utf-32"),
    }
    write(project, files)
    for name in files:
        text = loom.call("content_search", pattern=r"^\w+$|^$|(?i)^été .+é$", path=name, context=1)
        assert text == f"{name}:1:café\n{name}:2:\n{name}-3-au lait\n{name}:4:ÉTÉ café"
    for cr in "\r", r"\r", r"\x0d", r"\x0D", r"\x{d}", r"\x{000D}", r"\015", r"\15":
        assert loom.call("content_search", pattern=f"au lait{cr}$", files_only=True) == "crlf\nle"
    assert loom.call("content_search", pattern=r"\r$", files_only=True) == "crlf\nle"


def test_words_hold_accented_letters(project, loom):
    write(project, {"f": "un café noir\ncaf\nélan\ncafés\n"})
    cases = {
        r"\bcafé\b": [1],
        r"\bcaf\b": [2],
        r"\blan": [],
        r"\bélan": [3],
        r"^[\w-]+$": [2, 3, 4],
        r"^[^\W\d]+$": [2, 3, 4],
        r"\W": [1],
        r"\Acaf\z": [2],
        r"\Q\w\E|[\\w]": [],
    }
    for pattern, lines in cases.items():
        text = loom.call("content_search", pattern=pattern)
        assert [int(n) for n in re.findall(r"f:(\d):", text)] == lines, pattern
    assert "only ASCII" in loom.call("content_search", pattern=r"\b(café|thé)\b")


def test_bytes_that_are_not_utf8_do_not_hide_a_line(project, loom):
    write(project, {"f": b"\xfcber needle\n"})
    assert loom.call("content_search", pattern="needle") == "f:1:\ufffdber needle"


def test_a_binary_file_is_passed_over_unless_it_is_named(project, loom):
    write(project, {"a.bin": b"needle\0", "b": "needle"})
    assert loom.call("content_search", pattern="needle") == "b:1:needle"
    refused(loom, "binary", "content_search", pattern="needle", path="a.bin")


def test_memory_is_bounded_however_long_the_line(project, direct):
    with open(project / "f", "wb") as file:
        file.write(b"x" * CHUNK)
        file.seek(200 * CHUNK - 3)
        file.write(b"needle\nneedle\n")
    tracemalloc.start()
    try:
        text = direct(ContentSearch, project, pattern="needle$")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert re.fullmatch(r"f:1:…\0+needle\nf:2:needle", text)
    assert peak < 32 * CHUNK


def test_a_search_near_its_deadline_returns_what_it_has(project, direct):
    write(project, {"a": "needle\n", "endless": "x" * 10_000, "z": "needle\n"})
    with open(project / "endless", "ab") as file:
        file.truncate(1 << 39)
    try:
        text = direct(ContentSearch, project, pattern="needle", seconds=1)
    finally:
        (project / "endless").unlink()
    assert text.startswith("a:1:needle\n[loom] time ran out in endless")
