"""An MCP server with one tool. It uses no SDK, so that it starts at once."""

import json
import sys

SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}

for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params") or {}
    results = {
        "initialize": {
            "protocolVersion": "2025-11-25",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "sample", "version": "1"},
        },
        "tools/list": {"tools": [{"name": "echo", "description": "Echo.", "inputSchema": SCHEMA}]},
        "tools/call": {
            "content": [{"type": "text", "text": params.get("arguments", {}).get("text")}]
        },
    }
    if "id" in request:
        unknown = {"error": {"code": -32601, "message": "Method not found"}}
        answer = {"result": results[request["method"]]} if request["method"] in results else unknown
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
