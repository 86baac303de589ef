"""Clients that stall cost the server nothing that others need."""

import socket
from contextlib import ExitStack

import pytest

from loom import Server
from loom.transports import Http
from loom.transports.http import connections
from support.command import SERVE
from support.repos import write
from support.unruly_server import echo
from support.web import TOKEN, Web, messages, serving

HEAD = b"POST /mcp HTTP/1.1\r\nHost: localhost\r\n"
BODY = HEAD + f"Authorization: Bearer {TOKEN}\r\nContent-Length: 9\r\n\r\n{{".encode()


def stall(web, count, stack):
    """Connections that stop before a request, in its head and in its body, in turn."""
    address = web.url.hostname, web.url.port
    clients = [stack.enter_context(socket.create_connection(address, 20)) for _ in range(count)]
    for index, client in enumerate(clients):
        client.sendall((b"", HEAD, BODY)[index % 3])
    return clients


@pytest.mark.long
def test_more_stalled_clients_than_descriptors_are_dropped_and_others_are_served(project):
    write(project, {"a": "text\n"})
    command = ("sh", "-c", 'ulimit -n 256; exec "$@"', "sh", *SERVE)
    with serving(project, "--http", "--port", 0, command=command) as server, ExitStack() as stack:
        web = Web(server.url)
        waiting = "until [ -e go ]; do sleep 0.05; done; echo done"
        in_flight = web.submit(web.tool_call("shell", command=waiting))
        stack.callback(in_flight.close)
        clients = stall(web, 270, stack)
        assert web.call("file_read", path="a") == "text\n"
        assert [client.recv(1) for client in clients[:100]] == [b""] * 100
        write(project, {"go": ""})
        assert "done" in str(list(messages(in_flight.getresponse()))[-1]["result"])
        assert server.output().count("Stalled ones are dropped") == 1
        assert len(server.output()) < 1000


def test_a_client_is_dropped_for_silence_within_a_request_but_not_between_two(project, monkeypatch):
    monkeypatch.setattr(connections, "STALL_SECONDS", 0.3)
    http = Http(port=0, token=TOKEN)
    with Server(tools=[echo], project=project).start(http), ExitStack() as stack:
        web = Web(http.url)
        idle = web.submit(web.request("tools/list"))
        stack.callback(idle.close)
        idle.getresponse().read()
        assert [client.recv(1) for client in stall(web, 3, stack)] == [b""] * 3
        idle.request("GET", "/")
        assert idle.getresponse().status == 401
