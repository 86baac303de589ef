"""A plan of 1,000 operations, against one of 100."""

import itertools
import tempfile
from pathlib import Path

from harness import LOOM, Peer, medians, report

CASES = [
    # What is measured, its file, that file's line, and whether the file grows with the plan.
    ("`replace`, a file each", "{n}.txt", "k{n}: v0\n", True),
    ("`doc.set`, a file each", "{n}.yaml", "k{n}: v0\n", True),
    ("`replace`, one file with a line for each", "all.txt", "k{n}: v0\n", True),
    ("`doc.set`, one file of 100 keys", "all.yaml", "k{n}: v0\n", False),
    ("`doc.set`, one file with a key for each", "all.yaml", "k{n}: v0\n", True),
]


def contender(loom, folder, count, name, line, grows):
    """Work that commits a plan of `count` operations, with new values each time."""
    folder.mkdir()
    keys = count if grows else 100
    for n in range(keys):
        with (folder / name.format(n=n)).open("a") as file:
            file.write(line.format(n=n))
    turns = itertools.count()

    def operation(n, turn):
        path = f"{folder.name}/{name.format(n=n)}"
        if name.endswith(".yaml"):
            fields = {"selector": f"k{n % keys}", "value": f"v{turn + 1}.{n}"}
            return {"op": "doc.set", "path": path, **fields}
        return {"op": "replace", "path": path, "old": f"k{n}: v{turn}", "new": f"k{n}: v{turn + 1}"}

    def work():
        turn = next(turns)
        operations = [operation(n, turn) for n in range(count)]
        assert "[loom] change: " in loom.call("execute_plan", operations=operations)

    work()
    return work


def main(project, home):
    rows = []
    with Peer(LOOM, project, home) as loom:
        for number, (work, *case) in enumerate(CASES):
            sizes = [contender(loom, project / f"{number}-{n}", n, *case) for n in (1000, 100)]
            rows.append((work, *medians(*sizes, rounds=15), 12))
    return report(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        raise SystemExit(main(Path(project), home))
