"""Another MCP server, on the SDK alone: `upstream_server.py stdio|http|old-http|sse [old] [many]`.

Over HTTP it prints its port. `old` makes a stdio server exit at the new era's first request.
"""

import os
import socket
import sys

import anyio
import mcp_types as types
from mcp import MCPError
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ToolsListChanged

SCHEMA = {
    "type": "object",
    "$defs": {"point": {"type": "object", "properties": {"x": {"type": "integer"}}}},
    "properties": {
        "point": {"$ref": "#/$defs/point"},
        "note": {"anyOf": [{"type": "string"}, {"type": "null"}]},
        "tags": {"type": ["array", "null"]},
    },
}
GIF = "R0lGODdhAQABAIAAAAAAAAAAACwAAAAAAQABAAAIBAABBAQAOw=="
NAMES = ["echo", "picture", "fail", "refuse", "hang", "grow", "get-sum", "get_sum"]
NAMES += [
    f"tool_{number}_for_{('cats', 'dogs')[number % 2]}"
    for number in range(100)
    if "many" in sys.argv
]
bus = InMemorySubscriptionBus()


async def list_tools(request, params):
    start = int(params.cursor) if params and params.cursor else 0
    tools = [
        types.Tool(
            name=name,
            description=f"Does {name}.",
            input_schema=SCHEMA,
            annotations=types.ToolAnnotations(read_only_hint=name == "echo"),
        )
        for name in NAMES[start : start + 5]
    ]
    return types.ListToolsResult(
        tools=tools, next_cursor=str(start + 5) if NAMES[start + 5 :] else None
    )


async def call_tool(request, params):
    name, arguments = params.name, params.arguments or {}
    secret = request.request.headers.get("x-key") if request.request else os.environ.get("KEY")
    if name == "picture":
        pictures = [types.ImageContent(data=data, mime_type="image/png") for data in (GIF, "AAAA")]
        return types.CallToolResult(content=pictures)
    if name == "refuse":
        raise MCPError(types.INVALID_PARAMS, f"Not with {secret}.")
    if name == "hang":
        await request.session.report_progress(1, 2, str(os.getpid()))
        try:
            await anyio.sleep_forever()
        finally:
            open(arguments.get("note", os.devnull), "w").close()
    if name == "grow":
        NAMES.append("grown")
        await bus.publish(ToolsListChanged())
        if request.protocol_version < "2026":
            await request.session.send_tool_list_changed()
    facts = {
        "tool": name,
        "arguments": arguments,
        "pid": os.getpid(),
        "secret": secret,
        "revision": request.protocol_version,
        "wants_progress": "progress_token" in (request.meta or {}),
        "traceparent": (request.meta or {}).get("traceparent"),
    }
    text = [types.TextContent(text=f"{name} with {secret}")]
    return types.CallToolResult(content=text, structured_content=facts, is_error=name == "fail")


async def discover(request, params):
    os._exit(9)


server = Server(
    "upstream",
    on_list_tools=list_tools,
    on_call_tool=call_tool,
    on_subscriptions_listen=ListenHandler(bus),
)
options = server.create_initialization_options(NotificationOptions(tools_changed=True))


async def serve_stdio():
    print("A banner, which is not JSON.", flush=True)
    print(f"Starting with {os.environ.get('KEY')}", file=sys.stderr, flush=True)
    if "old" in sys.argv:
        server.add_request_handler("server/discover", types.RequestParams, discover)
    async with stdio_server() as streams:
        await server.run(*streams, options)


async def legacy_sse(scope, receive, send):
    if scope["path"] != "/mcp":
        await sse.handle_post_message(scope, receive, send)
    elif scope["method"] == "GET":
        async with sse.connect_sse(scope, receive, send) as streams:
            await server.run(*streams, options)
    else:
        await send({"type": "http.response.start", "status": 405})
        await send({"type": "http.response.body"})


async def old_http(scope, receive, send):
    """It knows nothing of the new era, and answers an unknown session with 400, not 404."""

    async def altered(message):
        await send({**message, "status": 400} if message.get("status") == 404 else message)

    if dict(scope.get("headers", ())).get(b"mcp-protocol-version", b"") >= b"2026":
        await send({"type": "http.response.start", "status": 400})
        await send({"type": "http.response.body"})
    else:
        await http(scope, receive, altered)


if sys.argv[1] == "stdio":
    anyio.run(serve_stdio)
else:
    import uvicorn
    from mcp.server.sse import SseServerTransport

    sse = SseServerTransport("/messages/")
    listener = socket.create_server(("127.0.0.1", int(os.environ.get("PORT", 0))))
    print(listener.getsockname()[1], flush=True)
    http = server.streamable_http_app()
    app = {"http": http, "old-http": old_http, "sse": legacy_sse}[sys.argv[1]]
    lifespan = "off" if sys.argv[1] == "sse" else "on"
    uvicorn.Server(uvicorn.Config(app, log_level="critical", lifespan=lifespan)).run([listener])
