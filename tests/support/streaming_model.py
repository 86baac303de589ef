"""A model on loopback for other people's clients, which stream, in three wire formats.

Its script is a generator. It yields a `Call`, and is sent the `Turn` that the client answers with.
A request that offers no tools is a client's side question, such as for a title, and gets "Done."
"""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict | str  # A string is the input of one of OpenAI's free-form tools.
    namespace: str | None = None


@dataclass(frozen=True)
class Turn:
    """One request, as the model sees it."""

    tools: list[str]  # Those that it can call at once, so none that is deferred.
    heard: str  # All the text of the conversation.
    result: str  # The text of the last tool result.


class StreamingModel(ThreadingHTTPServer):
    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script, self.requests, self.turns = script, [], []
        self.finished, self.error = False, None

    def answer(self, turn):
        """The script's next call, or None to end the conversation."""
        if self.finished or self.error:
            return None
        self.turns.append(turn)
        try:
            return self.script.send(turn if len(self.turns) > 1 else None)
        except StopIteration:
            self.finished = True
        except Exception as error:
            self.error = error
        return None

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model, path = self.server, self.path.partition("?")[0]
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        formats = [each for ending, each in _FORMATS.items() if path.endswith(ending)]
        if not formats:
            self.send_error(404)
            return
        read, stream = formats[0]
        model.requests.append(request)
        call = model.answer(read(request)) if request.get("tools") else None
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in stream(call, f"call_{len(model.requests)}"):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def _text(value):
    """Every string in a JSON value but the names of its blocks' types."""
    if isinstance(value, dict):
        value = [each for key, each in value.items() if key != "type"]
    if isinstance(value, list):
        return "\n".join(filter(None, map(_text, value)))
    return value if isinstance(value, str) else ""


def _read_anthropic(request):
    blocks = [
        block
        for message in request["messages"]
        if isinstance(message["content"], list)
        for block in message["content"]
    ]
    results = [block["content"] for block in blocks if block["type"] == "tool_result"]
    return Turn(
        [tool["name"] for tool in request["tools"] if not tool.get("defer_loading")],
        _text([request.get("system"), request["messages"]]),
        _text(results[-1:]),
    )


def _stream_anthropic(call, id):
    usage = {"input_tokens": 100, "output_tokens": 7}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "scripted"}
    if call:
        block = {"type": "tool_use", "id": id, "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _read_responses(request):
    tools = []
    for tool in request["tools"]:
        if tool["type"] == "namespace":
            tools += [f"{tool['name']}.{each['name']}" for each in tool["tools"]]
        else:
            tools.append(tool.get("name", tool["type"]))
    results = [item["output"] for item in request["input"] if "output" in item]
    return Turn(tools, _text([request.get("instructions"), request["input"]]), _text(results[-1:]))


def _stream_responses(call, id):
    if not call:
        content = [{"type": "output_text", "text": "Done."}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{id}", "content": content}
    elif isinstance(call.arguments, str):
        item = {"type": "custom_tool_call", "input": call.arguments}
    else:
        item = {"type": "function_call", "arguments": json.dumps(call.arguments)}
    if call:
        item |= {"call_id": id, "name": call.tool, "namespace": call.namespace}
    usage = {"input_tokens": 100, "output_tokens": 7, "total_tokens": 107}
    yield {"type": "response.created", "response": {"id": id}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": id, "usage": usage}}


def _read_gemini(request):
    parts = [part for content in request["contents"] for part in content["parts"]]
    results = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    return Turn(
        [each["name"] for tool in request["tools"] for each in tool["functionDeclarations"]],
        _text([request.get("systemInstruction"), request["contents"]]),
        _text(results[-1:]),
    )


def _stream_gemini(call, id):
    part = {"text": "Done."}
    if call:
        part = {"functionCall": {"id": id, "name": call.tool, "args": call.arguments}}
    yield {
        "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 100, "totalTokenCount": 107},
    }


_FORMATS = {
    "/messages": (_read_anthropic, _stream_anthropic),
    "/responses": (_read_responses, _stream_responses),
    ":streamGenerateContent": (_read_gemini, _stream_gemini),
}
