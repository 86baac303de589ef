"""What a search does when no node has its words."""

import re
import shutil
from pathlib import Path

import pytest

from loom_tools.memory import search
from loom_tools.memory.node import Node
from loom_tools.memory.opening import reading, writing

NODES = {
    "config": ("Read the configuration once", "Reloading raced.", []),
    "store": ("Keep orders in Postgres", "The database is shared, so a => b.", ["db/schema.sql"]),
    "cents": ("Prices are in cents", "Floats drift since 2024", ["shop/basket_total.py"]),
    "basket": ("One database for each shop", "", ["shop/checkout.py::Checkout.refund"]),
}


@pytest.fixture
def find(workspace):
    with writing(workspace) as graph:
        for id, (title, text, files) in NODES.items():
            node = Node(id, "decision", title, text, None, None, None)
            graph.put(node._replace(files=dict.fromkeys(files, "absent")))

    def find(text):
        with reading(workspace, read_only=True) as graph:
            nodes, notes = search.search(graph, text, 10)
        return [node.id for node in nodes], "; ".join(notes)

    return find


def test_a_search_widens_step_by_step_and_says_how(find):
    by_name = "these match by the name of a file"
    for text, expected in {
        "database": (["basket", "store"], ""),
        "=>": (["store"], ""),
        "= >": ([], ""),
        "configurat": (["config"], 'no node has "configurat"; searched for configuration'),
        "fl": (["cents"], 'no node has "fl"; searched for floats'),
        "Databsae": (["basket", "store"], 'no node has "databsae"; searched for database'),
        "cnofiguratoin": (["config"], 'no node has "cnofiguratoin"; searched for configuration'),
        "ordrs database": (["store"], 'no node has "ordrs"; searched for orders'),
        "postgresqlite": (["store"], 'no node has "postgresqlite"; searched for postgres'),
        "basket_total.py": (["cents"], by_name),
        "refund": (["basket"], by_name),
        "schema database": (["store"], by_name),
        "chekout": (["basket"], f'no node has "chekout"; searched for checkout; {by_name}'),
        "schema zebra": (["store"], f"no node has every word; these have some; {by_name}"),
        "drift.floats": (["cents"], "no node has those words together"),
        "2025": ([], ""),
        "zebra": ([], ""),
        " ".join(f"q{number}.z{number}" for number in range(999)): ([], ""),
    }.items():
        assert find(text) == expected, text


def test_a_word_that_was_edited_away_is_not_offered(find, workspace):
    with writing(workspace) as graph:
        graph.put(graph.get("store")._replace(title="Keep borders", description="", files={}))
    assert find("ordrs") == find("schema") == find("=>") == ([], "")


def test_the_terminal_says_that_it_respelled(find, project, cli):
    assert 'no node has "pirces"; searched for prices' in cli(project, "search", "pirces")


def test_a_released_database_is_searched_the_same_before_and_after_its_upgrade(repo, workspace):
    (repo / ".git/loom").mkdir(exist_ok=True)
    shutil.copy(Path(__file__).parents[2] / "release/data/decisions.db", repo / ".git/loom")
    for _ in range(2):
        with reading(workspace, read_only=True) as graph:
            node = next(node for node in graph.everything() if node.files)
            misspelled = "q" + max(re.findall(r"\w+", node.title), key=len)
            for text in misspelled, min(node.files):
                assert node in search.search(graph, text, 100).nodes, text
        with writing(workspace):
            pass
