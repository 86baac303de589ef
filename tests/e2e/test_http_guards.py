"""Each guard refuses what it should, and lets ordinary work through."""

import os
import socket
import ssl
import subprocess
from pathlib import Path

import psutil
import pytest
from starlette.responses import Response

from loom import Server
from loom.errors import SettingsError
from loom.transports import Http
from loom.transports.http import listener
from loom.transports.http.guards import Guard, RateLimit
from support.command import run_loom
from support.unruly_server import echo
from support.web import TOKEN, Web, messages, serving
from support.wire import NEW, OLD, lines

LIMIT = 32 << 20


@pytest.fixture
def start(project):
    """Starts a server with the given options, and gives its transport."""
    started = []

    def start(**options):
        http = Http(**{"port": 0, "token": TOKEN, **options})
        started.append(Server(tools=[echo], project=project).start(http))
        return http

    yield start
    for running in started:
        running.stop()


@pytest.fixture
def as_if_remote(monkeypatch):
    """The server listens on loopback, but holds itself to the rules for any other address."""
    monkeypatch.setattr(listener, "is_loopback", lambda _: False)


@pytest.fixture
def certificate(tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-out", cert, "-keyout", key], check=True)
    return cert, key


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_every_request_needs_the_whole_token(start, revision):
    web = Web(start().url, revision)
    for wrong in "", "Bearer", f"Bearer {TOKEN[:-1]}", f"Bearer {TOKEN}é", f"Basic {TOKEN}", TOKEN:
        assert web.status(Authorization=wrong) == 401
    assert web.status(Authorization=f"bearer {TOKEN}") == 200
    del web.headers["Authorization"]
    for method in "GET", "POST", "DELETE":
        with web.post(None, method=method) as response:
            assert response.status == 401
            assert response.headers["www-authenticate"].startswith("Bearer")


def test_a_token_is_made_for_its_owner_alone_and_kept(start, capsys):
    http = start(token=None)
    file = Path(http.token_file)
    token, said = file.read_text().strip(), capsys.readouterr().err
    assert file.stat().st_mode & 0o777 == 0o600
    assert str(file) in said and token not in said
    assert Web(http.url, token=None).status() == 401
    assert Web(http.url, token=token).status() == 200
    assert Web(start(token=None).url, token=token).status() == 200
    file.chmod(0o644)
    with pytest.raises(SettingsError, match="open to other users"):
        Http(port=0).open(None)


def test_a_token_that_is_set_is_required_even_if_none_need_be(start):
    assert Web(start(allow_unauthenticated=True).url, token=None).status() == 401


def test_the_token_reaches_no_log_and_no_worker(project, tmp_path):
    log = tmp_path / "calls.jsonl"
    with serving(project, "--http", "--port", 0, "--log-level", "debug", "--log", log) as server:
        web = Web(server.url)
        variables = web.call("shell", command="env")
        assert "PATH=" in variables and TOKEN not in variables
        assert web.status(Authorization=f"Basic {TOKEN}") == 401
        children = psutil.Process(server.process.pid).children(recursive=True)
        assert children and TOKEN not in str([c.as_dict(["environ", "cmdline"]) for c in children])
        server.process.terminate()
        server.process.wait(20)
        assert "shell" in log.read_text() and TOKEN not in log.read_text() + server.output()


@pytest.mark.parametrize("token", [TOKEN, None])
def test_host_and_origin_are_checked_with_or_without_a_token(start, token):
    allowed = {"allowed_hosts": ["Loom.test"], "allowed_origins": ["https://app.test/"]}
    web = Web(start(token=token, allow_unauthenticated=True, **allowed).url, token=token)
    port = web.url.port
    for host in f"localhost:{port}", f"[::1]:{port}", "LOCALHOST:1", "loom.test":
        assert web.status(Host=host) == 200
    for host in "other.test", "localhost.other.test", "localhost@other.test", "192.0.2.1", "":
        assert web.status(Host=host) == 421
    for origin in f"http://127.0.0.1:{port}", f"http://localhost:{port}", "https://app.test":
        assert web.status(Origin=origin) == 200
    for origin in f"http://other.test:{port}", "http://localhost:1", "http://app.test", "null", "":
        assert web.status(Origin=origin) == 403


def test_a_body_may_be_32_mib_and_no_more(start):
    web = Web(start().url)
    full = lines(web.request("tools/list")).encode().ljust(LIMIT)
    headers = {"Mcp-Method": "tools/list"}
    with web.post(full, headers) as response:
        assert response.status == 200
    for body in full + b" ", iter([full, b" "]):
        with web.post(body, headers) as response:
            assert response.status == 413
            assert "32 MiB" in next(messages(response))["error"]["message"]
    assert web.status() == 200


def test_too_many_requests_get_429_and_strangers_spend_nothing(start):
    web = Web(start(rate_limit=0.001).url)
    assert web.status(Authorization="") == 401
    assert web.status() == 200
    with web.post(web.request("tools/list"), {"X-Forwarded-For": "192.0.2.1"}) as response:
        assert response.status == 429 and int(response.headers["retry-after"]) > 0


async def first_answer(app, **scope):
    sent = []

    async def send(message):
        sent.append(message)

    await app(scope, None, send)
    return sent[0]


@pytest.mark.anyio
async def test_each_address_has_its_own_allowance_which_refills():
    now = 0
    app = RateLimit(Response(), 2, clock=lambda: now)

    async def statuses(*addresses):
        return [(await first_answer(app, type="http", client=(a, 1)))["status"] for a in addresses]

    assert await statuses(*"aaab") == [200, 200, 429, 200]
    now = 0.5
    assert await statuses(*"aa") == [200, 429]
    now = 100
    assert await statuses(*"aaa") == [200, 200, 429]


@pytest.mark.anyio
async def test_the_guard_wraps_any_app_and_its_websockets():
    app, host = Guard(Response(status_code=204), TOKEN), (b"host", b"localhost")
    token = (b"authorization", f"Bearer {TOKEN}".encode())
    assert (await first_answer(app, type="http", headers=[host, token]))["status"] == 204
    assert (await first_answer(app, type="http", headers=[host, host, token]))["status"] == 421
    assert (await first_answer(app, type="websocket", headers=[host]))["type"] == "websocket.close"


@pytest.mark.parametrize(
    ("options", "repair"),
    [
        ({"token": TOKEN}, "pass --allow-remote"),
        ({"allow_remote": True}, "needs a token"),
        ({"allow_remote": True, "allow_unauthenticated": True}, "loopback only"),
    ],
)
def test_another_host_needs_consent_and_a_token(as_if_remote, options, repair):
    with pytest.raises(SettingsError, match=repair):
        Http(port=0, **options).open(None)


def test_another_host_is_served_with_a_warning_and_still_guarded(as_if_remote, start, capsys):
    web = Web(start(allow_remote=True).url)
    assert "without TLS" in capsys.readouterr().err
    assert web.status(Host="192.0.2.1:4000") == 200
    assert web.status(Host="other.test") == 421
    assert web.status(Host="192.0.2.1:4000", Origin="http://192.0.2.2:4000") == 403
    assert web.status(Authorization="") == 401


def test_tls_serves_https_only_and_earns_no_warning(as_if_remote, start, certificate, capsys):
    cert, key = certificate
    url = start(allow_remote=True, tls_cert=cert, tls_key=key).url
    assert url.startswith("https://") and "warning" not in capsys.readouterr().err
    with pytest.raises(ConnectionError):
        Web(url).status()
    assert Web(url, tls=ssl.create_default_context(cafile=cert)).call("echo", text="hi") == "hi"


@pytest.mark.parametrize(
    ("options", "repair"),
    [
        ({"token": "short"}, "32 or more"),
        ({"token": ""}, "32 or more"),
        ({"port": 70000}, "not a port"),
        ({"rate_limit": 0}, "above 0"),
        ({"grace": -1}, "0 or more"),
        ({"allowed_hosts": ["http://a.test"]}, "not a host"),
        ({"allowed_hosts": "a.test"}, "are lists"),
        ({"allowed_origins": ["*"]}, "not an origin"),
        ({"tls_cert": __file__}, "and its key"),
        ({"tls_cert": __file__, "tls_key": "missing.pem"}, "Cannot read missing.pem"),
        ({"tls_cert": os.devnull, "tls_key": os.devnull}, "PEM certificate"),
    ],
)
def test_a_bad_option_is_refused_with_its_repair(options, repair):
    with pytest.raises(SettingsError, match=repair):
        Http(**{"port": 0, **options}).open(None)


def test_a_busy_port_is_one_line(project):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run_loom(project, "mcp", "--http", "--port", port)
    said = f"loom: Port {port} is in use. Stop what holds it, or choose another --port.\n"
    assert (done.returncode, done.stderr) == (2, said)


def test_a_flag_for_http_is_refused_on_stdio(project):
    done = run_loom(project, "mcp", "--port", 0)
    assert (done.returncode, done.stderr) == (2, "loom: --port is for HTTP. Add --http.\n")
