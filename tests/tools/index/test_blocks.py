"""Searches that read only some blocks of a file. Each is compared with one that has no index."""

import os
from random import Random

import pytest

from loom_tools.finding import blocks, choice
from loom_tools.finding.trigrams import query
from loom_tools.finding.unread import is_undecodable
from loom_tools.index import filters
from support.odd_searches import some_content, some_pattern
from support.repos import commit, write

pytestmark = pytest.mark.slow

SEEDS = int(os.environ.get("INDEX_SEEDS", 2))
WORDS = ["alpha", "Beta", "GAMMA", "kelvin", "\u212aelvin", "délta", "ÉCOLE", "日本語です", "x", ""]
SHAPES = ["{}", "^{}", "{}$", "{} {}", "{}.*{}", "{}|{}", r"\b{}\b", r"{}\r", r"{}\s+{}", "(?i){}"]
SHAPES += [r"\A{}", r"{}\z", "(?-m)^{}", "(?-m){}$", "(?s){}.{}", r"{}\C", r"{}\W+{}|{} x"]
ENCODINGS = ["utf-8"] * 5 + ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
HAY = "".join(f"hay and straw, line {number:04}\n" for number in range(2000))


def text(random):
    lines = [
        " ".join(random.choices(WORDS, k=random.choice([1, 2, 2, 2, 2, 150])))
        for _ in range(random.randrange(30))
    ]
    end = random.choice(["\n", "\r\n"])
    whole = end.join(lines) + random.choice(["", end, "\r"])
    return whole.encode(random.choice(ENCODINGS), "replace")


def options(random):
    chances = {"ignore_case": 0.3, "files_only": 0.15, "multiline": 0.25}
    return {name: random.random() < chance for name, chance in chances.items()} | {
        "context": random.choice([0, 0, 1, 3]),
        "limit": random.choice([3, 100, 1000]),
        "offset": random.choice([0, 0, 5]),
        "glob": random.choice([None, None, "*.py", "!a/**"]),
        "path": random.choice([".", ".", "a"]),
        "encoding": random.choice([None] * 8 + ["cp1252", "utf-16-le"]),
    }


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Nearly every line is at an edge, and nearly every search takes several batches."""
    monkeypatch.setattr(filters, "BLOCK", 20)
    monkeypatch.setattr(choice, "FIRST_BATCH", 2)


@pytest.mark.long_after_first
@pytest.mark.parametrize("seed", range(SEEDS))
def test_blocks_never_change_an_answer(repo, open_index, tiny_blocks, seed):
    random = Random(seed)
    names = [f"{f}{n}.{e}" for f in ("", "a/", "a0/") for n in "12" for e in ("py", "c", "ipynb")]
    commit(repo, {name: text(random) for name in names})
    servers = [open_index().build(), open_index("stats").build()]
    with_spans = 0
    for _ in range(150):
        server = random.choice(servers)
        if random.random() < 0.15:
            write(repo, {random.choice(names): text(random)})
        if random.random() < 0.1:
            server.build()
        pattern = random.choice(SHAPES).format(*random.choices(WORDS[:-1], k=3))
        found = server.search(pattern, **options(random))
        with_spans += bool(server.answer.get("spans")) and not found.startswith(("No ", "error"))
    assert with_spans >= 15


@pytest.mark.long_after_first
@pytest.mark.parametrize("seed", range(SEEDS))
def test_odd_patterns_in_odd_files_get_the_same_answer(repo, open_index, tiny_blocks, seed):
    random = Random(seed)
    pieces = [some_content(random) for _ in range(300)]
    plain = [piece for piece in pieces if b"\0" not in piece and not is_undecodable([piece])]
    files = [b"\n".join(random.sample(some, 6)) for some in [pieces] * 8 + [plain] * 16]
    commit(repo, {str(number): data for number, data in enumerate(files)})
    indexed, with_spans = open_index().build(), 0
    for _ in range(200):
        indexed.search(some_pattern(random), **options(random) | {"path": ".", "glob": None})
        with_spans += bool(indexed.answer.get("spans"))
    assert with_spans >= 5


def test_only_the_block_with_the_match_is_read(repo, open_index):
    commit(repo, {"big": f"{HAY}needle\n{HAY}"})
    indexed = open_index().build()
    assert indexed.search("needle") == "big:2001:needle"
    _, start, stop, _ = indexed.answer["spans"]["big"]
    assert start <= len(HAY) < stop < start + filters.BLOCK + 100


def test_multiline_finds_words_in_blocks_far_apart(repo, open_index):
    commit(repo, {"both": f"needle\n{HAY}thread\n", "one": f"needle\n{HAY}"})
    indexed = open_index().build()
    assert indexed.holders("needle.*thread") == indexed.answer["names"] == []
    assert indexed.holders("needle.*thread", multiline=True) == indexed.answer["names"] == ["both"]


def test_a_query_that_names_no_line_is_about_the_whole_file(repo, open_index):
    commit(repo, {"both": f"needle\n{HAY}thread\n", "one": f"needle\n{HAY}"})
    words = [query(word, literal=True, ignore_case=False) for word in ("needle", "thread")]
    assert open_index().build().index.answer("", None, False, ["and", *words])["names"] == ["both"]


def test_lines_too_long_to_read_at_once_keep_their_numbers(repo, open_index):
    line = "hay " * (blocks.LONGEST_LINE // 3)
    commit(repo, {"long": f"{HAY}{line}needle {line[:9000]}\n{HAY}thread\n"})
    indexed = open_index().build()
    assert indexed.search("needle", context=1).splitlines()[1].startswith("long:2001:…")
    assert indexed.search("thread") == "long:4002:thread"


def test_a_file_that_changes_after_the_index_has_answered_is_read_whole(repo, open_index):
    commit(repo, {"big": f"{HAY}needle\n{HAY}"})
    indexed = open_index().build()
    answer = indexed.index.answer

    def answer_then_write(**request):
        found = answer(**request)
        write(repo, {"big": f"needle\n{HAY}{HAY}"})
        return found

    indexed.index.answer = answer_then_write
    assert indexed.search("needle") == "big:1:needle"
    assert indexed.answer["spans"]


def test_a_walk_takes_over_from_an_index_that_fails_between_batches(repo, open_index, tiny_blocks):
    commit(repo, {f"{number}.txt": "needle" for number in range(9)})
    indexed = open_index().build()
    answer = indexed.index.answer
    indexed.index.answer = lambda **request: {} if request["after"] else answer(**request)
    assert len(indexed.holders("needle")) == 9
    assert indexed.answer == {}
