"""Logging in to an upstream. The first test uses the installed command throughout."""

import http.client
import json
import os
import socket
import stat
import subprocess
import sys
import time
import webbrowser
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, build_opener

import pytest

from loom import Server
from loom.cli import main
from loom.cli.doctor import upstreams
from loom.project.settings import trust
from loom.project.settings.load import load
from loom.project.settings.places import logins_folder
from support.authorization import Provider
from support.calls import refused
from support.command import LOOM, SERVE, run_loom
from support.repos import write
from support.upstreams import configure, relayed, toml
from support.waiting import until
from support.wire import OLD, Wire, text_of

RUN_LOGIN = "Run `loom servers login docs` in a terminal."


@pytest.fixture
def provider(monkeypatch, home):
    # Each OAuth request loads a file of certificates whole, but a folder of them only on need.
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.setenv("SSL_CERT_DIR", str(home))
    with Provider() as provider:
        configure({"name": "docs", "url": provider.url})
        yield provider


@pytest.fixture
def servers(project, monkeypatch, capsys):
    """`loom servers` in this process, with a browser that follows redirects. Gives its output."""
    monkeypatch.chdir(project)
    monkeypatch.setenv("BROWSER", "any")
    monkeypatch.setattr(webbrowser, "open", lambda url: build_opener(ProxyHandler({})).open(url))

    def run(*arguments, code=0):
        returned, said = main(["servers", *arguments]), "".join(capsys.readouterr())
        assert returned == code, said
        return said

    return run


def log_in_by_pasting(project):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    command = [LOOM, "servers", "login", "docs", "--no-browser"]
    with subprocess.Popen(command, cwd=project, text=True, **pipes) as login:
        try:
            page = urlsplit(next(line for line in login.stdout if line.startswith("http")).strip())
            elsewhere = http.client.HTTPConnection(page.netloc)
            elsewhere.request("GET", f"{page.path}?{page.query}")
            address = elsewhere.getresponse().headers["Location"]
            print(address[:-4], "http://[", address, sep="\r\n", file=login.stdin, flush=True)
            said = login.stdout.read()
            assert login.wait() == 0, said
            return said
        finally:
            login.kill()


def test_a_login_from_first_refusal_to_logout(project, provider, monkeypatch):
    opened = project / "opened"
    monkeypatch.setenv("BROWSER", f"{sys.executable} -c \"open('{opened}','w')\" %s")
    with Wire(project, command=(*SERVE, "-v"), revision=OLD) as first:
        assert not relayed(first)
        until(lambda: RUN_LOGIN in first.stderr(), 30)
        assert RUN_LOGIN in first.call("server_info")
        assert (
            "(needs a login: run `loom servers login docs`)" in run_loom(project, "servers").stdout
        )

        provider.next_lifetime = 2
        said = log_in_by_pasting(project)
        assert said.count("That is not where this login ended") == 2
        assert "Logged in to docs.\ndocs: ok, 3 tools" in said
        first.expect(lambda message: message.get("method") == "notifications/tools/list_changed")
        for path in logins_folder(), *logins_folder().rglob("*"):
            assert stat.S_IMODE(path.stat().st_mode) == (0o700 if path.is_dir() else 0o600)

        # A new process knows when the token expires, and where to refresh it.
        expiry = provider.issued_at + 2
        until(lambda: time.time() > expiry)
        with Wire(project) as second:
            assert second.call("docs_scopes") == first.call("docs_scopes") == "read"
            assert provider.events == ["authorization_code", "refresh_token"]

            # Both are refused before either has a new token. A second refresh would end the grant.
            provider.before_refresh = lambda: until(
                lambda: provider.events.count("rejected") > 1, 20
            )
            provider.access.clear()
            calls = [(wire, wire.begin("docs_scopes")) for wire in (first, second)]
            assert [text_of(wire.answer(id)) for wire, id in calls] == ["read", "read"]
            assert sorted(provider.events[2:]) == ["refresh_token", "rejected", "rejected"]

        assert first.refused("command_failed", "docs_blab").endswith("Not with ***.")
        assert "login docs --oauth-scope=write`" in first.refused("unavailable", "docs_write")
        said += (logout := run_loom(project, "servers", "logout", "docs").stdout)
        assert logout == "Logged out of docs. The tokens were revoked and deleted.\n"
        assert not provider.refresh and not logins_folder().exists()
        assert RUN_LOGIN in first.refused("unavailable", "docs_scopes")
        said += first.stderr() + first.call("server_info")
    assert not any(token in said for token in provider.issued)
    assert not opened.exists()


