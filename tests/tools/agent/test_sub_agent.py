import json
import os

import pytest

from loom import (
    ContentSearch,
    Context,
    DecisionLog,
    DecisionQuery,
    DirectoryList,
    FileRead,
    FileSearch,
    FileWrite,
    Server,
    tool,
)
from loom.dispatch.call import Call
from loom_tools.agent.tool import SubAgent
from support.calls import refused
from support.repos import write
from support.scripted_model import STALL, ScriptedModel
from support.waiting import until

TOOLS = [SubAgent, ContentSearch, FileRead, FileSearch, DirectoryList, FileWrite, DecisionQuery]
SEARCH = ("content_search", {"pattern": "needle"})
KEY = "sk-test-key-123"


@pytest.fixture(
    scope="module", params=[pytest.param("anthropic", marks=pytest.mark.slow), "openai"]
)
def started(request, tmp_path_factory):
    """One server for each wire format, since a worker takes seconds to import its provider."""
    project = tmp_path_factory.mktemp("project").resolve()
    write(project, {"src/a.py": "\nneedle = 1\n", "src/.env": "needle=hunter2", "b": "needle far"})
    (project / "src/link").symlink_to("../b")
    caps = {"model.max_steps": 9, "model.max_tokens": 5000, "model.timeout_ms": 6000}
    with ScriptedModel(request.param) as model:
        server = Server(
            tools=[*TOOLS, DecisionLog], project=project, settings=model.settings | caps
        )
        with server.start() as running:
            yield model, running, project


@pytest.fixture
def agent(started, monkeypatch):
    monkeypatch.setenv(f"{started[0].provider.upper()}_API_KEY", KEY)
    return started[:2]


def test_it_searches_reads_and_reports_with_progress_and_spans(agent, spans):
    model, running = agent
    model.play(SEARCH, ("file_read", {"path": "src/a.py"}), "It is at src/a.py:2.")
    progress = []
    call = Call("sub_agent", {"task": "Where?"}, on_progress=lambda *step: progress.append(step))
    text = running.supervisor.dispatcher.perform(call).render()
    assert text == "It is at src/a.py:2.\n[loom] scripted: 3 steps, 321 tokens"
    assert "src/a.py:2:needle = 1" in model.heard and "2\\tneedle = 1" in model.heard
    assert model.keys == [KEY] * 3
    assert progress == [(1, 9, "content_search"), (2, 9, "file_read"), (3, 9, "answering")]

    [own] = until(lambda: [span for span in spans() if span.name == "execute_tool sub_agent"])
    below = [span for span in spans() if span.parent and span.parent.span_id == own.context.span_id]
    chats = [span for span in below if span.name == "chat scripted"]
    assert [span.attributes["gen_ai.usage.input_tokens"] for span in chats] == [100] * 3
    assert len(below) == 5


def test_its_reads_do_not_use_up_the_clients_reminder(agent, started):
    (model, running), project = agent, started[2]
    write(project, {"noted": "x"})
    logged = running.call("decision_log", node_type="decision", title="Cents", files=["noted"])
    model.play(("file_read", {"path": "noted"}), "Done.")
    running.call("sub_agent", task="Look.")
    assert "Cents" in model.heard and "Cents" in running.call("file_read", path="noted")
    running.call("decision_log", id=logged.split()[1], status="abandoned")


def test_it_sees_only_its_scope_and_no_secret(agent):
    model, running = agent
    reads = [("file_read", {"path": path}) for path in ("b", "src/link", "src/../b", "src/.env")]
    model.play(SEARCH, ("directory_list", {}), ("file_search", {"pattern": "*"}), *reads, "Done.")
    running.call("sub_agent", task="Look.", scope="src")
    assert "src/a.py:2" in model.heard
    assert model.heard.count("error[outside_project]") == 3 and "error[denied]" in model.heard
    assert "needle far" not in model.heard and "hunter2" not in model.heard


def test_it_cannot_write_or_start_another(agent, started):
    model, running = agent
    write_call = ("file_write", {"path": "new", "content": "x"})
    model.play(write_call, ("sub_agent", {"task": "Again."}), "Done.")
    assert running.call("sub_agent", task="Look.").startswith("Done.")
    offered = json.dumps(model.requests[0]["tools"])
    assert '"file_write"' not in offered and '"sub_agent"' not in offered
    assert len(model.requests) == 3 and not (started[2] / "new").exists()


