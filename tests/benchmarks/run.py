"""Every benchmark against a peer or a floor, as one table and one plot.

python tests/benchmarks/run.py [--tree FOLDER] [--plot FILE.svg]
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
