"""The floor: a server on the SDK's defaults."""

from pathlib import Path

from mcp.server import MCPServer

server = MCPServer("sdk-alone")


@server.tool(structured_output=False)
def file_read(path: str) -> str:
    return Path(path).read_text()


server.run()
