"""Finding nodes by their words, and by what comes nearest when no node has those.

A word that no node has stands for a few stored ones. Then a word may be in the name of a node's
file or symbol as it was logged, and those nodes come last. Failing that, some of the words will do.
The search for near spellings grows with the number of distinct words.
"""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from loom_tools.memory import search_index, words
from loom_tools.memory.graph import Graph
from loom_tools.memory.node import Node, plain

_MOST_RESPELLED = 8
"""How many of a query's unknown words get a look through the spellings."""
_MOST_SPELLINGS = 5
_SHORTEST_MISSPELLED = 4
_SHORTEST_WITH_TWO_SLIPS = 8


class Found(NamedTuple):
    nodes: list[Node]
    notes: list[str]
    """How the search was widened to find them."""


def search(graph: Graph, text: str, limit: int) -> Found:
    """Best first. Each step is taken only if the one before finds nothing."""
    if (nodes := exact(graph, text, limit)) or not words.tokens(text):
        return Found(nodes, [])
    search_index.catch_up(graph.db)
    terms, respelled = _terms(graph, text)
    in_text = _ranked(graph, " AND ".join(terms), limit)
    nodes = _first(limit, in_text, _by_file_name(graph, terms, limit))
    notes = [
        f'no node has "{typed}"; searched for {", ".join(others)}'
        for typed, others in respelled.items()
    ]
    if not nodes:
        tokens = [*words.tokens(text), *(each for some in respelled.values() for each in some)]
        some = words.any_of(tokens)
        in_text = _ranked(graph, some, limit)
        nodes = _first(limit, in_text, _by_file_name(graph, [some], limit))
        notes.append("no node has every word; these have some")
    if len(nodes) > len(in_text):
        notes.append(f"{'some of these' if in_text else 'these'} match by the name of a file")
    return Found(nodes, (notes or ["no node has those words together"]) if nodes else [])


def exact(graph: Graph, text: str, limit: int) -> list[Node]:
    """The nodes whose title and description have every word. A `limit` of -1 is none."""
    if query := " AND ".join(map(words.phrase, words.typed(text))):
        return _ranked(graph, query, limit)
    search_index.catch_up(graph.db)
    return graph.select(  # It has only signs, such as `->`.
        "extras CROSS JOIN nodes n ON n.key = extras.rowid WHERE extras MATCH ?1 "
        "AND (instr(n.title, ?2) OR instr(n.description, ?2)) ORDER BY extras.rowid DESC LIMIT ?3",
        f'signs: "{words.signs(plain(text))}"',
        plain(text),
        limit,
    )


def _ranked(graph: Graph, query: str, limit: int) -> list[Node]:
    """Matches in the title alone, then the rest, each by BM25."""
    asking = (
        "(SELECT rowid, bm25(words, 5, 1) AS score FROM words WHERE words MATCH ? "
        "ORDER BY score, rowid DESC LIMIT ?) w CROSS JOIN nodes n ON n.key = w.rowid "
        "ORDER BY w.score, n.key DESC"
    )
    in_title = graph.select(asking, f"title: ({query})", limit)
    if len(in_title) == limit:
        return in_title
    return _first(limit, in_title, graph.select(asking, query, limit))


def _by_file_name(graph: Graph, terms: Sequence[str], limit: int) -> list[Node]:
    """Nodes with a term in a file's name, and each other there or in their text. Latest first."""
    each = terms if len(terms) > 1 else []
    has_term = """AND +e.rowid IN (SELECT rowid FROM words WHERE words MATCH ?
        UNION ALL SELECT rowid FROM extras WHERE paths MATCH ?)"""
    return graph.select(
        f"""extras e CROSS JOIN nodes n ON n.key = e.rowid WHERE e.paths MATCH ?
        {has_term * len(each)} ORDER BY e.rowid DESC LIMIT ?""",
        " OR ".join(terms),
        *(term for term in each for _ in range(2)),
        limit,
    )


def _terms(graph: Graph, text: str) -> tuple[list[str], dict[str, list[str]]]:
    """An FTS5 query for each word, and the spellings that stand in for the unknown ones."""
    terms: list[str] = []
    tried: dict[str, list[str]] = {}
    for word in words.typed(text):
        if _is_known(graph, word):
            terms.append(words.phrase(word))
            continue
        for token in word:
            may_try = token not in tried and len(tried) < _MOST_RESPELLED
            if may_try and not _is_known(graph, [token]):
                tried[token] = _spellings(graph, token)
            terms.append(f"({words.any_of(tried.get(token) or [token])})")
    respelled = {token: others for token, others in tried.items() if others}
    return list(dict.fromkeys(terms))[: words.MOST_TOKENS], respelled


def _spellings(graph: Graph, token: str) -> list[str]:
    """Stored words that start with this one, else that are spelled nearly so, else its start."""
    if len(token) < 2 or token.isdecimal():
        return []
    for find in _completions, _near_spellings, _beginnings:
        known = (word for word in find(graph, token) if _is_known(graph, [word]))
        if found := list(islice(known, _MOST_SPELLINGS)):
            return found
    return []


def _completions(graph: Graph, token: str) -> list[str]:
    """The index has stems, so it cannot tell that `configurat` starts `configuration`."""
    asking = "SELECT word FROM spellings WHERE word > ? AND word < ? ORDER BY length(word), word"
    return [word for (word,) in graph.db.execute(asking, [token, f"{token}\U0010ffff"])]


def _near_spellings(graph: Graph, token: str) -> list[str]:
    """Those with the fewest letters added, dropped, changed or swapped."""
    if len(token) < _SHORTEST_MISSPELLED:
        return []
    from rapidfuzz import distance, process

    slips = 1 if len(token) < _SHORTEST_WITH_TWO_SLIPS else 2
    asking = "SELECT group_concat(word, ' ') FROM spellings WHERE length(word) BETWEEN ? AND ?"
    (stored,) = graph.db.execute(asking, [len(token) - slips, len(token) + slips]).fetchone()
    near = process.extract(
        token, (stored or "").split(), scorer=distance.OSA.distance, score_cutoff=slips, limit=None
    )
    return sorted(word for word, score, _ in near if score == near[0][1])


def _beginnings(graph: Graph, token: str) -> list[str]:
    """Such as `postgres` for `postgresql`. At least half of the word is kept."""
    shortest = max(_SHORTEST_MISSPELLED, len(token) // 2)
    starts = (token[:length] for length in range(min(len(token), 40), shortest - 1, -1))
    asking = "SELECT 1 FROM spellings WHERE word = ?"
    return [start for start in starts if graph.db.execute(asking, [start]).fetchone()]


def _is_known(graph: Graph, word: Sequence[str]) -> bool:
    asking = """SELECT EXISTS (SELECT 1 FROM words WHERE words MATCH ?1)
        OR EXISTS (SELECT 1 FROM extras WHERE paths MATCH ?1)"""
    return bool(graph.db.execute(asking, [words.phrase(word)]).fetchone()[0])


def _first(limit: int, *lists: Iterable[Node]) -> list[Node]:
    nodes = list({node.id: node for each in lists for node in each}.values())
    return nodes if limit < 0 else nodes[:limit]
