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
from support.scripted_model import STALL, Cut, Refusal, ScriptedModel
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
            running.call(SEARCH[0], **SEARCH[1])  # A cold start would count against timeout_ms.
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


@pytest.mark.long_after_first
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


@pytest.mark.parametrize(
    ("tokens", "repair"), [(4096, "max_output_tokens = 4096"), (90, "a larger context")]
)
def test_an_answer_that_was_cut_names_the_limit_that_cut_it(agent, tokens, repair):
    model, running = agent
    model.play(Cut("It is in the mi", tokens))
    said = running.call("sub_agent", task="Look.")
    assert said.startswith("It is in the mi\n[loom] the model's answer was cut") and repair in said
    model.play(Cut("", tokens))
    assert repair in refused(running, "unavailable", "sub_agent", task="Look.")


def test_a_spent_quota_is_not_taken_for_a_rate_limit(agent):
    model, running = agent
    spend_limit = {"error_code": "enforced_spend_limit_reached"}
    errors = {
        "openai": {"type": "insufficient_quota", "code": "insufficient_quota"},
        "anthropic": {"type": "rate_limit_error", "details": spend_limit},
    }
    model.play(Refusal(429, {"message": "No.", **errors[model.provider]}))
    said = refused(running, "unavailable", "sub_agent", task="Look.")
    assert "Add credit" in said and "later" not in said and len(model.requests) == 1


@pytest.mark.parametrize(("status", "kind"), [(429, "busy"), (503, "unavailable")])
def test_a_wait_that_the_run_has_no_time_for_is_reported_at_once(agent, status, kind):
    model, running = agent
    model.play(SEARCH, Refusal(status, {"message": "Wait."}, {"retry-after": "55"}))
    said = refused(running, kind, "sub_agent", task="Look.")
    assert "Try again in 55 s" in said and "src/a.py:2" in said and len(model.requests) == 2


def test_lookups_are_cut_until_they_fit_the_models_context(agent, started):
    model, running = agent
    write(started[2], {"long": "a line of some length\n" * 600})
    errors = {
        "openai": {"code": 400, "type": "exceed_context_size_error", "message": "Too long."},
        "anthropic": {"type": "invalid_request_error", "message": "prompt is too long"},
    }
    full = Refusal(400, errors[model.provider])
    read = "file_read", {"path": "long"}
    model.play(read, lambda _: full if len(model.heard) > 7000 else "Done.")
    said = running.call("sub_agent", task="Look.")
    assert said.startswith("Done.\n[loom] the model's context was full")
    assert "100\\ta line" in model.heard and "[loom] cut" in model.heard
    model.play(read, full)
    assert "a larger context" in refused(running, "unavailable", "sub_agent", task="Look.")


def test_an_answer_with_no_lookup_behind_it_is_called_a_guess(agent):
    model, running = agent
    model.play("It is 30.")
    said = running.call("sub_agent", task="Look.")
    assert "a guess" in said and "native_tools = false" in said


def test_citations_that_do_not_exist_are_named_even_in_a_run_that_was_stopped(agent):
    model, running = agent
    model.play(SEARCH, "See src/a.py:2, src/a.py:3 and lib/c.py:1.")
    assert running.call("sub_agent", task="Look.").split("\n")[1] == (
        "[loom] cited, but not there: src/a.py:3 (the file has 2 lines), lib/c.py:1 (no such file)"
    )
    model.play("See src/a.py:3.", tokens=6000)
    said = running.call("sub_agent", task="Look.")
    assert "stopped at" in said and "not there: src/a.py:3" in said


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
