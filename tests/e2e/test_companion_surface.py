import json
import os
import re
import subprocess

from loom import Result
from loom.dispatch.absent_tools import reworded
from support.command import SERVE
from support.repos import write
from support.scripted_model import ScriptedModel
from support.wire import Wire

COMPANION = [*SERVE, "--surface", "companion"]
ABSENT = re.compile(
    r"file_(read|write|edit|search)|content_search|directory_list|server_info|(?<!own )shell"
)


def test_companion_offers_only_what_editors_lack_and_speaks_of_nothing_else(project):
    write(project, {"a.json": "{", "notes.txt": "hello\n"})
    with Wire(project, COMPANION) as wire:
        tools = wire.ask("tools/list")["result"]["tools"]
        assert {tool["name"]: tool.get("_meta") for tool in tools} == {
            **dict.fromkeys(["execute_plan", "doc_get", "doc_set", "claim"]),
            **{
                name: {"anthropic/alwaysLoad": True}
                for name in ("code", "undo", "decision_log", "decision_query")
            },
        }
        assert not ABSENT.findall(json.dumps(tools) + wire.hello["instructions"])
        assert "error" in wire.answer(wire.begin("file_read", path="notes.txt"))
        for said in (
            wire.refused("not_found", "doc_get", path="none.json"),
            wire.refused("parse_error", "doc_get", path="a.json"),
            wire.refused("invalid_input", "doc_get", path="notes.txt"),
        ):
            assert "your own" in said and not ABSENT.search(said), said


def test_rewording_leaves_names_quotations_and_stored_text_alone():
    note = "decision k3f9x2mq7a: Use shell for builds"
    text = 'Compare with shell.py and "use file_read". Use file_read or shell.\n3: use file_read'
    result = reworded(Result(text, error="no_match", notes=[note]), ["file_read", "shell"])
    own = "Use your own read tool or your own shell"
    assert result.text == text.replace("Use file_read or shell", own)
    assert result.notes == [note]


def test_a_sub_agent_on_the_companion_surface_can_search_and_read(project, home):
    write(project, {"cart.py": "cents = 1\n"})
    with ScriptedModel("openai") as model:
        looks = ("content_search", {"pattern": "cents"}), ("file_read", {"path": "cart.py"})
        model.play(*looks, "At cart.py:1.")
        settings = "".join(f'{key} = "{value}"\n' for key, value in model.settings.items())
        write(home, {"config/loom/config.toml": settings})
        env = os.environ | {"XDG_CONFIG_HOME": str(home / "config")}
        with Wire(project, COMPANION, env=env) as wire:
            assert len(json.dumps(wire.ask("tools/list")["result"], separators=",:")) < 9000
            assert "At cart.py:1." in wire.call("sub_agent", task="Where are prices?")
        assert "cart.py:1:cents = 1" in model.heard and r"1\tcents = 1" in model.heard


def test_doctor_makes_a_real_call_and_undo_works_under_the_variable(project):
    def run(*arguments):
        env = os.environ | {"LOOM_MCP_SURFACE": "companion"}
        command = [*SERVE[:-1], *arguments]
        return subprocess.run(command, cwd=project, env=env, capture_output=True, text=True).stdout

    write(project, {"a.json": '{"a": 1}'})
    run("call", "doc_set", "path=a.json", "selector=a", "value=two")
    assert (project / "a.json").read_text() == '{"a": "two"}'
    run("undo")
    assert (project / "a.json").read_text() == '{"a": 1}'
    assert "decision_query answered" in run("doctor")
