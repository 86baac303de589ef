"""How processor time and memory grow with ten times the notebook, and ten times the PDF.

Each cell has a plot of 8 KB. Memory is what the work adds to a worker's peak.
"""

import itertools
import re
import sys
import tempfile
from pathlib import Path

from growth import LINEAR, peaks_mib, processor_medians
from harness import LOOM, NO_HISTORY, Peer, configure, report

sys.path.append(str(Path(__file__).parents[1]))
from support.samples import notebook, pdf, plot_cell


def saved_notebook(project, count):
    cells = [plot_cell(f"x = {n}\nplot(x)", f"c{n}") for n in range(count)]
    (project / f"{count}.ipynb").write_text(notebook(cells))
    return f"{count}.ipynb"


def saved_pdf(project, count):
    pages = ["\n".join([f"Words on page {n}. " * 4] * 40) for n in range(count)]
    (project / f"{count}.pdf").write_bytes(pdf(pages))
    return f"{count}.pdf"


def last_part_reader(loom, name, count):
    def work():
        said = loom.call("file_read", path=name, cells=True, offset=-1)
        assert f"of {count}" in said

    return work


def whole_reader(loom, name, count):
    def work():
        offset, pages = 1, 0
        while offset:
            said = loom.call("file_read", path=name, offset=offset)
            pages += said.count("--- page ")
            onward = re.search(r"offset=(\d+)", said)
            offset = onward and int(onward[1])
        assert pages == count

    return work


def cell_replacer(loom, name, count):
    turns = itertools.count()

    def work():
        content = f"turn = {next(turns)}"
        operation = {"op": "notebook.replace", "path": name, "cell": count // 2, "content": content}
        assert content in loom.call("execute_plan", operations=[operation])

    return work


COUNTS = 1000, 100
CASES = [
    ("Reading the last of 1,000 cells with plots, against 100", saved_notebook, last_part_reader),
    ("`notebook.replace` among 1,000 cells with plots, against 100", saved_notebook, cell_replacer),
    ("Reading the last of a PDF's 1,000 pages, against 100", saved_pdf, last_part_reader),
    ("Reading all of a PDF's 1,000 pages, against 100", saved_pdf, whole_reader),
]


def added_mib(project, home, save, worker, count):
    """How far the work raises a worker's peak, above its peak for a tiny file."""
    with Peer(LOOM, project, home) as loom:
        worker(loom, save(project, 2), 2)()
        before = peaks_mib(loom)
        worker(loom, save(project, count), count)()
        return max(peak - before.get(pid, peak) for pid, peak in peaks_mib(loom).items())


def main(project, home):
    configure(home, NO_HISTORY)  # Its work in the background would be charged to any call.
    times, peaks = [], []
    for title, save, worker in CASES:
        with Peer(LOOM, project, home) as loom:
            contenders = [worker(loom, save(project, count), count) for count in COUNTS]
            times.append((title, *processor_medians(loom, *contenders), LINEAR))
        added = [added_mib(project, home, save, worker, count) for count in COUNTS]
        peaks.append((title, *added, LINEAR))
    missed = report(times)
    print()
    return missed | report(peaks, "added MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        raise SystemExit(main(Path(project), home))
