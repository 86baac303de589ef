"""Every benchmark against a peer or a floor, as one table and one plot.

python tests/benchmarks/run.py [--tree FOLDER] [--plot FILE.svg]

The peers and the big tree are kept in `loom-benchmarks`, in the user's cache folder. `rg` is
started for each search.

- Calls go to `loom mcp` over stdio, from a bare JSON-RPC client, with the guards and the sandbox on
  and no span exporter. An edit includes its lock, sync and undo record.
- Starts are medians of 9, from starting the process to the answer. The first read follows the tool
  list at once. With no bytecode, Loom and its libraries are a copy that has none, and Python may
  save none, so Loom keeps its own. That install's first start is one sample.
- First calls are of 11 tools, one after another, from a second after the start. Each is set against
  the median of its next three calls, over 5 servers. The baseline is the target itself.
- The big tree is a git repository of the text files that come with the Python that runs the
  benchmark, site-packages included, in the page cache.
- A selective regex is the median over ten that each hold a literal, and a glob over six. Both have
  the index and inotify, unless "by stats". For ten times the files, each file of the big tree is
  cut into ten, untracked, and each regex is timed once.
- The 30 patterns are drawn with seed 0 from 300 random files of the big tree, six of each kind:
  among the 100 commonest words, any occurrence of a word, any distinct word, a phrase of two or
  three words, and a word inside a regex. The row is the pattern with the highest ratio, of three
  searches against one of `rg`. Loom stops at its page of 100 hits, and `rg` prints them all.
- CPU to index counts the feed's process and its builders, from their start. The release's source
  comes from `git archive`, and runs on the same Python.
- History. Two servers on the big tree take turns, one with the history off, and a row is the
  difference of their medians. Ten files of 8 KB each gain a line. "By stats" is with `search.watch
  = false`. A delay is the largest such difference, from the start until every file is saved. For
  the cap of 32 MiB, commands and `file_edit` change 1 MB of random text, and the size of the
  history's folder is sampled every 5 ms. A row in ms or MiB with no peer has its target as its
  baseline.
- Hooks are the installed `loom hook claude-code`, with a server running on the big tree.
- Diagnostics are off, except in their own row. That edits a function in `helpers.py` of the source
  package of flask 3.1.3, with ty already running.
- Other rows wait for the history's first baseline, except those of a server's start. The rows for
  search, the index and growth have the history off, so that its work is not charged to them.
- Memory is the PSS of the server and all its descendants, or of the indexer alone. Against the
  filesystem server, each runs alone in a project of 100 small files. Otherwise the project is the
  big tree, language servers are off, and the baseline is the target itself.
"""

import argparse
import math
import subprocess
import sys
from html import escape
from pathlib import Path

from peers import PEERS, prepare

ROW, LEFT, WIDTH = 22, 400, 400
LOWEST, HIGHEST = 1 / 64, 16


def measure(script, *arguments):
    """The rows that a benchmark prints: work, Loom's figure, the baseline's, ratio and target."""
    print(f"Running {script}", file=sys.stderr)
    command = [sys.executable, Path(__file__).with_name(script), *arguments]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True).stdout
    rows = []
    for line in output.splitlines():
        cells = line.strip("| ").split(" | ")
        if cells[0] == "Work":
            unit = cells[1].removeprefix("Loom, ")
        elif len(cells) == 5:
            rows.append([cells[0], f"{cells[1]} {unit}", f"{cells[2]} {unit}", *cells[3:]])
    assert rows, f"{script} failed"
    return rows


def plot(rows):
    def x(ratio):
        share = math.log(max(LOWEST, ratio) / LOWEST, HIGHEST / LOWEST)
        return round(LEFT + WIDTH * min(1, share), 1)

    height = ROW * (len(rows) + 3)
    parts = ['<rect width="100%" height="100%" fill="#fff"/>']
    for ratio, label in (
        (1 / 64, "1/64"),
        (1 / 16, "1/16"),
        (1 / 4, "1/4"),
        (1, 1),
        (4, 4),
        (16, 16),
    ):
        parts.append(f'<path d="M{x(ratio)} {ROW * 2}V{height - 10}" stroke="#ddd"/>')
        parts.append(f'<text x="{x(ratio)}" y="{ROW * 2 - 6}" text-anchor="middle">{label}</text>')
    for number, (work, _, _, ratio, target) in enumerate(rows):
        y, (start, end) = ROW * (number + 2) + 4, sorted([x(1), x(float(ratio))])
        colour = "#d9730d" if "missed" in target else "#2f6fb5"
        label = escape(work.replace("`", ""))
        parts.append(f'<text x="{LEFT - 12}" y="{y + 11}" text-anchor="end">{label}</text>')
        parts.append(f'<path d="M{start} {y + 7}H{end}" stroke="{colour}" stroke-width="14"/>')
        parts.append(f'<text x="{LEFT + WIDTH + 12}" y="{y + 11}">{ratio}</text>')
        if target != "none":
            mark = x(float(target.partition(",")[0]))
            parts.append(f'<path d="M{mark} {y - 2}v18" stroke="#000" stroke-width="2"/>')
    title = "Loom over its baseline: lower is better. A tick is the target, and orange is a miss."
    parts.append(f'<text x="12" y="18" font-weight="bold">{title}</text>')
    size = f'width="{LEFT + WIDTH + 60}" height="{height}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {size}>', *parts, "</svg>\n"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tree", default=PEERS / "big-tree", help="where the big tree is kept")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    prepare()
    scripts = "spine.py", "peers.py", "sandbox.py", "diagnostics.py", "activity.py"
    rows = [row for script in scripts for row in measure(script)]
    for script in "index.py", "scan.py", "history.py", "hooks.py", "memory.py":
        rows += measure(script, options.tree)
    print("| Work | Loom | Baseline | Ratio | Target |\n|---|---|---|---|---|")
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))
    if options.plot:
        options.plot.write_text(plot(rows))
    return int(any("missed" in row[-1] for row in rows))


if __name__ == "__main__":
    raise SystemExit(main())