@pytest.mark.parametrize(("tokens", "cap", "steps"), [(1, "max_steps", 9), (2000, "max_tokens", 3)])
def test_a_model_that_never_stops_is_capped_and_its_findings_return(agent, tokens, cap, steps):
    model, running = agent
    model.play(SEARCH, tokens=tokens)
    text = running.call("sub_agent", task="Look.")
    assert "src/a.py:2:needle = 1" in text and f"[loom] stopped at [model] {cap}" in text
    assert len(model.requests) == steps and "answer now" in model.heard


@pytest.mark.slow
def test_a_stall_is_retried_and_then_the_findings_return(agent):
    model, running = agent
    model.play(SEARCH, STALL)
    text = running.call("sub_agent", task="Look.")
    assert "src/a.py:2:needle = 1" in text and "stopped at [model] timeout_ms" in text


@pytest.mark.parametrize(
    ("step", "kind", "requests"),
    [
        (401, "not_configured", 1),
        (404, "not_configured", 1),
        (429, "busy", 3),
        (500, "unavailable", 3),
        (b"<html>", "unavailable", 1),
        (b"{}", "unavailable", None),
        (("no_such_tool", {}), "unavailable", 3),
        (("file_read", '{"path": '), "unavailable", 3),
    ],
)
def test_a_lasting_fault_ends_in_a_clear_error(agent, step, kind, requests):
    model, running = agent
    model.play(step)
    assert KEY not in refused(running, kind, "sub_agent", task="Look.")
    assert len(model.requests) in ([requests] if requests else [1, 3])


def test_a_refused_request_is_not_put_down_to_a_passing_fault(agent):
    model, running = agent
    model.play(400)
    said = refused(running, "unavailable", "sub_agent", task="Look.")
    assert "refused the request" in said and "later" not in said and len(model.requests) == 1


def test_an_answer_that_was_cut_says_so(agent):
    model, running = agent
    text = "It is in the mi"
    bodies = {
        "anthropic": {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "text", "text": text}],
            "stop_reason": "max_tokens",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        },
        "openai": {
            "object": "chat.completion",
            "created": 1,
            "choices": [
                {
                    "index": 0,
                    "message": {"role": "assistant", "content": text},
                    "finish_reason": "length",
                }
            ],
            "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
        },
    }
    model.play(json.dumps({"id": "1", "model": "scripted", **bodies[model.provider]}).encode())
    said = running.call("sub_agent", task="Look.")
    assert said.startswith(f"{text}\n[loom] the model's answer was cut")


@pytest.mark.parametrize(("scope", "offered"), [(".", True), ("src", False)])
def test_it_can_ask_the_decision_graph_only_with_the_whole_project_in_scope(agent, scope, offered):
    model, running = agent
    model.play("Done.")
    running.call("sub_agent", task="Look.", scope=scope)
    assert ('"decision_query"' in json.dumps(model.requests[0]["tools"])) == offered


def test_passing_faults_are_retried(agent):
    model, running = agent
    model.play(429, 503, ("file_read", '{"path": '), ("file_read", {"pth": "b"}), "Done.")
    assert running.call("sub_agent", task="Look.").startswith("Done.")
    assert "Did you mean 'path'?" in model.heard


def test_cancelling_hangs_up_on_the_model(agent):
    model, running = agent
    model.play(STALL)
    reply = running.supervisor.dispatcher.submit(Call("sub_agent", {"task": "Look."}))
    assert model.stalled.wait(30)
    reply.cancel()
    assert model.hung_up.wait(5) and len(model.requests) == 1


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({}, "LOOM_MODEL"),
        ({"model.editor": "haiku"}, "is not known"),
        ({"model.editor": "openai:x"}, "OPENAI_API_KEY"),
    ],
)
def test_nothing_is_spent_unasked(project, monkeypatch, settings, said):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    with Server(tools=TOOLS, project=project, settings=settings).start() as running:
        assert said in refused(running, "not_configured", "sub_agent", task="Look.")


def test_the_router_itself_keeps_a_scoped_call_to_reading(project):
    @tool(isolation="thread")
    def confined(ctx: Context, name: str, arguments: dict) -> str:
        return ctx.host.call(name, arguments, scope=".").unwrap()

    with Server(tools=[*TOOLS, confined], project=project).start() as running:
        for name, arguments in ("file_write", {"path": "a", "content": ""}), ("sub_agent", {}):
            refused(running, "denied", "confined", name=name, arguments=arguments)
    assert not os.listdir(project)
