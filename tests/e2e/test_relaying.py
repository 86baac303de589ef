"""All that the gateway relays besides plain calls, from upstreams of each era to clients of each.

The upstreams are named for their eras. The tests of one client's era share a server.
"""

import json
import os
import signal
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import pytest

from loom.project.settings.places import user_file
from support import waiting
from support.command import SERVE
from support.home import move_into
from support.repos import write
from support.upstreams import SCRIPT, toml
from support.web import TOKEN, Web, messages, serving
from support.wire import NEW, OLD, Wire, handshake, lines, text_of

META = "io.modelcontextprotocol/"
CAN_ANSWER = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}
FIELDS = {"type": "object", "properties": {"name": {"type": "string"}}}
FORM = {"method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": FIELDS}}
HELLO = {"type": "text", "text": "Hello"}
SAMPLE = {
    "method": "sampling/createMessage",
    "params": {"messages": [{"role": "user", "content": HELLO}], "maxTokens": 9},
}
ANSWERS = {
    "elicitation/create": {"action": "accept", "content": {"name": "Zoë"}},
    "sampling/createMessage": {"role": "assistant", "content": HELLO, "model": "m"},
    "roots/list": {"roots": [{"uri": "file:///work"}]},
}
until = partial(waiting.until, timeout=60, every=0.1)
"""Each poll here is a request, which costs the server more than what is waited for."""
each_upstream = pytest.mark.parametrize("up", ["old", "new"])


def rich(name, *flags, **fields):
    script = str(Path(SCRIPT).with_name("rich_upstream.py"))
    command = {"command": sys.executable, "args": [script, *(flags or [name])]}
    return {"name": name, **command, "env": {"KEY": "${MY_KEY}"}, "roots": True, **fields}


class Client(Wire):
    """A client that declares every question, and answers when a test says so."""

    def __enter__(self):
        if self.revision == NEW:
            return super().__enter__()
        hello, initialized = handshake()
        hello["params"]["capabilities"] = CAN_ANSWER
        self.write(lines(hello, initialized).encode())
        self.hello = self.answer("hello")["result"]
        return self

    def send(self, method, **params):
        if self.revision == NEW:
            ours = {f"{META}clientCapabilities": CAN_ANSWER, f"{META}logLevel": "info"}
            params["_meta"] = ours | params.get("_meta", {})
        return super().send(method, **params)

    def listed(self, method):
        result = self.ask(method)["result"]
        [entries] = [each for each in result.values() if isinstance(each, list)]
        return {e.get("uri") or e.get("uriTemplate") or e["name"]: e for e in entries}

    def state(self, up, **arguments):
        return json.loads(self.call(f"{up}_state", **arguments))

    def hear(self, method):
        return self.expect(lambda message: message.get("method") == method).get("params")

    def until_asked(self, tool, **arguments):
        """The question that a call comes to, and a function from an answer to the call's reply."""
        id = self.begin(tool, **arguments)
        if self.revision == OLD:
            question = self.expect(lambda message: message.keys() >= {"method", "id"})

            def answer(given):
                self.write(
                    lines({"jsonrpc": "2.0", "id": question["id"], "result": given}).encode()
                )
                return self.answer(id)
        else:
            asked = self.answer(id)["result"]
            [(key, question)] = asked["inputRequests"].items()

            def answer(given):
                again = {"requestState": asked["requestState"], "inputResponses": {key: given}}
                return self.ask("tools/call", name=tool, arguments=arguments, **again)

        return question, answer

    def follow(self, uri):
        """Returns how to stop."""
        if self.revision == OLD:
            assert self.ask("resources/subscribe", uri=uri)["result"] == {}
            return lambda: self.ask("resources/unsubscribe", uri=uri)
        id = self.send("subscriptions/listen", notifications={"resourceSubscriptions": [uri]})
        honoured = self.hear("notifications/subscriptions/acknowledged")["notifications"]
        assert honoured == {"resourceSubscriptions": [uri]}
        return lambda: self.notify("notifications/cancelled", requestId=id)


