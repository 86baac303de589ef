"""Loom at /tools/mcp, beside an app's own page. Run `uvicorn examples.mounting:app`.

Clients send the bearer token in LOOM_MCP_AUTH_TOKEN, or else the one whose file Loom names.
"""

from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route

from loom import Server, tool


@tool(read_only=True)
def count_words(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())


mcp = Server("words", tools=[count_words]).asgi()
routes = [Route("/", PlainTextResponse("Welcome.")), Mount("/tools", mcp)]
app = Starlette(routes=routes, lifespan=mcp.lifespan)
