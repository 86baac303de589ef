"""How processor time grows with ten times the input, and a plan's cost against `file_edit`.

A row is the processor time of all the server's processes, as a median of 7 calls. That for folders
is the indexer's time until it is ready, as a median of 3. It needs Linux, takes about two minutes,
and exits 1 if a target is missed.

Ten times the depth makes the paths a hundred times as long in all, and both the kernel and the
ignore rules go through each path part by part. So the cost of deep folders follows the paths' total
length, and most of that row's baseline is the indexer's start. On a busy host it may miss.
"""

import itertools
import json
import re
import subprocess
import tempfile
from pathlib import Path
from statistics import median

import psutil
from harness import LOOM, NO_HISTORY, Peer, configure, report
from index import indexed

LINEAR = 12
ABOUT_THE_SAME = 1.5
ROUNDS = 7
DOCUMENTS = {
    "json": lambda keys: json.dumps({key: {"port": 1} for key in keys}, indent=2),
    "yaml": lambda keys: "".join(f"{key}:\n  port: 1\n" for key in keys),
    "toml": lambda keys: "".join(f"[{key}]\nport = 1\n" for key in keys),
}
# What comes before the entries, one entry, and what comes after.
EDITED = {
    "JSON5": ("json5", "{\n", "  s{n}: {{port: {n}, tags: ['é']}}, // note\n", "}\n"),
    "JSON Lines": ("jsonl", "", '{{"s{n}": {{"port": {n}, "tags": ["é"]}}}}\n', ""),
    "TOML 1.1": ("toml", "", "s{n} = {{\n  port = {n}, # note\n  tags = ['é'],\n}}\n", ""),
    "front matter": ("md", "---\n", "s{n}:\n  port: {n} # note\n  tags: [é]\n", "---\n# Title\n"),
}


def processes(loom):
    server = psutil.Process(loom.process.pid)
    return [server, *server.children(recursive=True)]


def processor_ms(loom):
    """What the threads of the server and its descendants have used. psutil counts only in 10 ms."""
    threads = (path for one in processes(loom) for path in Path(f"/proc/{one.pid}/task").iterdir())
    return sum(int((path / "schedstat").read_text().split()[0]) for path in threads) / 1e6


def peaks_mib(loom):
    """The peak of resident memory of each of the server's descendants, by process ID."""
    return {
        one.pid: int(kib) / 1024
        for one in processes(loom)[1:]
        for kib in re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{one.pid}/status").read_text())
    }


def processor_medians(loom, *contenders):
    """Each contender's median in milliseconds. They take turns, after a round that warms up."""
    times = [[] for _ in contenders]
    for _ in range(1 + ROUNDS):
        for work, record in zip(contenders, times, strict=True):
            began = processor_ms(loom)
            work()
            record.append(processor_ms(loom) - began)
    return [median(record[1:]) for record in times]


