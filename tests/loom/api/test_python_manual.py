import re
import subprocess
import sys
from pathlib import Path

import mcp_types as types
import pytest

from support.sdk import call, connect
from support.wire import OLD, Wire

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
MANUAL = (ROOT / "docs/reference/python.md").read_text()
FILES = "shared_state.py", "reading_form.py", "async_calls.py", "own_supervisor.py"
EXAMPLES = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
EXAMPLES += [(ROOT / "examples" / name).read_text() for name in FILES]
SERVERS = {name[1]: each for each in EXAMPLES if (name := re.match(r"# (\w+\.py)", each))}
PROGRAMS = [each for each in EXAMPLES if each not in SERVERS.values()]


def script(project, text, name="example.py"):
    (project / name).write_text(text)
    return [sys.executable, project / name]


@pytest.mark.parametrize("example", PROGRAMS, ids=range(len(PROGRAMS)))
def test_an_example_prints_what_its_comments_say(example, project):
    printed = subprocess.check_output(script(project, example), cwd=project, text=True, timeout=60)
    assert printed.splitlines() == re.findall(r"print\(.*\)  # (.*)", example) != []


def test_the_first_example_serves_its_tools(project):
    (project / "a.txt").write_text("one two three")
    with Wire(project, script(project, SERVERS["server.py"]), OLD) as wire:
        assert wire.call("word_count", path="a.txt") == "3"
        assert wire.hello["serverInfo"] == {"name": "my-server", "version": "1.0.0"}
        assert not {"resources", "prompts"} & wire.hello["capabilities"].keys()


@pytest.mark.anyio
async def test_the_asking_example_follows_the_user_on_stdio(era, project):
    async def user(_, question):
        if question.message == "Drop logs?":
            return types.ElicitResult(action="accept", content={"sure": True})
        return types.ElicitResult(action="decline")

    command = script(project, SERVERS["cleaner.py"])
    async with connect(era, project, command, elicitation_callback=user) as client:
        assert await call(client, "drop", table="logs") == "Dropped logs."
        assert await call(client, "drop", table="users") == "Kept users."


def test_a_script_may_use_a_sibling_module_and_postponed_annotations(project, tmp_path):
    (tmp_path / "tools.py").write_text("FACTOR = 3\n")
    text = """
from __future__ import annotations
import dataclasses, tools
from loom import Server

@dataclasses.dataclass
class Box:
    side: int

def grow(box: Box) -> Box:
    return Box(box.side * tools.FACTOR)

if __name__ == "__main__":
    with Server(tools=[grow]).start() as running:
        print(running.call("grow", box=Box(2)))
"""
    printed = subprocess.check_output(script(tmp_path, text), cwd=project, text=True, timeout=60)
    assert printed == "{'side': 6}\n"
