"""A verifier on the SDK's interface, on Loom's own port and mounted."""

import asyncio
import json
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from mcp.server.auth.provider import AccessToken

from loom import Context, Http, Server, Token, tool
from loom.transports.http import callers, verifier_loop
from support.hosting import hosting
from support.waiting import until
from support.web import TOKEN, Web
from support.wire import NEW, OLD


@tool(read_only=True, isolation="thread")
def who(ctx: Context) -> str:
    """Describe the caller."""
    return json.dumps(ctx.caller._asdict())


@tool(isolation="thread")
def change() -> str:
    """Pretend to."""
    return "changed"


class Verifier:
    def __init__(self):
        self.blocking, self.released = threading.Event(), threading.Event()

    async def verify_token(self, token):
        kind = token.removesuffix("-secret")
        if kind == "broken":
            raise ConnectionError(f"Cannot look up {token}")
        if kind == "wrong":
            return {"client_id": "app"}
        if kind == "slow":
            await asyncio.Event().wait()
        if kind == "blocking":
            self.blocking.set()
            self.released.wait()
        fields = {
            "first": {"claims": {"team": "é", "raw": token, "sent": {"tokens": [token]}}},
            "a-much-longer": {"subject": f"key:{token}", "claims": {"sent": f"Bearer {token}"}},
            "renewed": {},
            "elsewhere": {"claims": {"iss": "https://other.test"}},
            "reader": {"scopes": ["loom:read_only"]},
            "narrow": {"scopes": ["loom:tool:ch*"]},
            "expired": {"expires_at": int(time.time()) - 1},
        }.get(kind)
        usual = {"token": token, "client_id": "app", "subject": "u1", "scopes": ["mail"]}
        return None if fields is None else AccessToken(**usual | fields)


@pytest.fixture
def start(project):
    def start(mounted=False, **options):
        server = Server(tools=[who, change], project=project)
        options = {"verifier": Verifier(), "tokens": [Token("u1", TOKEN)], **options}
        if mounted:
            url = stack.enter_context(hosting(server.asgi(**options))) + "/mcp"
        else:
            stack.enter_context(server.start(http := Http(port=0, **options)))
            url = http.url
        return lambda kind, era=NEW: Web(url, era, TOKEN if kind == "named" else f"{kind}-secret")

    with ExitStack() as stack:
        yield start


@pytest.mark.parametrize("mounted", [False, True])
def test_a_verified_caller_reaches_the_tool_and_the_spans(start, spans, mounted):
    web = start(mounted)
    caller = json.loads(web("first").call("who"))
    assert (caller["name"], caller["scopes"], caller["claims"]) == ("u1", ["mail"], {"team": "é"})
    named = {span.name for span in spans() if span.attributes.get("enduser.id") == "u1"}
    assert named == {"execute_tool who", "tools/call who"}
    assert "secret" not in web("a-much-longer").call("who")
    assert "secret" not in str([span.to_json() for span in spans()])
    assert web("reader").call("change").startswith("error[read_only]")
    assert web("narrow").call("who").startswith("error[denied]")
    assert web("narrow").call("change") == "changed"
    assert [web(kind).status() for kind in ("expired", "unknown")] == [401, 401]


def test_a_session_goes_on_with_a_renewed_token_but_not_with_a_namesakes(start):
    session = start()("first", OLD)
    tokens = "renewed-secret", "elsewhere-secret", TOKEN
    assert [session.status(Authorization=f"Bearer {each}") for each in tokens] == [200, 404, 404]


class Changing(dict):
    """A verifier that gives its items as the token's fields. While it has none, it is falsy."""

    asked = 0

    async def verify_token(self, token):
        self.asked += 1
        usual = {"token": token, "client_id": "app", "scopes": [], "claims": {"n": self.asked}}
        return None if self.get("revoked") else AccessToken(**usual | self)


@pytest.mark.parametrize("mounted", [False, True])
def test_a_stream_ends_when_its_token_expires(start, mounted, monkeypatch):
    monkeypatch.setattr(callers, "REVERIFY_SECONDS", 600)
    # A clock that stands still, so that however late the request comes, it has a moment left.
    monkeypatch.setattr(callers, "time", SimpleNamespace(time=lambda: 99.8))
    web = start(mounted, verifier=Changing(expires_at=100))("any", OLD)
    with web.post(None, method="GET") as stream:
        stream.read()  # It times out if the stream stays open.
        assert stream.status in (200, 503)  # On a slow machine it expires before it has begun.


@pytest.mark.parametrize("mounted", [False, True])
def test_a_stream_lasts_until_its_token_is_revoked_or_limited(start, mounted, monkeypatch):
    monkeypatch.setattr(callers, "REVERIFY_SECONDS", 0.01)
    web = start(mounted, verifier=(verifier := Changing()), tokens=())
    for era, change in (OLD, {"scopes": ["loom:read_only"]}), (NEW, {"revoked": True}):
        with web("any", era).listen() as stream:
            verifier.asked = 0
            until(lambda: verifier.asked > 3)
            verifier.update(change)
            assert b'"error"' not in stream.read()


@pytest.mark.parametrize("mounted", [False, True])
def test_a_slow_or_broken_verifier_fails_that_request_alone(start, mounted, monkeypatch, caplog):
    web = start(mounted)
    with monkeypatch.context() as patch:
        patch.setattr(callers, "VERIFY_SECONDS", 0.05)
        assert web("slow").status() == 503
    assert [web(kind).status() for kind in ("broken", "wrong", "first")] == [503, 503, 200]
    assert "Cannot look up [token]" in caplog.text and "AccessToken or None" in caplog.text
    assert "broken-secret" not in caplog.text


def test_a_verifier_that_blocks_its_thread_holds_up_no_other(start, monkeypatch):
    monkeypatch.setattr(verifier_loop, "BLOCKED_SECONDS", 0.2)
    web = start(verifier=(verifier := Verifier()))
    stuck = web("blocking")
    connection = stuck.submit(stuck.request("tools/list"))
    try:
        assert verifier.blocking.wait(20)
        assert [web(kind).status() for kind in ("named", "first")] == [200, 200]
    finally:
        verifier.released.set()
        connection.close()


@pytest.mark.parametrize("mounted", [False, True])
def test_a_verifier_that_is_a_plain_function_may_block(start, mounted, caplog):
    blocking, released = threading.Event(), threading.Event()

    def verify_token(token):
        if token == "blocking-secret":
            blocking.set()
            released.wait()
        if token == "wrapped-secret":  # As a decorator around an async function would.
            return Changing().verify_token(token)
        return {"first-secret": AccessToken(token=token, client_id="app", scopes=[])}[token]

    web = start(mounted, verifier=SimpleNamespace(verify_token=verify_token))
    stuck = web("blocking")
    connection = stuck.submit(stuck.request("tools/list"))
    try:
        assert blocking.wait(20)
        assert [web(kind).status() for kind in ("first", "wrapped", "other")] == [200, 200, 503]
        assert "KeyError" in caplog.text and "secret'" not in caplog.text
    finally:
        released.set()
        connection.close()


def test_each_caller_has_its_own_rate_limit(start):
    web = start(rate_limit=0.001)
    assert [web(kind).status() for kind in ("first", "renewed", "named")] == [200, 429, 200]
