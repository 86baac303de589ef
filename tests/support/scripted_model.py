"""A local HTTP server that plays a script in Anthropic's or OpenAI's wire format.

A step is text (an answer), a `(tool, arguments)` call, an HTTP status, a `Refusal`, a `Cut`, bytes
(a raw body), STALL, or a function from the request to a step. The last step repeats.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

STALL = object()


@dataclass
class Refusal:
    status: int
    error: dict
    headers: dict = field(default_factory=dict)


@dataclass
class Cut:
    """A response that ends at a length limit. With no text, it was all reasoning."""

    text: str
    tokens: int


class ScriptedModel(ThreadingHTTPServer):
    def __init__(self, provider):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.provider = provider
        self.stalled, self.hung_up = threading.Event(), threading.Event()
        self.play("Nothing.")

    def play(self, *steps, tokens=100):
        self.steps, self.tokens, self.requests, self.keys = list(steps), tokens, [], []
        self.stalled.clear()
        self.hung_up.clear()

    @property
    def settings(self):
        url = f"http://127.0.0.1:{self.server_port}" + "/v1" * (self.provider == "openai")
        return {"model.editor": f"{self.provider}:scripted", "model.base_url": url}

    @property
    def heard(self):
        """The conversation as last sent."""
        return json.dumps(self.requests[-1].get("messages") or self.requests[-1]["input"])

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        model = self.server
        model.requests.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        key = self.headers["x-api-key"] or self.headers["authorization"].removeprefix("Bearer ")
        model.keys.append(key)
        step = model.steps.pop(0) if len(model.steps) > 1 else model.steps[0]
        step = step(model.requests[-1]) if callable(step) else step
        if step is STALL:
            self._send(200, b"{", length=100)
            model.stalled.set()
            with suppress(ConnectionResetError):  # A client that leaves a byte unread resets.
                self.rfile.read()
            model.hung_up.set()
        elif isinstance(step, int):
            error = {"type": "api_error", "message": f"No, {key}."}
            self._refuse(Refusal(step, error, {"retry-after-ms": "1"}))
        elif isinstance(step, Refusal):
            self._refuse(step)
        elif isinstance(step, bytes):
            self._send(200, step)
        else:
            shape = _SHAPES[self.path.partition("?")[0]]
            body = shape(step, f"c{len(model.requests)}", model.tokens)
            self._send(200, json.dumps(body).encode())

    def _refuse(self, refusal):
        body = json.dumps({"type": "error", "error": refusal.error}).encode()
        self._send(refusal.status, body, headers=refusal.headers.items())

    def _send(self, status, body, length=None, headers=()):
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(length or len(body)))
        for name, value in headers:
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def _anthropic(step, id, tokens):
    if isinstance(step, Cut):
        body = _anthropic(step.text, id, tokens) | {"stop_reason": "max_tokens"}
        body["usage"]["output_tokens"] = step.tokens
        thought = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
        return body if step.text else body | {"content": [thought]}
    answers = isinstance(step, str)
    content = [{"type": "text", "text": step if answers else "Looking."}]
    if not answers:
        content.append({"type": "tool_use", "id": id, "name": step[0], "input": step[1]})
    return {
        "id": id,
        "type": "message",
        "role": "assistant",
        "model": "scripted",
        "content": content,
        "stop_reason": "end_turn" if answers else "tool_use",
        "usage": {"input_tokens": tokens, "output_tokens": 7},
    }


def _openai(step, id, tokens):
    if isinstance(step, Cut):
        body = _openai(step.text, id, tokens)
        body["choices"][0]["finish_reason"] = "length"
        body["usage"] |= {"completion_tokens": step.tokens, "total_tokens": tokens + step.tokens}
        return body
    answers = isinstance(step, str)
    message = {"role": "assistant", "content": step if answers else "Looking."}
    if not answers:
        arguments = step[1] if isinstance(step[1], str) else json.dumps(step[1])
        function = {"name": step[0], "arguments": arguments}
        message["tool_calls"] = [{"id": id, "type": "function", "function": function}]
    reason = "stop" if answers else "tool_calls"
    return {
        "id": id,
        "object": "chat.completion",
        "created": 1,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 7, "total_tokens": tokens + 7},
    }


def _responses(step, id, tokens):
    text, spent = (step.text, step.tokens) if isinstance(step, Cut) else (step, 7)
    output = [{"type": "reasoning", "id": f"rs_{id}", "summary": [], "encrypted_content": "sealed"}]
    if isinstance(step, tuple):
        call = {"name": step[0], "arguments": json.dumps(step[1]), "call_id": id}
        output.append({"type": "function_call", "id": f"fc_{id}", **call})
    elif text:
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"role": "assistant", "status": "completed", "content": content}
        output.append({"type": "message", "id": f"msg_{id}", **message})
    body = {
        "id": f"resp_{id}",
        "object": "response",
        "created_at": 1,
        "model": "scripted",
        "status": "completed",
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": tokens,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens": spent,
            "output_tokens_details": {"reasoning_tokens": spent},
            "total_tokens": tokens + spent,
        },
    }
    cut = {"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}
    return body | cut if isinstance(step, Cut) else body


_SHAPES = {"/v1/messages": _anthropic, "/v1/chat/completions": _openai, "/v1/responses": _responses}
