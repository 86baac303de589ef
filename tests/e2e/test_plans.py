"""Plans through a real server. PLAN_KILLS sets how many kills the last test makes."""

import json
import os
import random
import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress

import psutil
import pytest

from loom.project.settings.places import state_folder
from support.repos import write
from support.schemas import assert_portable
from support.waiting import all_end
from support.wire import Wire

KILLS = int(os.environ.get("PLAN_KILLS", 6))
SERVER = [
    sys.executable,
    "-c",
    "from loom import DirectoryList, ExecutePlan, Server; "
    "Server(tools=[ExecutePlan, DirectoryList], project='.').run()",
]


def test_the_listing_is_small_and_the_envelope_is_accepted_unpublished(project):
    with Wire(project, SERVER) as wire:
        [listing, _] = wire.ask("tools/list")["result"]["tools"]
        assert_portable(listing)
        assert len(json.dumps(listing, separators=(",", ":"))) < 2800
        arguments = ["operations", "dry_run", "cwd", "claim"]
        assert list(listing["inputSchema"]["properties"]) == arguments
        assert listing["inputSchema"]["required"] == ["operations"]

        steps = [
            {"op": "file.create", "file_path": "a.json", "content": "{}", "force": "false"},
            {"op": "doc.set", "path": "a.json", "selector": "n", "value": [1], "to": None},
        ]
        policy = {"ensure_final_newline": "true"}
        plan = {"version": 1, "strict": False, "operations": steps, "write_policy": policy}
        assert "dry run" in wire.call("execute_plan", plan=json.dumps(plan), dry_run=True)
        assert "[loom] change: " in wire.call("execute_plan", plan=plan)
        text = (project / "a.json").read_text()
        assert (json.loads(text), text[-1]) == ({"n": [1]}, "\n")

        for said, arguments in [
            ("operations is required", {"plan": {"version": 1}}),
            ("Give it once", {"plan": plan, "operations": steps}),
            ("plan.validate is not known", {"plan": plan | {"validate": [{"cmd": "make"}]}}),
            ("plan.version must be 1", {"plan": plan | {"version": 2}}),
            ("Example: ", {"operations": [steps[0] | {"contnet": "x"}]}),
        ]:
            assert said in wire.refused("invalid_input", "execute_plan", **arguments)


BODY = "a line of text\n" * 200
OLD = {f"d/{n}": f"old {n}\n{BODY}" for n in range(46)}
PLAN = [
    *({"op": "replace", "path": f"d/{n}", "old": "old", "new": "new"} for n in range(40)),
    *({"op": "file.rename", "path": f"d/{n}", "to": f"moved/{n}"} for n in range(40, 44)),
    *({"op": "file.delete", "path": f"d/{n}"} for n in range(44, 46)),
]
NEW = {f"d/{n}": f"new {n}\n{BODY}" for n in range(40)}
NEW |= {f"moved/{n}": OLD[f"d/{n}"] for n in range(40, 44)}


def files(project):
    return {str(p.relative_to(project)): p.read_text() for p in project.glob("*/*") if p.is_file()}


def spin_until(condition):
    """The renames of a commit take a few milliseconds, which a sleep would miss."""
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"


def wait_for_step(project, step):
    """Return once a commit of PLAN has prepared its file `step`, or, from 40 on, replaced one."""
    path = project / f"d/{step % 40}"

    def reached():
        prepared = step < 40 and any(f"-{step}.tmp" in name for name in os.listdir(path.parent))
        return prepared or path.read_text().startswith("new")

    spin_until(reached)


@pytest.mark.timeout(60 + 10 * KILLS)
def test_kills_at_random_moments_never_leave_a_mixed_state_after_recovery(project):
    chance, seen = random.Random(5), Counter()
    journal = os.path.join(state_folder(), "changes/v2/journal")
    write(project, {".loom.toml": "[supervisor]\nmax_restarts = 1000\n"})
    with ExitStack() as servers:
        wire = servers.enter_context(Wire(project, SERVER))
        for kill in range(KILLS):
            for path in project.glob("moved/*"):
                path.unlink()
            write(project, OLD)
            began = time.monotonic()
            wire.call("execute_plan", operations=PLAN, dry_run=True)
            staging = time.monotonic() - began
            family = [psutil.Process(pid) for pid in wire.descendants()]
            workers = [process.pid for process in family if not process.children()]
            victim = "server" if kill % 3 == 2 else "worker"

            call = wire.begin("execute_plan", operations=PLAN)
            if kill % 5 == 4:
                time.sleep(chance.uniform(0, staging))
            else:
                wait_for_step(project, chance.randrange(70))
            for pid in [wire.process.pid] if victim == "server" else workers:
                os.kill(pid, signal.SIGKILL)
            all_end(workers)
            if victim == "worker":
                wire.answer(call)
            seen[victim, "kills"] += 1
            seen[victim, "in mid-commit"] += bool(os.listdir(journal))
            with suppress(FileNotFoundError):  # The repair has begun. This count is only printed.
                found = {
                    name: text for name, text in files(project).items() if ".loom-" not in name
                }
                seen[victim, "mixed before recovery"] += found not in (OLD, NEW)

            if victim == "server":
                servers.close()
                wire = servers.enter_context(Wire(project, SERVER))
            if wire.answer(wire.begin("directory_list"))["result"].get("isError"):
                wire.call("directory_list")  # Its idle worker was killed too.
            assert files(project) in (OLD, NEW), kill
            assert os.listdir(journal) == []
    print(*(f"{victim}: {count} {what}" for (victim, what), count in seen.items()), sep="\n")
    assert seen["worker", "in mid-commit"] + seen["server", "in mid-commit"] > 0
