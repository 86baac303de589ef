"""Trees that are deeper than Python's recursion limit."""

import inspect
import os
import sys

import pytest

from loom_tools.feed import rules

DEPTH = 150


@pytest.fixture
def bottom(repo):
    """The last of many nested folders."""
    folder = repo
    for _ in range(DEPTH):
        (folder := folder / "d").mkdir()
    (folder / "deep.txt").write_text("needle\n")
    return folder


@pytest.fixture
def shallow_stack():
    """A lower recursion limit, which keeps the tree small."""
    usual = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + DEPTH - 30)
    yield
    sys.setrecursionlimit(usual)


def test_a_deep_tree_is_indexed_in_a_few_walks(bottom, open_index, freshness, monkeypatch):
    (bottom / ".gitignore").write_text("hidden/\n")
    (bottom / "hidden").mkdir()
    (bottom / "hidden" / "no.txt").write_text("needle\n")
    walks, walker = [], rules.rule_walker
    monkeypatch.setattr(rules, "rule_walker", lambda *a, **k: walks.append(a) or walker(*a, **k))
    indexed = open_index(freshness).build()
    assert len(walks) < 25
    assert indexed.holders("needle") == ["d/" * DEPTH + "deep.txt"]
    assert "names" in indexed.answer
    (bottom / "later.txt").write_text("needle\n")
    assert len(indexed.holders("needle")) == 2


def test_deep_folders_that_are_ignored_are_not_kept_or_watched(bottom, open_index):
    (bottom.parents[5] / ".gitignore").write_text("d/\n")
    indexed = open_index().build()
    assert indexed.holders("needle") == []
    assert "d/" * (DEPTH - 1) + "d" not in indexed.index._catalogue.watches
    (bottom.parents[5] / ".gitignore").unlink()
    assert indexed.holders("needle") == ["d/" * DEPTH + "deep.txt"]


def test_a_deep_tree_is_walked_and_dropped_without_recursion(
    repo, bottom, open_index, shallow_stack
):
    os.link(bottom / "deep.txt", repo / "link.txt")  # It starts a walk for secrets.
    indexed = open_index()
    found = indexed.find("deep.txt,!other/**", include_ignored=True)
    assert found == "d/" * DEPTH + "deep.txt"
    (repo / "d").rename(repo.parent / "away")
    assert indexed.holders("needle") == ["link.txt"]
    assert "names" in indexed.answer
