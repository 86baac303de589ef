"""`content_search` with no index against `rg`, on the big tree, through stdio.

python tests/benchmarks/scan.py FOLDER [ROUNDS]
"""

import subprocess
import sys
import tempfile
from functools import partial

import psutil
from big_tree import build
from harness import LOOM, NO_HISTORY, Peer, configure, medians, report

PATTERNS = {
    "A rare word": r"getaddrinfo_cache",
    "A literal first": r"class Zip\w+Error",
    "A literal inside": r"\w+_unpack_zipfile\(",
    "Either of two": r"BadGzipFile|LargeZipFile",
    "Any case": r"(?i)deprecated since \d\d\d",
    "No literal": r"[A-Z]{12}[0-9]{6}[a-z]",
}


def ripgrep(tree, pattern):
    command = ["rg", "--no-config", "--line-number", "--hidden", "--glob", "!.git", pattern, "."]
    return subprocess.run(command, cwd=tree, capture_output=True, check=False).stdout


def main(folder, rounds=3):
    tree = build(folder)
    with tempfile.TemporaryDirectory() as home:
        configure(home, f"[search]\nindex = false\n{NO_HISTORY}")
        with Peer(LOOM, tree, home) as loom:
            rows = []
            for work, pattern in PATTERNS.items():
                search = partial(loom.call, "content_search", pattern=pattern)
                assert "[loom]" not in search(), "The search must run to the end."
                times = medians(search, partial(ripgrep, tree, pattern), rounds=int(rounds))
                rows.append((f"No index, against `rg`: {work.lower()}", *times, 1.5))
            below = psutil.Process(loom.process.pid).children(recursive=True)
            private = max(process.memory_full_info().uss for process in below)
    missed = report(rows)
    print(f"\nThe worker's private memory afterwards: {private / 2**20:.0f} MiB")
    return missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
