"""The trigram query may admit too much, and never too little."""

import json
import math
import random
import sqlite3
import sys
from contextlib import closing, suppress

import pytest

from loom_tools import ToolError
from loom_tools.finding.blocks import Binary
from loom_tools.finding.pattern import compile_pattern
from loom_tools.finding.trigrams import MOST_TRIGRAMS, fold_text, query, searched_text
from loom_tools.finding.vetting import File
from loom_tools.search.scan import scan
from support.odd_searches import some_content, some_pattern


def fold(data):
    text = searched_text(data)
    return text and fold_text(text).decode(errors="replace")


def as_fts(one):
    if isinstance(one, str):
        assert len(one) == 3
        return '"' + one.replace('"', '""') + '"'
    assert len(one) > 2
    return "(" + f" {one[0].upper()} ".join(map(as_fts, one[1:])) + ")"


def indexed(contents):
    index = sqlite3.connect(":memory:")
    index.execute(
        "create virtual table t using "
        "fts5(text, content='', detail=none, tokenize='trigram case_sensitive 1')"
    )
    index.executemany("insert into t(rowid, text) values (?, ?)", enumerate(map(fold, contents)))
    return closing(index)


def candidates(index, one):
    return {row for (row,) in index.execute("select rowid from t where t match ?", [as_fts(one)])}


def matches(path, pattern):
    with suppress(Binary):
        return any(scan(File(path.name, str(path), path.stat()), pattern, math.inf))
    return False


@pytest.mark.long_after_first
@pytest.mark.parametrize("seed", range(2))
def test_no_file_that_matches_is_left_out(seed, tmp_path):
    rng = random.Random(seed)
    contents = [some_content(rng) for _ in range(120)]
    paths = [tmp_path / str(row) for row in range(len(contents))]
    for path, data in zip(paths, contents, strict=True):
        path.write_bytes(data)
    narrowed_with_hits = 0
    with indexed(contents) as index:
        for _ in range(600):
            source = some_pattern(rng)
            options = {"literal": rng.random() < 0.1, "ignore_case": rng.random() < 0.4}
            try:
                pattern = compile_pattern(source, **options)
            except ToolError:
                continue
            if one := query(source, **options):
                hits = {row for row, path in enumerate(paths) if matches(path, pattern)}
                assert hits <= candidates(index, one), (source, options, one)
                narrowed_with_hits += bool(hits)
    assert narrowed_with_hits > 50


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("abc(?i)*d", "abd"),
        (r"abc\Q\E?d", "abd"),
        (r"\Qabc\E?d", "abd"),
        ("abc{01}", "abc{01}"),
        ("x(abc)+y", "xabcabcy"),
        ("xa{4}y", "xaaaay"),
        ("abc[+-[:alpha:]|x]", "x]"),
        ("(?i)kiss", "\u212ai\u017fS"),
        ("(?i)σσσ", "Σςσ"),  # noqa: RUF001
        (r"abc\r", "abc\r\n"),
        ("abcd", "\n" * 8000 + "\0abcd"),
    ],
)
def test_odd_corners_of_the_syntax_keep_their_match(source, text, tmp_path):
    (tmp_path / "f").write_bytes(text.encode())
    assert matches(tmp_path / "f", compile_pattern(source))
    one = query(source, literal=False, ignore_case=False)
    with indexed([text.encode()]) as index:
        assert one is None or candidates(index, one) == {0}


def test_whatever_the_matcher_takes_for_ascii_is_folded_to_ascii():
    everything = "".join(map(chr, range(128, sys.maxunicode + 1))).encode(errors="ignore")
    search = compile_pattern(r"[\x00-\x7f]", ignore_case=True).search
    found, position = "", 0
    while match := search(everything, position, len(everything)):
        position = match.start() + 1
        found += everything[position - 1 : position + 3].decode(errors="ignore")[0]
    assert fold(found.encode()) == "sk"


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Abcd", ["and", "abc", "bcd"]),
        (r"\bdef \w+_to", ["and", "def", "ef ", "_to"]),
        ("foo|bar", ["or", "bar", "foo"]),
        ("ab[cd]", ["or", "abc", "abd"]),
        ("日本語", "日本語"),
        ("foo|b", None),
        ("(foo)?", None),
        (r"\d{3}-\w+", None),
    ],
)
def test_a_query_asks_for_what_every_match_holds(source, expected):
    assert query(source, literal=False, ignore_case=False) == expected


@pytest.mark.parametrize(
    "source",
    [
        "".join(map(str, range(600))),
        "|".join(f"word{n}" for n in range(90)),
        "[abcd]" * 300,
        "(abc.|def" * 8 + ")+" * 8,
        "(" * 900 + "abc" + ")" * 900,
    ],
    ids=["long", "wide", "classes", "nested", "deep"],
)
def test_a_huge_pattern_gives_a_query_that_sqlite_takes(source):
    one = query(source, literal=False, ignore_case=True) or "abc"
    assert json.loads(json.dumps(one)) == one
    assert as_fts(one).count('"') <= 2 * MOST_TRIGRAMS
    with indexed([b"nothing"]) as index:
        assert not candidates(index, one)
