"""Named tokens on `loom mcp --http`: each sees and does only what it was given."""

import hashlib
import json
import re
import sys
from pathlib import Path

import pytest

from loom import Http, Server, Token
from loom.errors import SettingsError
from loom.project.sandbox import kernel
from loom.services.gateway import uris
from support.command import run_loom
from support.home import move_into
from support.repos import git
from support.waiting import until
from support.web import TOKEN, Web, serving
from support.wire import NEW, OLD

LIMITS = {
    "reader": "read_only = true",
    "narrow": 'tools = ["file_read", "server_info", "relay", "up_get_*"]',
    "local": 'tools = ["file_*"]',
    "one": "",
    "two": "",
}
MODULE = '''
from loom import Context, tool

@tool(read_only=True)
def relay(ctx: Context, name: str, path: str = "") -> str:
    """Call a tool, or say where the sandbox lets this process write."""
    if name == "grants":
        return " ".join(ctx.settings.writable)
    return ctx.call(name, path=path, **({"content": "x"} if name == "file_write" else {}))
'''
UPSTREAM = Path(__file__).parents[1] / "support/upstream_server.py"


def secret(name):
    return f"{name}-{TOKEN}"


def entry(name, limits=""):
    return f'[{name}]\nsha256 = "{hashlib.sha256(secret(name).encode()).hexdigest()}"\n{limits}\n'


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    top = tmp_path_factory.mktemp("tokens").resolve()
    project, config = top / "project", top / ".config/loom"
    config.mkdir(parents=True)
    project.mkdir()
    (project / "a.txt").write_text("apple\n")
    (config / "mine.py").write_text(MODULE)
    (config / "config.toml").write_text(
        '[tools]\nmodules = ["mine.py"]\n[[mcp.servers]]\nname = "up"\nexpose = "search"\n'
        f'command = "{sys.executable}"\nargs = ["{UPSTREAM}", "stdio"]\n'
    )
    file, log = config / "tokens.toml", top / "calls.jsonl"
    file.write_text("".join(entry(name, limits) for name, limits in LIMITS.items()))
    file.chmod(0o644)
    flags = "--transport", "http", "--port", 0, "--tokens", file, "--log", log, "-v"
    with pytest.MonkeyPatch.context() as patch:
        move_into(top, patch)
        git(project, "init", "-q")
        with serving(project, *flags) as server:
            server.project, server.file, server.log = project, file, log
            server.web = lambda name, revision=NEW: Web(server.url, revision, secret(name))
            owner = Web(server.url)
            until(lambda: "up_echo" in owner.call("mcp_search"), 60)
            until(lambda: "relay" in listed(owner), 60)
            yield server


def listed(web):
    return {tool["name"]: tool for tool in web.ask("tools/list")["result"]["tools"]}


@pytest.mark.parametrize("revision", [OLD, NEW])
def test_a_token_is_shown_only_its_own_tools(server, revision):
    local = server.web("local", revision)
    assert set(listed(local)) == {"file_read", "file_write", "file_edit", "file_search"}
    assert "shell" not in str(local.ask("tools/call", name="shel"))
    assert local.call("shell", command="true").startswith("error[denied]")
    guide = local.ask("resources/read", uri="loom://guide")["result"]["contents"][0]["text"]
    assert "file_edit" in guide and "shell" not in guide
    assert listed(server.web("one", revision)) == listed(Web(server.url, revision))


def test_a_read_only_token_gets_the_reading_forms_and_changes_nothing(server):
    reader, tools = server.web("reader"), listed(server.web("reader"))
    assert not {"shell", "file_write", "execute_plan", "undo", "claim"} & set(tools)
    assert "commit" not in tools["git"]["inputSchema"]["properties"]["operation"]["enum"]
    assert "read-only" in reader.ask("server/discover")["result"]["instructions"]
    assert "a.txt" in reader.call("git", operation="status")
    create = {"op": "file.create", "path": "new.txt", "content": "x"}
    for answer in (
        reader.call("git", operation="add", args={"files": ["a.txt"]}),
        reader.call("execute_plan", operations=[create]),
        reader.call("undo"),
        reader.call("relay", name="file_write", path="new.txt"),
    ):
        assert answer.startswith("error[read_only]")
    assert git(server.project, "status", "--short").split() == ["??", "a.txt"]
    assert "error" not in server.web("one").call("git", operation="add", args={"files": ["a.txt"]})


def test_a_nested_call_has_the_limits_of_the_call_above(server):
    narrow = server.web("narrow")
    assert "apple" in narrow.call("relay", name="file_read", path="a.txt")
    assert narrow.call("relay", name="directory_list", path=".").startswith("error[denied]")


def test_the_gateway_finds_and_calls_only_what_the_token_covers(server):
    narrow, reader = server.web("narrow"), server.web("reader")
    assert {"mcp_search", "mcp_call"} <= listed(narrow).keys() & listed(reader).keys()
    found = narrow.call("mcp_search").split()
    assert found and all(name.startswith("up_get_") for name in found)
    answer = narrow.ask("tools/call", name="mcp_call", arguments={"name": found[0]})
    assert not answer["result"].get("isError")
    assert narrow.call("mcp_call", name="up_echo").startswith("error[denied]")
    assert "up_echo" not in narrow.call("mcp_call", name="up_ecko")
    refused = narrow.ask("resources/read", uri=uris.ours("up", "file:///a"))
    assert refused["error"]["message"].startswith("error[denied]")
    assert reader.call("mcp_search") == "up_echo"
    assert reader.call("mcp_call", name="up_grow").startswith("error[read_only]")


