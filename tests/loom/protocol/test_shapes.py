"""What Loom takes as plainly valid without the SDK, the SDK takes too."""

import json

import mcp_types
import pytest
from mcp_types.methods import validate_client_request

from loom import jsonrpc
from loom.protocol.revisions import META_PREFIX, REVISIONS
from loom.protocol.shapes import fits

ABSENT = object()
VALUES = [ABSENT, None, True, 0, 1.5, "", "\ud800", [], ["a"], [1], {}, {"a": None}, {"a": {}}]
ICON = {"src": "a.png", "mimeType": "image/png", "sizes": ["48x48"], "theme": "dark"}
CLIENT = dict.fromkeys(("name", "version", "title", "description", "websiteUrl"), "a")
CLIENT |= {"icons": [ICON]}
CAPABILITIES = {
    "elicitation": {"form": {"a": True}, "url": {}},
    "experimental": {"a": {"b": [1]}},
    "extensions": {"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html"]}},
    "roots": {"listChanged": True},
    "sampling": {"context": {}, "tools": {}},
    "tasks": {
        "cancel": {},
        "list": {},
        "requests": {"elicitation": {"create": {}}, "sampling": {"createMessage": {}}},
    },
}


def with_every_field(version):
    params = {"cursor": "a", "_meta": {"progressToken": 1}}
    if not REVISIONS[version].stateless:
        hello = {"protocolVersion": version, "capabilities": CAPABILITIES, "clientInfo": CLIENT}
        return params | hello
    envelope = {
        "protocolVersion": version,
        "clientCapabilities": CAPABILITIES,
        "clientInfo": CLIENT,
        "logLevel": "info",
    }
    params["_meta"] |= {META_PREFIX + key: value for key, value in envelope.items()}
    return params


def with_one_change(value):
    if isinstance(value, list):
        yield from ([item] for item in with_one_change(value[0]))
    elif isinstance(value, dict):
        for key, field in value.items():
            for other in (*VALUES, *with_one_change(field)):
                yield {k: v for k, v in (value | {key: other}).items() if v is not ABSENT}


@pytest.mark.parametrize("version", REVISIONS)
def test_the_sdk_accepts_all_params_that_fit_a_shape(version):
    whole = with_every_field(version)
    for method, shape in REVISIONS[version].plain_requests.items():
        assert fits(shape, whole)
        for params in with_one_change(whole):
            if fits(shape, params):
                validate_client_request(method, version, params)


def test_a_line_means_the_same_with_and_without_the_sdk():
    def outcome(decode, line):
        try:
            message = decode(line, True)
        except jsonrpc.BadMessage as bad:
            return bad.answer
        if isinstance(message, jsonrpc.Request):
            return message.typed()
        assert decode is jsonrpc.decode or not hasattr(message, "method")
        return message

    fields = {"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {}, "result": {}}
    for left_out in "id", "method", "result":
        for data in with_one_change({key: fields[key] for key in fields if key != left_out}):
            line = json.dumps(data).encode()
            assert outcome(jsonrpc.decode_request, line) == outcome(jsonrpc.decode, line)


def test_the_error_codes_are_those_of_the_sdk():
    for name in "PARSE_ERROR", "INVALID_REQUEST", "INTERNAL_ERROR":
        assert getattr(jsonrpc, name) == getattr(mcp_types, name)