def test_a_registered_client_logs_in_and_asks_for_more(project, provider, servers, monkeypatch):
    with Server(project=project).start() as loom:
        assert RUN_LOGIN in refused(loom, "unavailable", "docs_scopes")
        refused(loom, "not_found", "dogs_scopes")
    provider.registers = False
    assert "loom servers add docs --client-id ID" in servers("login", "docs", code=1)
    assert not logins_folder().exists()

    monkeypatch.setenv("CLIENT_SECRET", "hunter2-hunter2")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        uri = f"http://127.0.0.1:{taken.getsockname()[1]}/back"
        provider.clients["mine"] = "hunter2-hunter2", uri
        client = "--client-id", "mine", "--client-secret", "${CLIENT_SECRET}"
        servers("add", "docs", *client, "--redirect-uri", uri, "--oauth-scope", "profile")
        assert "Could not listen for the callback" in servers("login", "docs", code=1)
    servers("login", "docs")
    with Server(project=project).start() as loom:
        provider.access.clear()
        assert loom.call("docs_scopes") == "profile"
        refused(loom, "unavailable", "docs_write")
        servers("login", "docs", "--oauth-scope=write")
        assert loom.call("docs_write") == "profile write"
    files = filter(os.path.isfile, logins_folder().rglob("*"))
    assert not any(b"hunter2" in file.read_bytes() for file in files)


def test_a_refresh_that_fails_says_whether_to_log_in(project, provider, servers):
    servers("login", "docs")
    provider.consents = False
    assert "access_denied" in servers("login", "docs", code=1)
    assert "docs: ok" in servers("test")

    provider.access.clear()
    provider.refresh.clear()
    [finding] = upstreams.check(load(project).settings, project)
    assert finding.state == "FAIL" and finding.text.endswith(f"'invalid_grant'). {RUN_LOGIN}")
    assert json.loads(servers("get", "docs", "--json"))["login"].startswith("needs a login")

    provider.consents = True
    servers("login", "docs")
    provider.access.clear()
    provider.is_up = False
    assert "The login is kept. Try again later." in servers("test", code=1)
    assert "(logged in)" in servers()
    assert "Its login is kept" in servers("remove", "docs")
    assert "deleted, but its server did not revoke them" in servers("logout", "docs")
    assert not logins_folder().exists()


def test_a_project_that_changes_the_url_gets_no_token_and_no_secret(project, provider, servers):
    servers("login", "docs")
    servers("add", "docs", "--client-id", "mine", "--client-secret", "hunter2-hunter2")
    assert "hunter2" not in servers("get", "docs")
    write(project, {".loom.toml": toml({"name": "docs", "url": f"{provider.url}/other"})})
    trust.approve(project, load(project).sensitive)
    assert RUN_LOGIN in servers("test", code=1)
    assert {token for path, token in provider.presented if path == "/mcp/other"} == {""}
    assert load(project).settings.mcp.servers[0].oauth.client_secret is None


@pytest.mark.parametrize("name", ["oauth.sqlite3", "login.json"])
def test_a_damaged_store_names_its_repair(provider, servers, name):
    servers("login", "docs")
    next(logins_folder().rglob(name)).write_text("damaged" * 100)
    assert "`loom servers logout docs`" in servers("test", code=1)
    servers("logout", "docs")
    assert "docs: ok" in servers("login", "docs")


def test_what_cannot_log_in_is_told_why(project, servers):
    configure({"name": "local", "command": "true"})
    assert "Only a server with a URL logs in" in servers("login", "local", code=2)
    assert "There is no server '../..'" in servers("logout", "../..", code=2)
    assert servers("logout", "local") == "local has no login.\n"
    write(project, {".loom.toml": toml({"name": "theirs", "url": "http://127.0.0.1:9/mcp"})})
    assert "loom trust" in servers("login", "theirs", code=1)
    assert "loopback" in servers("add", "theirs", "--redirect-uri", "https://a.test/b", code=2)


def test_an_editors_client_is_imported(project, servers):
    oauth = {"clientId": "mine", "callbackPort": 8765, "scopes": "a b", "audience": "x"}
    entry = {"url": "http://127.0.0.1:9/mcp", "oauth": oauth}
    write(project, {"mcp.json": json.dumps({"mcpServers": {"docs": entry}})})
    assert "not carried over: oauth.audience" in servers("import", "mcp.json")
    assert json.loads(servers("get", "docs", "--json"))["oauth"] == {
        "client_id": "mine",
        "scopes": ["a", "b"],
        "redirect_uri": "http://localhost:8765/callback",
    }
