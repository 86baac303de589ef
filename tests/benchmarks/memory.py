"""The memory and idle CPU of the whole process tree.

python tests/benchmarks/memory.py BIG_TREE_FOLDER
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import psutil
from big_tree import build
from harness import LOOM, Peer, configure, report, wait_for_baseline
from peers import FILESYSTEM, prepare

NO_LANGUAGE_SERVER = '[[languages]]\nname = "python"\nenabled = false\n'
PLAN = [{"op": "replace", "path": "probe.json", "old": "2", "new": "3"}]
CALLS = [
    ("file_write", {"path": "probe.json", "content": '{"a": 0}'}),
    ("file_edit", {"path": "probe.json", "old_string": "0", "new_string": "1"}),
    ("doc_set", {"path": "probe.json", "selector": "a", "value": 2}),
    ("execute_plan", {"operations": PLAN}),
    ("file_read", {"path": "probe.json"}),
    ("doc_get", {"path": "probe.json"}),
    *[("undo", {})] * 4,
    ("directory_list", {"depth": 2}),
    ("file_search", {"pattern": "*.py"}),
    ("content_search", {"pattern": "getaddrinfo"}),
    ("content_search", {"pattern": "[A-Z]{12}[0-9]{6}[a-z]"}),
    ("code", {"action": "references", "name": "parse_qsl"}),
    ("claim", {"action": "declare", "paths": ["probe.json"], "intent": "Measure"}),
    ("shell", {"command": "echo hi", "background": True}),
    ("shell_job", {"action": "wait", "job": "1"}),
    ("git", {"operation": "status"}),
    ("decision_log", {"node_type": "observation", "title": "Measured"}),
    ("decision_query", {"query_type": "pulse"}),
]


def processes(loom):
    server = psutil.Process(loom.process.pid)
    return [server, *server.children(recursive=True)]


def pss(loom):
    return sum(process.memory_full_info().pss for process in processes(loom)) / 2**20


def cpu(loom):
    return sum(sum(process.cpu_times()[:2]) for process in processes(loom))


def idle_in_a_small_project(home):
    """Loom's memory, then the filesystem server's. Each runs alone, so that it shares no page."""
    with tempfile.TemporaryDirectory() as project:
        for number in range(100):
            Path(project, f"{number}.txt").write_text(f"{number}\n" * 1000)
        for command in LOOM, [*FILESYSTEM, project]:
            with Peer(command, project, home) as peer:
                wait_for_baseline(project, home)
                time.sleep(2)
                yield pss(peer)


def main(tree, home):
    small = list(idle_in_a_small_project(home))
    with Peer(LOOM, tree, configure(home, NO_LANGUAGE_SERVER)) as loom:
        wait_for_baseline(tree, home)
        time.sleep(2)
        idle = pss(loom)
        for name, arguments in CALLS:
            loom.call(name, **arguments)
        while not json.loads(loom.call("server_info"))["index"]["ready"]:
            time.sleep(0.5)
        used, before = pss(loom), cpu(loom)
        time.sleep(10)
        print(f"CPU in 10 idle seconds: {cpu(loom) - before:.2f} s\n", file=sys.stderr)
    rows = [
        ("Memory, idle, against the filesystem server", *small, 1),
        ("Memory, idle on the big tree", idle, 100, 1),
        ("Memory, after every local tool", used, 180, 1),
    ]
    return report(rows, "MiB")


if __name__ == "__main__":
    prepare()
    with tempfile.TemporaryDirectory() as home:
        raise SystemExit(main(build(sys.argv[1]), home))
