"""A service is one folder and one line in a list. This file stands for that folder."""

import itertools
import os

import pytest

from loom import Context, Server, ToolError, tool
from loom.app.services import SERVICES
from loom.dispatch.service import FOR_EVER, Service
from loom_supervisors import Actor, Address, ChildSpec
from loom_tools.api.requests import Request

NEXT_TICKET = Request("next_ticket", str)


class Counter(Actor):
    def on_start(self):
        self.numbers = itertools.count(1)

    def on_call(self, queue, reply):
        reply.set_result(f"{queue}-{next(self.numbers)}")


class Tickets(Service):
    def __init__(self, project):
        self.address, self.project = Address(), project

    def child_spec(self):
        return ChildSpec("tickets", Counter, address=self.address, backoff=FOR_EVER)

    def handlers(self):
        return [NEXT_TICKET.handled_by(self.next_ticket)]

    def describe(self):
        return {"tickets": self.project.root.name}

    def next_ticket(self, call, queue):
        if not queue:
            raise ToolError("Name a queue.")
        return self.address.wait().ask(queue)


@tool(sandboxed=True)
def ticket(ctx: Context, queue: str, path: str) -> str:
    """Take a ticket, and write it to a file."""
    number = NEXT_TICKET.ask(ctx.host, queue)
    try:
        with open(path, "w") as file:
            file.write(number)
    except PermissionError:
        return f"{number} was not written"
    return number


@pytest.fixture
def running(project, monkeypatch):
    from loom import ServerInfo

    monkeypatch.setattr("loom.app.tree.SERVICES", [*SERVICES, lambda it: Tickets(it.project)])
    with Server(tools=[ticket, ServerInfo], project=project).start() as running:
        yield running


def test_a_sandboxed_tool_uses_a_new_service(running, project):
    assert running.call("ticket", queue="a", path=str(project / "f")) == "a-1"
    assert (project / "f").read_text() == "a-1"
    with pytest.raises(ToolError, match="Name a queue"):
        running.call("ticket", queue="", path="f")
    if not running.call("server_info")["sandbox"]["active"]:
        pytest.skip("needs a sandbox")
    outside = os.path.join(os.path.dirname(__file__), "ticket")
    assert running.call("ticket", queue="a", path=outside) == "a-2 was not written"


def test_a_new_service_is_supervised_and_reported(running):
    [service] = [each for each in running.supervisor.dispatcher.services if type(each) is Tickets]
    running.call("ticket", queue="a", path="f")
    service.address.wait().kill()
    assert running.call("ticket", queue="b", path="f") == "b-1"
    info = running.call("server_info")
    [services] = [node for node in info["tree"]["children"] if node["id"] == "services"]
    assert info["tickets"] == "proj"
    assert {node["id"]: node["restarts"] for node in services["children"]}["tickets"] == 1


def test_only_a_process_can_be_sandboxed():
    with pytest.raises(ValueError, match="Only a process"):
        tool(sandboxed=True, isolation="thread")
