import pytest
from pydantic import BaseModel

from loom import Caller, Context, Form, Roots, Sample, Server, ToolError, prompt, resource, tool
from loom.testing import Client, RecordingContext
from support.wire import NEW, OLD


class Consent(BaseModel):
    sure: bool
    why: str | None = None


@tool(isolation="thread")
def tidy(ctx: Context) -> list:
    """Ask each kind of question."""
    consent = ctx.ask(Form("Tidy?", Consent))
    answers = ctx.ask_all(title=Sample("Name it."), roots=Roots())
    ctx.progress(1, 2, "half")
    ctx.log("tidied", "debug")
    ctx.resource_changed("notes://all")
    return [consent and consent.sure, answers["title"], answers["roots"]]


@tool(isolation="thread", read_only=True)
def who(ctx: Context) -> str:
    """Name the caller."""
    return ctx.caller.name


@resource("notes://all", isolation="thread")
def notes() -> bytes:
    return b"\xff"


@prompt(isolation="thread")
def greet(name: str) -> str:
    return f"Hello, {name}."


ANSWERS = [Consent(sure=True), "Spring", ["file:///a"]]
ASKED = [(Form, "Tidy?"), (Sample, "Name it."), (Roots, "")]


@pytest.fixture
def server(project):
    return Server(tools=[tidy, who], resources=[notes], prompts=[greet], project=project)


def test_a_context_answers_in_order_and_records():
    ctx = RecordingContext(answers=ANSWERS, state=1, config={"a": 2}, caller=Caller("ci"))
    assert tidy(ctx) == [True, "Spring", ["file:///a"]]
    assert [asked[:2] for asked in ctx.questions] == ASKED
    assert (ctx.reports, ctx.logs) == ([(1, 2, "half")], [("debug", "tidied")])
    assert ctx.changed_resources == ["notes://all"]
    assert (ctx.state, ctx.config, who(ctx)) == (1, {"a": 2}, "ci")


def test_a_context_with_no_answers_is_a_client_that_cannot_be_asked():
    assert not RecordingContext().can_ask(Form)
    with pytest.raises(ToolError, match="unavailable"):
        tidy(RecordingContext())


@pytest.mark.parametrize(
    ("answers", "said"), [([None], r"No answer is left for Sample"), (["yes"], "must be a dict")]
)
def test_a_missing_or_wrong_answer_fails_the_test(answers, said):
    with pytest.raises(AssertionError, match=said):
        tidy(RecordingContext(answers=answers))


def test_a_contexts_workspace_has_the_real_rules_and_leaves_nothing_at_home(project, home):
    before = list(home.rglob("*"))
    workspace = RecordingContext(workspace=project).workspace
    assert workspace.write_text("a.txt", "é") and workspace.read_text("a.txt") == "é"
    for path, kind in ("../b", "outside_project"), (".env", "denied"), (".loom.toml", "denied"):
        with pytest.raises(ToolError, match=kind):
            workspace.write_text(path, "")
    with pytest.raises(ToolError, match="read_only"):
        RecordingContext(workspace=project, read_only=True).workspace.write_text("a.txt", "")
    assert list(home.rglob("*")) == before


def test_a_context_calls_stand_ins():
    ctx = RecordingContext(tools={"add": lambda a, b: {"sum": a + b}})
    assert ctx.call("add", a=1, b=2) == {"sum": 3}
    with pytest.raises(AssertionError, match="Pass tools="):
        ctx.call("other")


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_a_client_answers_in_each_era_and_records(server, revision):
    with Client(server, answers=ANSWERS, revision=revision) as client:
        assert client.call("tidy").text == '[true, "Spring", ["file:///a"]]'
        assert [asked[:2] for asked in client.questions] == ASKED
        assert (client.reports, client.logs) == ([(1, 2, "half")], [("debug", "tidied")])
        with pytest.raises(AssertionError, match=r"No answer is left for Form\('Tidy\?'\)"):
            client.call("tidy")
        client.answers = lambda asked: {Form: None, Sample: asked.text, Roots: []}[asked.kind]
        assert client.call("tidy").text == '[null, "Name it.", []]'
        assert client.read("notes://all") == b"\xff"
        assert client.prompt("greet", name="you")[0]["content"]["text"] == "Hello, you."


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_a_clients_caller_is_seen_and_limited(server, revision):
    with Client(server, caller=Caller("ci", read_only=True), revision=revision) as client:
        assert list(client.tools()) == ["who"]
        assert (client.call("who").text, client.call("tidy").error) == ("ci", "read_only")


def test_a_failing_test_keeps_its_own_exception_and_stops_the_server(server):
    with pytest.raises(KeyError), Client(server) as client:
        raise KeyError
    with pytest.raises(ToolError, match="has stopped"):
        client.running.call("who")
    with pytest.raises(RuntimeError, match="not open"):
        client.call("who")
