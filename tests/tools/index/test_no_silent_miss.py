"""What a search finds in files as people save them, and what it says of what it cannot see.

Each search here is made with the index and without, and the two must agree.
"""

import base64
import json
import random
import re
from pathlib import Path

import pytest

from loom_tools.search import scan
from support.repos import git, write

pytestmark = pytest.mark.slow

SOURCE = "def a():\n    x = 1\n    return x\n\ndef b(): pass\n"
NOTHING = "No matches. include_ignored=true adds ignored files."


@pytest.fixture
def indexed(repo, open_index):
    def indexed(files):
        write(repo, files)
        return open_index("stats").build()

    return indexed


def test_a_match_spans_lines_however_the_file_was_saved(indexed):
    crlf = SOURCE.replace("\n", "\r\n")
    saved = {
        "lf": SOURCE,
        "crlf": crlf,
        "bom": crlf.encode("utf-8-sig"),
        "wide": crlf.encode("utf-16"),
    }
    project = indexed(saved | {"other": "nothing here\n"})
    for name in saved:
        lines = [f"{name}:1:def a():", f"{name}:2:    x = 1", f"{name}:3:    return x"]
        for pattern in r"(?s)def a.*return", r"\Adef.*?return x\n", r"\bdef a\(\):\n.*n x\b":
            assert project.search(pattern, glob=name, multiline=True).splitlines() == lines
        found = project.search("1\n    return", glob=name, multiline=True, literal=True, context=1)
        assert found.splitlines() == [f"{name}-1-def a():", *lines[1:], f"{name}-4-"]
    assert project.holders(r"x = 1\s+return", multiline=True) == sorted(saved)
    assert "other" not in project.answer["names"]


def test_multiline_shows_the_lines_that_pythons_matches_touch(indexed):
    rng = random.Random(0)
    files = {f"f{n}": "".join(rng.choices(["abc", "é", " ", "\n"], k=n)) for n in range(30)}
    project = indexed(files)
    for pattern in r"abc\nabc", r"c\s+a", r"é.*?abc", r"^abc$", r"\n\n", r"abc[^a]+é", r"\babc\n":
        expected = {
            (name, text.count("\n", 0, at) + 1)
            for name, text in files.items()
            for match in re.finditer(pattern, text, re.DOTALL | re.MULTILINE)
            for at in range(*match.span())
        }
        rows = project.search(pattern, multiline=True, limit=1000).splitlines()
        assert [(row.split(":")[0], int(row.split(":")[1])) for row in rows] == sorted(expected)


def test_a_file_too_large_for_multiline_is_named(indexed, monkeypatch):
    monkeypatch.setattr(scan, "LARGEST_WHOLE", 10)
    assert "skipped a: multiline reads" in indexed({"a": SOURCE}).search("def", multiline=True)


def test_a_pattern_that_was_read_in_another_way_than_meant_gets_a_note(indexed):
    project = indexed({"a": SOURCE + "$total\n"})
    for pattern in r"(?s)def a.*return", r"def[\s\S]*pass":
        assert project.search(pattern).endswith("multiline=true lets a match span lines")
    assert project.search(r"def\|return").endswith("write alternatives as a|b")
    assert project.search("$total").endswith("set literal=true")
    for pattern in r"def\s+c", r"(?i)s.t", r"\(?s\).", r"\$sum", "[$]sum":
        assert project.search(pattern) == NOTHING


def test_a_file_in_another_encoding_is_found_with_it_and_named_without(indexed):
    files = {"gbk": "一\r\n订单 order\r\n".encode("gbk"), "bom": "订单".encode("utf-16")}
    project = indexed(files | {f"plain{n}": f"é {n} \ufffd\n" for n in range(50)})
    found = project.search("^订单", encoding="GBK", context=1)
    assert found == "bom:1:订单\n--\ngbk-1-一\ngbk:2:订单 order"
    for pattern in "订单", r"\x{8ba2}", r"\p{Han}":
        hit, note = project.search(pattern).splitlines()
        assert hit == "bom:1:订单"
        assert "not UTF-8, so text beyond ASCII could not match: gbk; pass encoding" in note
    project.search(r"\x{8ba2}\x{5355} order")
    assert project.answer["names"] == ["gbk"]
    assert project.search("invoice") == project.search("订单", glob="plain*") == NOTHING
    assert "is not a text encoding" in project.search("a", encoding="klingon")


def test_a_byte_that_does_not_decode_does_not_stop_a_match(indexed):
    project = indexed({"a": "TODO “café” fix\n".encode("cp1252")})
    for pattern in "TODO.*fix", r"TODO \S+ fix", r"\bcaf":
        assert project.holders(pattern) == ["a"]


