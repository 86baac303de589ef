"""Any mix of work by two servers and other programs can be rewound exactly.

For a long run: LOOM_HISTORY_SEEDS=40 pytest tests/history/test_mixed_work.py
"""

import os
import random
import sqlite3
import threading
from contextlib import ExitStack, closing, suppress

import pytest

from loom import Server, ToolError
from loom.project.settings.places import state_folder
from loom_tools.history.database import State, path_of
from support.history import change_in, checkpoint, copy_of, kill_process_of, rewind, sh

SEEDS = int(os.environ.get("LOOM_HISTORY_SEEDS", "2"))
NAMES = ["a", "b", "d", "d/a", "d/e", "d/e/a", "f", "f/b"]
SCRIPTS = [
    "mkdir -p $(dirname {0}); echo {2} > {0}",
    "mkdir -p $(dirname {0}); printf '{2}\\r\\n' >> {0}",
    "mkdir -p {0}; echo {2} > {0}/a",
    "mkdir -p {0}",
    "rm -rf {0}",
    "mv -T {0} {1}",
    "chmod 7{2}0 {0}",
    "ln -sT nowhere/{2} {0}",
    "sed -i s/[0-7]/{2}/ {0}",
    "rm -rf {0}; cp -aT {1} {0}",
]


def work(rng, server, project, changes):
    one, other = rng.sample(NAMES, 2)
    script = rng.choice(SCRIPTS).format(one, other, rng.randrange(8))
    script = f"({script}) 2>/dev/null || true"
    steps = [
        {"op": "file.rename", "path": one, "to": other},
        {"op": "file.copy", "path": one, "to": other},
        {"op": "file.delete", "path": one},
    ]
    kind = rng.choice(["shell", "shell", "outside", "outside", "write", "plan", "undo"])
    print(kind, one, other, script)
    if kind == "outside":
        sh(project, script)
        return
    tool, arguments = {
        "shell": ("shell", {"command": script}),
        "write": ("file_write", {"path": one, "content": f"{rng.randrange(8)}\n"}),
        "plan": ("execute_plan", {"operations": [rng.choice(steps)]}),
        "undo": ("undo", rng.choice([{}, {"action": "redo"}, {"change": rng.choice(changes)}])),
    }[kind]
    with suppress(*[ToolError] * (kind != "shell")):  # A random path is often a wrong one.
        if "[loom] change: " in (said := server.call(tool, **arguments)):
            changes.append(change_in(said))
        print("done:", tool)


def assert_each_change_is_recorded_once(project):
    """A path's entries form a chain: each begins where the last ended, and goes somewhere."""
    with closing(sqlite3.connect(path_of(state_folder(), project))) as database:
        rows = database.execute("SELECT * FROM entries ORDER BY number").fetchall()
    latest = {}
    for _, name, *fields in rows:
        old, new = State(*fields[:2]), State(*fields[2:])
        assert old != new and latest.get(name, old).matches(old), (name, rows)
        latest[name] = new


@pytest.mark.long_after_first
@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_rewind_equals_the_copy_taken_then_and_its_undo_the_copy_before_it(project, seed):
    rng = random.Random(seed)
    sh(project, "mkdir -p d/e; echo 0 | tee a d/a > d/e/a")
    with ExitStack() as stack:
        servers = [
            stack.enter_context(Server(project=project, settings={"search.watch": watch}).start())
            for watch in (True, seed % 2 == 0)
        ]
        copies = {checkpoint(server): copy_of(project) for server in servers}
        changes = list(copies)

        def check(mark):
            before = copy_of(project)
            said = rewind(rng.choice(servers), mark)
            assert copy_of(project) == copies[mark], said
            if before != copies[mark] and rng.random() < 0.7:
                rng.choice(servers).call("undo", change=change_in(said))
                assert copy_of(project) == before

        for step in range(60):
            server, chance = rng.choice(servers), rng.random()
            if step == 30:  # It lands somewhere in this step's work.
                victim = rng.choice(["history", "indexer"])
                killer = threading.Timer(rng.random() / 50, kill_process_of, [server, victim])
                killer.start()
                stack.callback(killer.join)
            if chance < 0.15:
                copies[checkpoint(server)] = copy_of(project)
            elif chance < 0.2:
                check(rng.choice(list(copies)))
            else:
                work(rng, server, project, changes)
        for mark in rng.sample(list(copies), len(copies)):
            check(mark)
    assert_each_change_is_recorded_once(project)


def test_a_file_that_one_server_recorded_and_the_other_never_saw_is_known_to_be_gone(project):
    with Server(project=project).start() as one, Server(project=project).start() as other:
        checkpoint(one), checkpoint(other)
        other.call("shell", command="echo a > brief")
        sh(project, "rm brief")
        mark = checkpoint(one)
        rewind(other, mark)
    assert copy_of(project) == {}