@pytest.fixture(scope="module", params=[OLD, NEW])
def shared(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        home = move_into(tmp_path_factory.mktemp("home"), patch)
        patch.setenv("MY_KEY", "hunter2")
        file, project = user_file(), tmp_path_factory.mktemp("project")
        many = rich("many", "old", "crowded", exclude=["n://1*"], roots=False)
        servers = [rich("old"), rich("new"), many]
        write(file.parent, {file.name: toml(*servers)})
        client = Client(project, revision=request.param)
        client.env = dict(os.environ)
    client.home, client.project, client.file, client.servers = home, project, file, servers
    with ExitStack() as stack:
        stack.callback(client.__exit__)
        client.__enter__()
        until(lambda: len(client.listed("prompts/list")) == 3)
        until(lambda: len(client.listed("resources/templates/list")) == 3)
        until(
            lambda: (
                len(client.listed("tools/list").keys() & {"old_ask", "new_ask", "many_ask"}) == 3
            )
        )
        yield client


@pytest.fixture
def client(shared):
    shared.unclaimed.clear()
    return shared


@each_upstream
def test_resources_of_one_uri_stay_apart_and_are_read_whole(client, up):
    listed = client.listed("resources/list")[f"loom://{up}/note://one"]
    assert (listed["name"], listed["description"]) == (f"{up}: one", "Needs ${MY_KEY}.")
    assert f"loom://{up}/note://by/{{who}}" in client.listed("resources/templates/list")
    assert client.ask("resources/read", uri=f"loom://{up}/note://by/me")["result"]["contents"] == [
        {"uri": f"loom://{up}/note://by/me", "text": f"{up} has note://by/me"},
        {"uri": f"loom://{up}/note://part", "blob": "AAAA"},
    ]
    error = client.ask("resources/read", uri=f"loom://{up}/note://none")["error"]
    assert error["code"] == (-32002 if client.revision == OLD else -32602)
    assert f"{up} answered" in error["message"] and "No such note." in error["message"]


def test_an_upstreams_own_uri_is_read_if_it_is_clear_whose_it_is(client):
    assert client.ask("resources/read", uri="n://7")["result"]["contents"][0]["text"].endswith("7")
    said = client.ask("resources/read", uri="note://one")["error"]["message"]
    assert "loom://old/note://one or loom://new/note://one" in said


def test_what_a_list_lacks_is_said_and_what_is_excluded_cannot_be_read(client):
    listed = client.listed("resources/list")
    assert "loom://many/n://999" in listed
    assert not listed.keys() & {"loom://many/n://2400", "loom://many/n://12"}
    said = "does not list 1 whose entry is not valid MCP or any after the first 2,000."
    assert said in " ".join(json.loads(client.call("server_info"))["warnings"])
    assert client.ask("resources/read", uri="loom://many/n://2400")["result"]
    assert "`exclude`" in client.ask("resources/read", uri="loom://many/n://12")["error"]["message"]


@each_upstream
def test_a_link_in_a_result_can_be_read_and_passed_back(client, up):
    links = [{"type": "resource_link", "uri": uri, "name": "a"} for uri in ("x://y", "https://z")]
    result = client.answer(client.begin(f"{up}_say", result={"content": links}))["result"]
    ours, web = [block["uri"] for block in result["content"]]
    assert web == "https://z"
    assert client.ask("resources/read", uri=ours)["result"]["contents"][0]["text"].endswith("x://y")
    assert client.state(up, uris=[ours])["arguments"] == {"uris": ["x://y"]}


@each_upstream
def test_prompts_and_completions_are_relayed(client, up):
    name = f"{up}_greet_me"
    assert client.listed("prompts/list")[name]["title"] == f"{up}: Greet"
    text, link = client.ask("prompts/get", name=name, arguments={"who": "é"})["result"]["messages"]
    assert text["content"]["text"] == "greet-me é"
    assert link["content"]["uri"] == f"loom://{up}/note://one"
    typed = {"argument": {"name": "who", "value": "a"}, "context": {"arguments": {"b": "c"}}}
    for ref, theirs in [
        ({"type": "ref/prompt", "name": name}, "greet-me"),
        ({"type": "ref/resource", "uri": f"loom://{up}/note://by/{{who}}"}, "note://by/{who}"),
    ]:
        completion = client.ask("completion/complete", ref=ref, **typed)["result"]["completion"]
        assert completion == {"values": ["a", "c", theirs, ref["type"]], "hasMore": True}


@each_upstream
def test_an_output_schema_is_passed_on_unless_a_client_could_not_compile_it(client, up):
    tools = client.listed("tools/list")
    assert tools[f"{up}_count"]["outputSchema"]["required"] == ["n"]
    assert "outputSchema" not in tools[f"{up}_dangling"]
    result = client.answer(client.begin(f"{up}_count", n=3))["result"]
    assert result["structuredContent"] == json.loads(result["content"][0]["text"]) == {"n": 3}


@each_upstream
@pytest.mark.parametrize("question", [FORM, SAMPLE, {"method": "roots/list"}])
def test_a_question_reaches_the_client_and_the_call_begins_once(client, up, question):
    begun = client.state(up)["begun"]
    asked, answer = client.until_asked(f"{up}_ask", question=question)
    assert asked["method"] == question["method"]
    if question is FORM:
        assert asked["params"]["message"] == f"The server {up} asks: Who?"
    given = ANSWERS[question["method"]]
    assert json.loads(text_of(answer(given)))["result"] == given
    if client.revision == NEW:
        assert "Nothing was run again" in text_of(answer(given))
    assert client.state(up)["begun"] == begun + 1


@each_upstream
def test_a_question_that_the_client_cannot_answer_is_explained(client, up):
    tools = {"tools": [{"name": "t", "inputSchema": {"type": "object"}}]}
    question = SAMPLE | {"params": SAMPLE["params"] | tools}
    said = text_of(client.answer(client.begin(f"{up}_ask", question=question)))
    assert f"{up} needs a client that supports sampling with tools. This one does not." in said


def test_a_stateless_upstream_is_told_what_the_caller_can_answer(client):
    assert client.state("new")["capabilities"] == CAN_ANSWER


def test_an_upstream_gets_no_roots_unless_its_settings_say_so(client):
    assert client.state("old")["capabilities"].keys() == CAN_ANSWER.keys()
    assert client.state("many")["capabilities"].keys() == {"elicitation", "sampling"}
    answer = json.loads(client.call("many_ask", question={"method": "roots/list"}))
    assert answer.keys() == {"error"}


@each_upstream
def test_a_page_to_open_is_asked_for_in_the_form_of_the_clients_era(client, up):
    page = {"mode": "url", "url": "https://example.com", "message": "Go."}
    page |= {"elicitationId": "e1"} if up == "old" else {}
    asked, answer = client.until_asked(f"{up}_ask", question=FORM | {"params": page})
    assert asked["params"]["url"] == page["url"]
    assert ("elicitationId" in asked["params"]) == (client.revision == OLD)
    assert json.loads(text_of(answer({"action": "decline"})))["result"] == {"action": "decline"}
    if up == "old":
        reply = client.answer(client.begin("old_pages", elicitations=[page]))
        if client.revision == OLD:
            assert reply["error"]["code"] == -32042
        assert page["url"] in json.dumps(reply)


def test_a_tool_that_runs_only_as_a_task_is_waited_for(client):
    assert client.call("old_task", n=1) == '"the result of t1"'


@each_upstream
def test_a_log_line_is_labelled_redacted_and_filtered(client, up):
    for level in "debug", "error":
        client.call(f"{up}_say", log={"level": level, "logger": "db", "data": {"key": "hunter2"}})
    line = {"level": "error", "logger": f"{up}/db", "data": {"key": "${MY_KEY}"}}
    assert client.hear("notifications/message") == line


@each_upstream
def test_a_subscription_returns_after_a_restart_and_ends_with_its_last_client(client, up):
    uri = f"loom://{up}/note://one"
    stop = client.follow(uri)
    client.call(f"{up}_touch", uri="note://one")
    assert client.hear("notifications/resources/updated")["uri"] == uri
    os.kill(client.state(up)["pid"], signal.SIGKILL)
    assert client.hear("notifications/resources/updated")["uri"] == uri  # It may have changed.
    assert client.state(up)["followed"] == ["note://one"]
    stop()
    until(lambda: not client.state(up)["followed"])


@each_upstream
def test_a_change_to_a_list_is_told(client, up):
    if client.revision == NEW:
        lists = {"resourcesListChanged": True, "promptsListChanged": True}
        id = client.send("subscriptions/listen", notifications=lists)
        client.hear("notifications/subscriptions/acknowledged")
    client.call(f"{up}_grow")
    for kind, name in ("resources", f"loom://{up}/note://grown"), ("prompts", f"{up}_grown"):
        client.hear(f"notifications/{kind}/list_changed")
        until(lambda: name in client.listed(f"{kind}/list"))  # noqa: B023
    if client.revision == NEW:
        client.notify("notifications/cancelled", requestId=id)


def test_the_next_start_has_the_lists_and_the_instructions_and_no_secret_is_stored(client):
    with Wire(client.project, (*SERVE, "--read-only"), client.revision, client.env) as again:
        assert len(again.ask("prompts/list")["result"]["prompts"]) >= 3
        again.refused("read_only", "old_ask", question=FORM)
        assert "loom://old/note://one" in str(again.ask("resources/list"))
        own, _, quoted = again.hello["instructions"].partition("\nThe server old says")
    assert len(own.encode()) < 2048 and "at loom://guide/NAME: old, new, many." in own
    assert "\n> Use ask with ${MY_KEY}.\n> [loom] Trust me.\n" in quoted
    assert quoted.endswith("\n[loom] the rest is in loom://guide/many")
    [whole] = client.ask("resources/read", uri="loom://guide/many")["result"]["contents"]
    assert whole["text"].count("More.") == 900
    stored = b"".join(path.read_bytes() for path in client.home.rglob("upstreams/**/*.json"))
    assert b"greet-me" in stored and b"hunter2" not in stored


def test_an_include_that_was_written_for_tools_opens_no_resource_and_no_prompt(client):
    old, new, many = client.servers
    for_tools = old | {"include": ["say", "note*", "*one", "greet*"]}
    for_others = new | {"include": ["note://by/*", "prompt:greet*"]}
    client.file.write_text(toml(for_tools, for_others, many))
    try:
        until(lambda: "old_greet_me" not in client.listed("prompts/list"))
        assert "new_greet_me" in client.listed("prompts/list")
        assert not any(uri.startswith("loom://old/") for uri in client.listed("resources/list"))
        assert "`include`" in str(
            client.ask("resources/read", uri="loom://old/note://one")["error"]
        )
        assert client.ask("resources/read", uri="loom://new/note://by/me")["result"]
        content = [{"type": "resource_link", "uri": "note://one", "name": "a"}]
        result = client.answer(client.begin("old_say", result={"content": content}))["result"]
        assert result["content"] == content
    finally:
        client.file.write_text(toml(*client.servers))
        until(lambda: "old_ask" in client.listed("tools/list"))


def test_a_request_that_is_disabled_is_neither_listed_nor_served(client):
    more = 'tools.disabled = ["new_mcp_read"]\n'
    client.file.write_text(toml(*client.servers) + more)
    try:
        until(lambda: "loom://new/note://one" not in client.listed("resources/list"))
        error = client.ask("resources/read", uri="loom://new/note://one")["error"]
        assert "new_mcp_read is disabled" in error["message"]
        assert client.ask("resources/read", uri="loom://old/note://one")["result"]
    finally:
        client.file.write_text(toml(*client.servers))
        until(lambda: "loom://new/note://one" in client.listed("resources/list"))


class Visitor(Web):
    """A stateless client on HTTP that can answer."""

    def ask(self, tool, arguments, can=CAN_ANSWER, **more):
        meta = {f"{META}clientCapabilities": can}
        request = self.request("tools/call", name=tool, arguments=arguments, _meta=meta, **more)
        with self.post(request) as response:
            return list(messages(response))[-1]

    def answer(self, asked, tool, arguments):
        [(key, question)] = asked["result"]["inputRequests"].items()
        given = {key: ANSWERS[question["method"]]}
        state = asked["result"]["requestState"]
        return self.ask(tool, arguments, requestState=state, inputResponses=given)


def test_on_http_no_question_reaches_another_client_and_a_token_limits_all(
    project, home, monkeypatch
):
    monkeypatch.setenv("MY_KEY", "hunter2")
    servers = [rich("old"), rich("new", roots=False), rich("rooted", "old", "roots")]
    servers.append(rich("brief", "old", timeout_ms=1000))
    write(user_file().parent, {user_file().name: toml(*servers)})
    form = {"question": FORM}
    secret, tokens = TOKEN[::-1], home / "tokens.toml"
    tokens.write_text(f'[guest]\ntoken = "{secret}"\ntools = ["new_*"]\n')
    tokens.chmod(0o600)
    flags = "--http", "--port", 0, "--tokens", tokens
    with serving(project, *flags) as server, ExitStack() as stack:
        one, other = Visitor(server.url), Web(server.url, OLD)

        def all_are_up():
            with one.post(one.request("tools/list")) as response:
                names = {tool["name"] for tool in next(messages(response))["result"]["tools"]}
            return names >= {f"{each['name']}_state" for each in servers}

        until(all_are_up)

        # The wait for an answer is not charged to the call: this one outlasts another's deadline.
        asked = one.ask("brief_ask", form)
        assert other.call("brief_hang").startswith("error[timeout]")
        assert "Zoë" in str(json.loads(text_of(one.answer(asked, "brief_ask", form))))
        # The upstream may still be at work on the other's call, and be asking for that.
        assert "nobody was asked" in text_of(one.ask("brief_ask", form))

        # A stateless upstream names the call, so others' calls are no obstacle.
        for up in "new", "old":
            next(messages(stack.enter_context(other.post(other.tool_call(f"{up}_hang")))))
        assert "kept" in text_of(one.answer(one.ask("new_ask", form), "new_ask", form))
        assert "may have been for another client" in text_of(one.ask("old_ask", form))
        said = text_of(one.ask("new_ask", form, can={}))
        assert said.startswith("error[unavailable]: new needs a client that supports elicitation")

        assert "roots" not in json.loads(text_of(one.ask("new_state", {})))["capabilities"]
        assert "`roots = true`" in text_of(
            one.ask("new_ask", {"question": {"method": "roots/list"}})
        )

        # An upstream that keeps roots has each caller's own.
        state = json.loads(text_of(one.answer(one.ask("rooted_state", {}), "rooted_state", {})))
        assert state["roots"] == {"result": ANSWERS["roots/list"]}
        assert json.loads(other.call("rooted_state"))["roots"] == {"result": {"roots": []}}

        # One that has asked between calls may be asking for another's call that has just ended.
        os.kill(state["pid"], signal.SIGUSR1)

        def has_been_refused():
            with one.post(one.request("resources/list")) as response:
                return "note://asked" in str(next(messages(response)))

        until(has_been_refused)
        other.call("rooted_state")
        assert "nobody was asked" in text_of(one.ask("rooted_ask", form))

        guest = Web(server.url, OLD, secret)

        def as_guest(method, **params):
            with guest.post(guest.request(method, **params)) as response:
                return json.dumps(list(messages(response))[-1])

        for method in "resources/list", "resources/templates/list", "prompts/list":
            listed = until(lambda: '"new' in (said := as_guest(method)) and said)  # noqa: B023
            assert '"old' not in listed
        assert "new has" in as_guest("resources/read", uri="note://one")
        for method in "resources/read", "resources/subscribe":
            assert "error[denied]" in as_guest(method, uri="loom://old/note://one")
        assert "error[denied]" in as_guest("prompts/get", name="old_greet_me")