@pytest.mark.parametrize("codec", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_wide_text_without_a_mark_is_named_if_it_would_match(indexed, codec):
    project = indexed({"a": SOURCE.encode(codec), "image": b"\x89PNG\0\0\0\0return"})
    assert project.search("return").endswith(f'they match with encoding="{codec}": a')
    assert project.search("return", encoding=codec) == "a:3:    return x"
    assert project.search("yield") == NOTHING


def test_what_was_passed_over_as_binary_or_secret_is_said(indexed):
    project = indexed({"log": SOURCE + "\0", "a.pdf": b"%PDF\0\0\0\0\1", "cafe\u0301.txt": ""})
    assert "a NUL makes these binary, but they match: log;" in project.search("return")
    assert "no text file was there to search" in project.search("total", glob="*.pdf")
    assert "a deny rule covers such names" in project.find(".env")
    assert "a deny rule covers such names" in project.search("KEY", glob="**/.env")
    assert "cafe\u0301.txt looks like a match" in project.find("caf\u00e9.*")
    assert "[loom]" not in project.find("*.rs")


@pytest.mark.parametrize(("indent", "ending"), [(1, "ipynb"), (None, "IPYNB")])
def test_a_notebooks_base64_is_neither_matched_nor_shown(indexed, indent, ending):
    picture = base64.encodebytes(base64.b64decode("plot") * 400_000).decode()
    outputs = [
        {"image/png": picture.replace("\n", ""), "text/plain": ["<Figure>"]},
        {"image/jpeg": picture.splitlines(keepends=True)},
        {"image/gif": picture, "text/html": [f'<img src="data:image/png;base64,{picture[:76]}">']},
    ]
    cells = [{"outputs": [{"data": data} for data in outputs], "source": ["plot(x)"]}]
    text = json.dumps({"cells": cells}, indent=indent)
    project = indexed({f"a.{ending}": text})
    [hit] = project.search("plot").splitlines()
    assert hit.startswith(f"a.{ending}:{text.count(chr(10), 0, text.index('plot(')) + 1}:")
    for options in {"context": 3}, {"multiline": True}:
        shown = project.search("image/|Figure", **options)
        assert '"image/png": "[base64]' in shown
        assert "plotplot" not in shown
    assert "searched as its JSON" in project.search("^plot", glob=f"*.{ending}")


def test_the_global_ignore_file_is_the_one_that_git_uses(indexed, repo, monkeypatch):
    monkeypatch.chdir(repo)
    home = Path.home()
    write(home, {"logs": "*.log\n/top\n", "temps": "*.tmp\n", ".config/git/ignore": "*.bak\n"})
    names = ["a.log", "keep.log", "a.tmp", "a.bak", "top", "d/top"]
    project = indexed(dict.fromkeys(names, "") | {".gitignore": "!keep.log\n"})
    seen = set()

    def agrees():
        listed = sorted(git(repo, "ls-files", "--others", "--exclude-standard").split())
        assert sorted(project.find("*").split()) == listed
        seen.add(tuple(listed))

    agrees()
    git(repo, "config", "--global", "include.path", "conf/first")
    write(home, {"conf/first": '[include]\n\tpath = "second one" ; why\n'})
    write(home, {"conf/second one": "[core]\n\texcludesFile = ~/logs\n"})
    agrees()
    write(home, {"logs": "*.log\n*.bak\n", "conf/side": "[core]\n\texcludesFile = ~/temps\n"})
    git(repo, "config", "--global", "includeIf.onbranch:side.path", "conf/side")
    agrees()
    git(repo, "switch", "-qc", "side")
    agrees()
    git(repo, "config", "core.excludesFile", "")
    agrees()
    assert len(seen) == 5


@pytest.mark.parametrize("cwd", [".", "sub", "..", "/", "/usr"])
def test_anchored_global_rules_start_at_the_top_of_the_repository(
    repo, open_index, monkeypatch, cwd
):
    rules = "/a\nsub/b\nd/c\n/s*/d/e\nsub/**/f\n!/sub/d/f\n**/d/g\nh\n"
    write(Path.home(), {".config/git/ignore": rules})
    write(repo, {f"sub/{folder}{name}": "" for folder in ("", "d/") for name in "abcefgh"})
    monkeypatch.chdir(repo / cwd)
    listed = sorted(git(repo / "sub", "ls-files", "--others", "--exclude-standard").split())
    assert sorted(open_index("stats", repo / "sub").build().find("*").split()) == listed


def test_text_with_its_accents_composed_differently_is_named(indexed):
    project = indexed({"one": "un caf\u00e9.\n", "two": "un cafe\u0301.\n", "none": "un cafe.\n"})
    for pattern, literal in ("caf\u00e9+", False), ("n caf\u00e9.", True), ("cafe\u0301", False):
        hit, note = project.search(pattern, literal=literal).splitlines()
        other = "one" if hit.startswith("two") else "two"
        assert note.endswith(f"is in: {other}")
        assert project.holders(re.search("the regex (.*) finds", note)[1]) == [other]


def test_iso_2022_and_lines_that_end_in_a_lone_cr_are_named(indexed):
    files = {"jis": "注文\n".encode("iso2022_jp"), "mac": "one\rtwo\rsix\r", "dos": "ten\r\nx\r\n"}
    project = indexed(files)
    assert project.search("注文").endswith('"iso2022_jp", Japanese text could not match in: jis')
    assert project.search("注文", encoding="iso2022_jp") == "jis:1:注文"
    for pattern in "^two", "two$", "^two$":
        assert project.search(pattern).endswith("there is a match in: mac")
    assert project.search("^wo") == project.search(r"ten\s$") == NOTHING


def test_a_search_with_no_hit_names_the_pdfs_and_the_links_that_it_passed_over(indexed, repo):
    write(repo, {"app/own/a": "", "shared/b": "needle\n"})
    for name, target in {"lib": "../shared", "same": "own", "dead": "../no"}.items():
        (repo / "app" / name).symlink_to(target)
    project = indexed({"docs/a.pdf": b"%PDF-1.4\n\0\0\0\0\0\1", "docs/b.pdf": b"%PDF-1.4\n\xe9"})
    for ignored in False, True:
        said = project.search("needle", path="app", include_ignored=ignored)
        assert said.endswith("unless given as path: app/lib")
    assert project.search("needle") == project.search("needle", path="app/lib")
    pdfs = (
        "[loom] the text of a PDF is not searched, and file_read gives it: docs/a.pdf, docs/b.pdf"
    )
    assert project.search("absent") == project.search("absent \u00df") == f"{NOTHING}\n{pdfs}"
    assert "Use file_read" in project.search("needle", path="docs/a.pdf")
