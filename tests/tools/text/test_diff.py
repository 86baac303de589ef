"""The one diff: it is true, and as short as can be."""

import random
import re

import pytest
from rapidfuzz.distance import Indel

from loom_tools.text import alignment, diff
from loom_tools.text.diff import difference


def changes(shown):
    return [line for line in shown.splitlines()[2:] if line[0] in "+-"]


def patched(old, rows):
    """The text that a diff's rows make of `old`, with every header and old line checked."""
    lines, result, done = diff.split_lines(old), [], 0
    for row in re.findall(r"(?s).*?\n(?!\\)", "".join(f"{row}\n" for row in rows)):
        row = row.replace("\n\\ No newline at end of file\n", "")
        if header := re.fullmatch(r"@@ -(\d+),(\d+) \+(\d+),(\d+) @@\n", row):
            old_first, old_count, first, count = map(int, header.groups())
            result += lines[done : (done := old_first - bool(old_count))]
            assert len(result) == first - bool(count)
            continue
        if row[0] != "+":
            assert lines[done] == row[1:]
            done += 1
        if row[0] != "-":
            result.append(row[1:])
    return "".join(result + lines[done:])


def edited(chance, lines, words, edits):
    lines = lines.copy()
    for _ in range(edits):
        at = chance.randrange(len(lines) + 1)
        lines[at : at + chance.randrange(3)] = chance.choices(words, k=chance.randrange(3))
    return lines


@pytest.mark.parametrize("kinds", [1, 7, 3000])
def test_two_distant_edits_are_shown_and_nothing_else(kinds):
    old = [f"line {n % kinds}\n" for n in range(3000)]
    new = [*old[:10], "first\n", *old[10:2990], "second\n", *old[2990:]]
    shown = difference("f", "".join(old).encode(), "".join(new).encode())
    assert changes(shown) == ["+first", "+second"]
    assert "cut after" not in shown


def test_one_long_replacement_shows_only_the_lines_that_differ():
    old = "".join(f"line {n}\n" for n in range(3000))
    new = old.replace("line 5\n", "first\n").replace("line 2990\n", "second\n")
    shown, complete = diff.unified("f", old, [diff.Splice(0, len(old), new)])
    assert complete
    assert changes(shown) == ["-line 5", "+first", "-line 2990", "+second"]


def test_a_few_edits_in_10_mb_are_found_without_splitting_it_into_lines():
    old = "".join(f"line {n:044}\n" for n in range(200_000))
    new = old
    for n in (3, 100_000, 199_990):
        new = new.replace(f"line {n:044}\n", f"new {n}\n")
    assert sum(part.stop - part.start for part in alignment.differing(old, new)) < 100
    assert changes(difference("f", old.encode(), new.encode()))[1::2] == [
        "+new 3",
        "+new 100000",
        "+new 199990",
    ]


def test_a_form_feed_does_not_end_a_line():
    assert "\n-a\fb\n+a\fc\n" in difference("f", b"a\fb\n", b"a\fc\n")


def test_random_edits_give_the_shortest_diff_that_makes_the_new_text():
    chance = random.Random(1)
    for _ in range(1000):
        words = [f"{'x' * (n % 3)}{n // 3 or ''}\n" for n in range(chance.choice([2, 5, 50]))]
        lines = chance.choices(words, k=chance.randrange(40))
        old, new = (
            "".join(each).removesuffix(chance.choice(["", "", "\n"]))
            for each in (lines, edited(chance, lines, words, chance.randrange(6)))
        )
        rows = list(diff.hunks(old, diff.between(old, new)))
        assert patched(old, rows) == new
        fewest = Indel.distance(diff.split_lines(old), diff.split_lines(new))
        assert sum(row[0] in "+-" for row in rows) == fewest


def test_the_shortcuts_for_large_texts_keep_the_diff_true(monkeypatch):
    monkeypatch.setattr(alignment, "_BLOCKS", (16, 4))
    monkeypatch.setattr(alignment, "_SMALL", 40)
    monkeypatch.setattr(alignment, "_EXACT_EDITS", 3)
    chance = random.Random(2)
    for _ in range(300):
        words = [f"{n}\n" for n in range(chance.choice([3, 30, 300]))]
        lines = chance.choices(words, k=200)
        old, new = "".join(lines), "".join(edited(chance, lines, words, chance.randrange(30)))
        assert patched(old, diff.hunks(old, diff.between(old, new))) == new
