import runpy
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from loom import Server, Tool
from loom.testing import Client
from support.sdk import connect, refused

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[3] / "examples"
EMMA = {"title": "Emma", "pages": 474}


def test_the_structured_output_example_returns_what_it_publishes(project):
    calls = [
        ("book", {"title": "Emma"}, EMMA),
        ("shelf", {"title": "Emma"}, {"floor": 2, "mark": "EMM"}),
        ("loan", {"title": "Emma"}, {"book": EMMA, "since": "2026-03-01"}),
        ("member", {"name": "A"}, {"name": "A", "email": None}),
        ("lengths", {}, {"mean": 1603 / 3, "median": 474}),
        ("titles", {}, {"result": ["Emma", "Middlemarch", "Persuasion"]}),
        ("fine", {}, {"result": 0.25}),
    ]
    tools = runpy.run_path(str(EXAMPLES / "structured_output.py"))["server"].tools
    # Threads, since a process for each would take seconds. The next test has processes.
    tools = [Tool(t.function, t.name, t.options._replace(isolation="thread")) for t in tools]
    with Client(Server(tools=tools, project=project)) as client:
        for name, arguments, expected in calls:
            assert client.call(name, **arguments).structured == expected
        assert [name for name, each in client.tools().items() if "outputSchema" not in each] == [
            "hours"
        ]


@pytest.mark.anyio
async def test_the_time_example_tells_and_converts_the_time(project):
    command = [sys.executable, EXAMPLES / "time_server.py", "--local-timezone", "Asia/Tokyo"]
    async with connect("legacy", project, command) as client:
        assert "use Asia/Tokyo" in client.instructions
        before = datetime.now(UTC).replace(microsecond=0)
        now = (await client.call_tool("get_current_time", {"timezone": "UTC"})).structured_content
        assert before <= datetime.fromisoformat(now["datetime"]) <= datetime.now(UTC)
        zones = {"source_timezone": "Asia/Tokyo", "target_timezone": "Asia/Kathmandu"}
        said = (
            await client.call_tool("convert_time", {"time": "12:00", **zones})
        ).structured_content
        assert said["target"]["datetime"].endswith("T08:45:00+05:45")
        assert said["time_difference"] == "-3.25h"
        assert "IANA" in await refused(client, "invalid_input", "get_current_time", timezone="../x")
        await refused(client, "invalid_input", "convert_time", time="25:00", **zones)
