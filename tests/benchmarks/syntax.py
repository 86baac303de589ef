"""What the syntax check adds to `file_edit`: a source file, against the same text as `.txt`."""

import itertools
import tempfile
from pathlib import Path

from harness import LOOM, Peer, medians, report

UNITS = {
    "py": "def f{n}(items: list):\n    return [x.name for x in items if x.size > {n}]\n\n",
    "ts": "function f{n}(items: Item[]) {{\n  return items.filter((x) => x.size > 10);\n}}\n",
}


def contender(loom, path, unit, size):
    units = (unit.format(n=n) for n in range(size // len(unit.format(n=1000))))
    path.write_text("v0;\n" + "".join(units))
    turns = itertools.count()

    def work():
        n = next(turns)
        loom.call("file_edit", path=path.name, old_string=f"v{n};", new_string=f"v{n + 1};")

    work()
    return work


def main(project, home):
    rows = []
    with Peer(LOOM, project, home) as loom:
        for (suffix, unit), size in itertools.product(UNITS.items(), (4, 40, 250, 1000)):
            paths = (project / f"{size}.{end}" for end in (suffix, "txt"))
            pair = [contender(loom, path, unit, size << 10) for path in paths]
            rows.append((f"Edit {size} KiB of `.{suffix}`", *medians(*pair, rounds=15), None))
    return report(rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        raise SystemExit(main(Path(project), home))
