import sys
from datetime import UTC, datetime
from pathlib import Path

import jsonschema
import pytest

from support.sdk import connect, refused
from support.wire import Wire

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
    with Wire(project, [sys.executable, EXAMPLES / "structured_output.py"], "2025-06-18") as wire:
        listed = {each["name"]: each for each in wire.ask("tools/list")["result"]["tools"]}
        for name, arguments, expected in calls:
            assert (
                wire.answer(wire.begin(name, **arguments))["result"]["structuredContent"]
                == expected
            )
            jsonschema.validate(expected, listed[name]["outputSchema"])
        assert "outputSchema" not in listed["hours"]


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
