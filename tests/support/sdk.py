"""The SDK's own client, on a real server process. Mark the test `pytest.mark.anyio`."""

import os

import mcp

from support.command import SERVE

ERAS = ("legacy", "2026-07-28")


def connect(era, cwd, command=SERVE, env=None, **options):
    """For `async with`. `env` adds to the test's environment; `options` go to `mcp.Client`."""
    program, *arguments = map(str, command)
    server = mcp.StdioServerParameters(
        command=program, args=arguments, cwd=cwd, env={**os.environ, **(env or {})}
    )
    return mcp.Client(server, mode=era, **{"read_timeout_seconds": 30, **options})


async def call(client, tool, /, **arguments):
    """The text of a call that must succeed."""
    result = await client.call_tool(tool, arguments)
    [block] = result.content
    assert not result.is_error, block.text
    return block.text


async def refused(client, kind, tool, /, **arguments):
    """The text of a call that must fail as `kind`."""
    result = await client.call_tool(tool, arguments)
    [block] = result.content
    assert result.is_error and block.text.startswith(f"error[{kind}]: "), block.text
    return block.text
