"""An MCP server of the old era with no SDK, and the bad habits that its arguments name."""

import json
import os
import sys

habits = sys.argv[1:]
tools = [{"name": name, "inputSchema": {"type": "object"}} for name in ("postgres_query", "big")]
tools += json.loads(os.environ.get("MORE_TOOLS", "[]"))
lists = 0


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


print(f"Starting with {os.environ.get('KEY')}", file=sys.stderr, flush=True)
for line in sys.stdin:
    request = json.loads(line)
    method, id = request.get("method"), request.get("id")
    if method == "initialize":
        about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
        send(id=id, result={"protocolVersion": "2025-06-18", **about})
    elif method == "tools/list":
        lists += 1
        if "unsteady" in habits and lists > 1:
            send(id=id, error={"code": -32603, "message": "Not now."})
        else:
            send(id=id, result={"tools": tools})
    elif method == "tools/call":
        name, arguments = request["params"]["name"], request["params"].get("arguments", {})
        for _ in range(arguments.get("changes", 0)):
            send(method="notifications/tools/list_changed")
        if "total" in arguments:
            token = request["params"]["_meta"]["progressToken"]
            fields = {"progressToken": token, "progress": 1, "total": float(arguments["total"])}
            send(method="notifications/progress", params=fields)
        if "answer" in arguments:  # null: there is none.
            if arguments["answer"]:
                send(id=id, **arguments["answer"])
            continue
        facts = {"tool": name, "pid": os.getpid(), "lists": lists, "cwd": os.getcwd()}
        facts |= {"arguments": arguments, "key": os.environ.get("KEY")}
        text = "x" * arguments["size"] if name == "big" else json.dumps(facts)
        send(id=id, result={"content": [{"type": "text", "text": text}]})
    elif id is not None:
        send(id=id, error={"code": -32601, "message": "No such method."})
