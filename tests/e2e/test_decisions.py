import json

import mcp.types
import pytest

from support.command import run_loom
from support.repos import commit
from support.sdk import call, connect
from support.wire import Wire, text_of


@pytest.mark.long
def test_two_servers_logging_100_decisions_each_keep_all_200(repo):
    with Wire(repo) as one, Wire(repo) as two:
        calls = [
            (wire, wire.begin("decision_log", node_type="decision", title=f"{name} {number}"))
            for number in range(100)
            for name, wire in (("one", one), ("two", two))
        ]
        acknowledged = {text_of(wire.answer(id)).split()[1] for wire, id in calls}
    nodes = list(map(json.loads, run_loom(repo, "decisions", "export").stdout.splitlines()))
    assert {node["id"] for node in nodes} == acknowledged
    assert len({node["title"] for node in nodes}) == 200


def test_an_acknowledged_decision_survives_kill_9_among_unfinished_ones(repo):
    with Wire(repo) as wire:
        goal = wire.call("decision_log", node_type="goal", title="Survive").split()[1]
        step = {"node_type": "action", "title": "Step", "parent_id": goal}
        calls = [wire.begin("decision_log", **step) for _ in range(40)]
        acknowledged = [text_of(wire.answer(id)).split()[1] for id in calls[:10]]
        wire.process.kill()
    story = run_loom(repo, "decisions", "show", goal, "--history").stdout
    assert all(f"leads_to action {id}" in story for id in acknowledged)


@pytest.mark.anyio
async def test_a_decision_from_one_run_is_shown_on_a_read_in_the_next(repo):
    commit(repo, {"cart.py": "cents = 1\n"})
    editor = mcp.types.Implementation(name="first editor", version="1")
    async with connect("legacy", repo, client_info=editor) as client:
        logged = await call(
            client, "decision_log", node_type="decision", title="Use cents", files=["cart.py"]
        )
    id = logged.split()[1]
    async with connect("2026-07-28", repo) as client:
        text = await call(client, "file_read", path="cart.py")
        assert text == f"cents = 1\n[loom] decision {id}: Use cents"
        assert "by first editor" in await call(client, "decision_query", query_type="node", id=id)
    assert id in run_loom(repo, "decisions", "search", "use", "cent").stdout
    assert id in run_loom(repo, "decisions").stdout