def test_a_session_is_its_callers_alone(server):
    one, owner = server.web("one", OLD), Web(server.url, OLD)
    for session, token in (one, secret("two")), (one, TOKEN), (owner, secret("one")):
        assert session.status(Authorization=f"Bearer {token}") == 404
        assert session.status() == 200


def test_a_job_and_its_output_are_its_callers_and_the_owners(server):
    one, two, reader = map(server.web, ("one", "two", "reader"))
    started = one.call("shell", command="echo private; exec cat", background=True)
    job = re.search(r"job: (\d+)", started)[1]
    assert two.call("shell_job", action="list").startswith("No jobs")
    assert two.call("shell_job", action="stop", job=job).startswith("error[not_found]")
    info = json.loads(reader.call("server_info"))
    assert "private" not in str(info) and (info["caller"], info["read_only"]) == ("reader", True)
    kept = re.search(r"/\S+\.log", two.call("shell", command="seq 100000"))[0]
    assert "99999" in two.call("content_search", pattern="^99999$", path=kept)
    scratch = str(Path(kept).parents[1])
    for answer in (
        reader.call("directory_list", path=scratch),
        reader.call("content_search", pattern="private", path=scratch),
        reader.call("file_read", path=f"{scratch}/job-{job}-0.log"),
    ):
        assert "is no kept output" in answer
    assert "private" in Web(server.url).call("shell_job", action="list")
    assert "stopped" in one.call("shell_job", action="stop", job=job)


def test_the_log_names_the_caller_and_no_token(server):
    server.web("local").call("undo")

    def calls():
        return server.log.read_text().splitlines()

    wanted = {"tool": "undo", "error": "denied", "caller": "local"}.items()
    until(lambda: any(wanted <= json.loads(line).items() for line in calls()))
    assert TOKEN not in server.log.read_text() + server.output()


def test_a_change_to_the_file_applies_to_the_next_request(server):
    before = server.file.read_text()
    try:
        server.file.write_text(f"\ufeff{before}{entry('late')}", newline="\r\n")
        late = server.web("late", OLD)
        assert "shell" in listed(late)
        server.file.write_text(before + entry("late", "tools = []"))
        assert not listed(late)
        server.file.write_text(before + "[late")
        assert (late.status(), Web(server.url).status()) == (503, 200)
        assert until(lambda: "not valid TOML" in server.output())
    finally:
        server.file.write_text(before)
    assert late.status() == 401


def test_deleting_a_token_ends_its_open_streams(server):
    before = server.file.read_text()
    try:
        server.file.write_text(before + entry("late"))
        streams = [server.web("late", revision).listen() for revision in (OLD, NEW)]
    finally:
        server.file.write_text(before)
    for stream in streams:
        with stream:
            assert b'"error"' not in stream.read()


@pytest.mark.skipif(bool(kernel.missing()), reason="needs a sandbox")
def test_a_read_only_tokens_process_is_not_granted_the_project(server):
    def granted(name):
        return str(server.project) in server.web(name).call("relay", name="grants").split()

    assert [granted(name) for name in ("one", "reader", "one")] == [True, False, True]


@pytest.mark.parametrize(
    ("text", "repair"),
    [
        (f'ci = "{TOKEN}"', r"write each as \[NAME\]"),
        (f'[ci]\ntoken = "{TOKEN}"', "chmod 600"),
        (entry("ci", "readonly = true"), "Did you mean 'read_only'"),
        (entry("ci", 'read_only = "false"'), "true or false"),
        (entry("ci", 'tools = "shell"'), "a list of names"),
        (entry("ci") + entry("ci").replace("[ci]", "[cd]"), "same token as ci"),
        (f'[ci]\nsha256 = "{TOKEN}"', "64 hex digits"),
        ("[ci]", "either `token` or `sha256`"),
        (None, "cannot be read"),
    ],
)
def test_a_bad_file_is_refused_with_its_repair_and_no_token(tmp_path, text, repair):
    file = tmp_path / "tokens.toml"
    if text:
        file.write_text(text)
        file.chmod(0o644)
    with pytest.raises(SettingsError, match=repair) as refused:
        Http(port=0, tokens=file).open(None)
    assert TOKEN not in str(refused.value)


def test_tokens_that_would_not_hold_are_refused(project):
    with pytest.raises(SettingsError, match="in the project"):
        Server(project=project).start(Http(port=0, tokens=project / "tokens.toml"))
    for tokens, repair in (
        ([Token("ci", "short")], "32 or more"),
        ([Token("ci", TOKEN, read_only=True)], "same token as the server's owner"),
        ([TOKEN], "list of Token"),
        (Token("ci", TOKEN), r"Put \[ \] around"),
    ):
        with pytest.raises(SettingsError, match=repair):
            Http(port=0, token=TOKEN, tokens=tokens).open(None)
    assert TOKEN not in repr(Http(tokens=[Token("ci", TOKEN)]))


def test_transport_stdio_outweighs_the_setting(project):
    (project / ".loom.toml").write_text('[mcp]\ntransport = "http"\n')
    refused = run_loom(project, "mcp", "--transport", "stdio", "--port", "0")
    assert "--port is for HTTP" in refused.stderr
