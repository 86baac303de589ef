"""How the decision queries scale, and what decisions add to a read.

Each node names two of 500 files of 4 KB, and every other node adds a word to the vocabulary.
"""

import random
import subprocess
import tempfile
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from time import sleep

from harness import LOOM, Peer, medians, report, timed

from loom_tools import Workspace
from loom_tools.memory.fingerprints import fingerprint
from loom_tools.memory.node import Node, stamp
from loom_tools.memory.opening import writing
from loom_tools.memory.versions import version

FILES = [f"src/part{number // 25}/file{number}.py" for number in range(500)]
WORDS = [f"w{number}x" for number in range(5000)]
ZIPF = [1 / rank for rank in range(1, len(WORDS) + 1)]
STORY = [
    # type, the parent's place in the story, edge
    ("goal", None, None),
    ("decision", 0, "leads_to"),
    ("option", 1, "rejected"),
    ("option", 1, "rejected"),
    ("option", 1, "chosen"),
    ("action", 4, "leads_to"),
    ("outcome", 5, "leads_to"),
    ("observation", 0, "leads_to"),
    ("revisit", 7, "leads_to"),
    ("decision", 1, "supersedes"),
]


def project(folder, size):
    """A repository of 500 files of 4 KB, and `size` nodes. Ten of the files have since changed."""
    for name in [*FILES, "plain.py"]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text((name.ljust(63) + "\n") * 64)
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    if not size:
        return folder
    workspace = Workspace(str(folder), state=f"{folder}-state", scratch=f"{folder}-scratch")
    prints = {name: fingerprint(workspace, name) for name in FILES}
    chance = random.Random(1)
    words = iter(chance.choices(WORDS, ZIPF, k=size * 36))
    with writing(workspace) as graph:
        for number in range(size):
            kind, parent, edge = STORY[number % 10]
            time = stamp(datetime(2025, 1, 1, tzinfo=UTC) + timedelta(minutes=number))
            node = Node(
                id=node_id(number),
                type=kind,
                title=" ".join(next(words) for _ in range(6)),
                description=" ".join(next(words) for _ in range(30)) + ending(number),
                confidence=chance.randint(30, 100),
                parent=edge and node_id(number - number % 10 + parent),
                edge=edge,
                status=chance.choice(["active", "completed"]),
                created=time,
                updated=time,
                commit=None,
                client="benchmark",
                files={name: prints[name] for name in chance.sample(FILES, 2)},
            )
            graph.put(node)
    for name in FILES[-10:]:
        (folder / name).write_text("changed\n")
    return folder


def ending(number):
    """Every node has signs, and every other a word of its own, so the vocabulary grows."""
    return " -> first" if not number else f" (see n{number})." if number % 2 else ", a - b = c."


def node_id(number):
    return f"{number * 2654435761 % 16**10:010x}"


QUERIES = {
    "`active_goals`": {"query_type": "active_goals"},
    "`recent_decisions`": {"query_type": "recent_decisions"},
    "`pulse`": {"query_type": "pulse"},
    "`search`, a rare word": {"query_type": "search", "search_term": WORDS[999]},
    "`search`, a word in nearly every node": {"query_type": "search", "search_term": WORDS[0]},
    "`search`, symbols found nowhere": {"query_type": "search", "search_term": "=>"},
    "`search`, symbols in one node": {"query_type": "search", "search_term": "->"},
    "`search`, a misspelled word": {"query_type": "search", "search_term": "w99y9x"},
    "`search`, a file's name": {"query_type": "search", "search_term": "file123.py"},
    "`search`, a word and a file's name": {"query_type": "search", "search_term": "w99x file12"},
    "`search`, a word like none": {"query_type": "search", "search_term": "zebras"},
    "`node`": {"query_type": "node", "id": node_id(101)},
    "`history`": {"query_type": "history", "id": node_id(100)},
    "`for_path`, a file": {"query_type": "for_path", "path": FILES[0]},
    "`for_path`, a folder": {"query_type": "for_path", "path": "src/part0"},
    "`stale`": {"query_type": "stale"},
}


def main(folder):
    sizes = 50_000, 5_000, 0
    large, small, none = (Peer(LOOM, project(folder / str(n), n), folder) for n in sizes)
    with large, small, none:
        while not version(folder / "5000/.git/loom/decisions.db"):  # the last one written
            sleep(0.1)
        queries = []
        for work, arguments in QUERIES.items():
            pair = (partial(peer.call, "decision_query", **arguments) for peer in (large, small))
            queries.append((work, *medians(*pair, rounds=21), 10))
        assert "[loom]" in large.call("file_read", path=FILES[0])
        reads = []
        for work, path in ("no decision on it", "plain.py"), ("three shown", FILES[0]):
            pair = (partial(peer.call, "file_read", path=path) for peer in (large, none))
            reads.append((f"Read 4 KB, {work}", *medians(*pair, rounds=25, batch=20), 3))
        log = partial(large.call, "decision_log", node_type="goal", title="A", files=FILES[:2])
        logs = sorted(timed(log)[0] for _ in range(21))
    print("50,000 nodes, against 5,000:")
    missed = report(queries)
    print("\n50,000 nodes, against a project with no graph:")
    missed |= report(reads)
    print(f"\ndecision_log at 50,000 nodes: {logs[10]:.1f} ms")
    return missed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        raise SystemExit(main(Path(folder).resolve()))