def line_replacer(loom, project, tool, size):
    """Work that commits a change to the middle line of a file."""
    name, turns = f"{tool}-{size}.txt", itertools.count()
    lines = [f"line {n:014}\n" for n in range(size // 20)]
    lines[len(lines) // 2] = "turn 0\n"
    (project / name).write_text("".join(lines))

    def work():
        turn = next(turns)
        old, new = f"turn {turn}", f"turn {turn + 1}"
        if tool == "file_edit":
            said = loom.call(tool, path=name, old_string=old, new_string=new)
        else:
            operation = {"op": "replace", "path": name, "old": old, "new": new}
            said = loom.call(tool, operations=[operation])
        assert f"\n-{old}\n+{new}\n" in said

    return work


def reference_finder(loom, project, size):
    function = "function f{0:05}(a){{return o{0:05}.get(a)+1}};"
    count = size // len(function.format(0))
    (project / f"{size}.js").write_text("".join(map(function.format, range(count))))

    def work():
        said = loom.call("code", action="references", name="get", path=f"{size}.js")
        assert f"{count:,} references" in said

    return work


def merger(loom, project, ending, count):
    """Work that merges as many new keys into a document as it has."""
    name = f"{count}.{ending}"
    (project / name).write_text(DOCUMENTS[ending]([f"old{n:05}" for n in range(count)]))
    value = json.dumps({f"new{n:05}": {"port": 2} for n in range(count)})
    operation = {"op": "doc.merge", "path": name, "selector": "", "value_json": value}

    def work():
        assert "new00000" in loom.call("execute_plan", operations=[operation], dry_run=True)

    return work


def getter_and_setter(loom, project, title, size):
    """Work that reads a value in the middle of a document, and then commits another."""
    ending, before, entry, after = EDITED[title]
    numbers = range(100_000, 100_000 + size // len(entry.format(n=100_000).encode()))
    name, middle, turns = f"edited-{size}.{ending}", len(numbers) // 2, itertools.count()
    (project / name).write_text(before + "".join(entry.format(n=n) for n in numbers) + after)
    selector = f"{f'[{middle}].' if ending == 'jsonl' else ''}s{numbers[middle]}.port"

    def work():
        assert loom.call("doc_get", path=name, selector=selector).isdigit()
        assert "change: " in loom.call("doc_set", path=name, selector=selector, value=next(turns))

    return work


def added_mib(project, home, title, size):
    """How far that work raises a worker's peak, above its peak for a tiny document."""
    with Peer(LOOM, project, home) as loom:
        getter_and_setter(loom, project, title, 100)()
        before = peaks_mib(loom)
        getter_and_setter(loom, project, title, size)()
        return max(peak - before.get(pid, peak) for pid, peak in peaks_mib(loom).items())


def document_rows(project, home):
    """The rows of time, and those of memory."""
    times, memory, sizes = [], [], (1_000_000, 100_000)
    for title in EDITED:
        work = f"`doc_get` and `doc_set` in 1 MB of {title}, against 100 KB"
        with Peer(LOOM, project, home) as loom:
            editors = [getter_and_setter(loom, project, title, size) for size in sizes]
            times.append((work, *processor_medians(loom, *editors), LINEAR))
        memory.append((work, *(added_mib(project, home, title, size) for size in sizes), LINEAR))
    return times, memory


def indexing_ms(depth):
    """The indexer's time, from its start until it is ready, with a file at each level."""
    top = folder = Path(tempfile.mkdtemp())
    try:
        for _ in range(depth):
            (folder := folder / "d").mkdir()
            (folder / "a.py").write_text("a = 1\n")
        with tempfile.TemporaryDirectory() as home, indexed(top, home) as (loom, _, seconds):
            assert json.loads(loom.call("server_info"))["index"]["files"] == depth
            return seconds * 1000
    finally:
        subprocess.run(["rm", "-rf", top], check=True)  # shutil.rmtree recurses.


def main(project, home):
    plan = "A plan replaces a line of 10 MB"
    rows, peaks = [], []
    configure(home, NO_HISTORY)  # Its work in the background would be charged to any call.
    for tool in "execute_plan", "file_edit":
        with Peer(LOOM, project, home) as loom:
            line_replacer(loom, project, tool, 10_000_000)()
            peaks.append(max(peaks_mib(loom).values()))
    with Peer(LOOM, project, home) as loom:
        cases = ("execute_plan", 10_000_000), ("execute_plan", 1_000_000), ("file_edit", 10_000_000)
        editors = [line_replacer(loom, project, *case) for case in cases]
        large, small, edit = processor_medians(loom, *editors)
        rows.append((f"{plan}, against `file_edit`", large, edit, ABOUT_THE_SAME))
        rows.append((f"{plan}, against 1 MB", large, small, LINEAR))
        finders = [reference_finder(loom, project, size) for size in (300_000, 30_000)]
        work = "`code references` in a line of 300 KB, against 30 KB"
        rows.append((work, *processor_medians(loom, *finders), LINEAR))
        for ending in DOCUMENTS:
            mergers = [merger(loom, project, ending, count) for count in (5000, 500)]
            work = f"`doc.merge` of 5,000 keys into {ending.upper()}, against 500"
            rows.append((work, *processor_medians(loom, *mergers), LINEAR))
    work = "Indexing folders 1,200 deep, against 120"
    samples = [(indexing_ms(1200), indexing_ms(120)) for _ in range(3)]
    rows.append((work, *map(median, zip(*samples, strict=True)), LINEAR))
    times, memory = document_rows(project, home)
    missed = report(rows + times)
    print()
    missed |= report(memory, "added MiB")
    print()
    return missed | report([(f"{plan}, against `file_edit`", *peaks, ABOUT_THE_SAME)], "peak MiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as project, tempfile.TemporaryDirectory() as home:
        raise SystemExit(main(Path(project), home))
