import json
import sys
import tomllib

import pytest

from loom import SettingsError
from loom.cli import main
from loom.cli.config_file import ConfigFile
from loom.project.settings.load import load
from loom.project.settings.places import user_file
from support.command import run_loom
from support.repos import write
from support.upstreams import configure, local, toml

URL = "http://127.0.0.1:1/mcp"
COMMENTED = "# Café rules\n[mcp]\nsurface = 'core'  # small\n\n# Slow.\n[shell]\ntimeout_ms = 9\n"


@pytest.fixture
def servers(project, monkeypatch, capsys):
    """Runs a `loom servers` command that starts nothing, and gives all that it printed."""
    monkeypatch.chdir(project)

    def servers(*arguments, code=0):
        assert main(["servers", *arguments]) == code
        return "".join(capsys.readouterr())

    return servers


def written(path=None):
    return tomllib.loads((path or user_file()).read_text("utf-8-sig"))["mcp"]["servers"]


@pytest.mark.parametrize(("bom", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_adding_and_removing_keep_the_rest_of_the_file(servers, project, bom, end):
    file, original = project / ".loom.toml", (bom + COMMENTED.replace("\n", end)).encode()
    (project / "real").write_bytes(original)
    (project / "real").chmod(0o640)
    file.symlink_to("real")
    servers("add", "a", "--scope", "project", "-e", "K=é=1", "--", "run", "--env", "--", "-x")
    servers("add", "b", "-H", "X-A: 1", URL, "--scope", "project", "--expose", "search", "--roots")
    assert written(file) == [
        {"name": "a", "command": "run", "args": ["--env", "--", "-x"], "env": {"K": "é=1"}},
        {"name": "b", "url": URL, "headers": {"X-A": "1"}, "roots": True, "expose": "search"},
    ]
    data = file.read_bytes()
    assert data.count(b"[[mcp.servers]]") == 2 and data.count(end.encode()) == data.count(b"\n")
    servers("add", "a", URL, "--force", "--scope", "project")
    assert written(file)[0] == {"name": "a", "url": URL}
    servers("remove", "a")
    servers("remove", "b")
    assert file.read_bytes() == original
    assert file.is_symlink() and file.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("text", ["", "[mcp]\nservers = []\n", "[shell]\nnetwork = false"])
def test_a_new_entry_is_a_table(servers, text):
    write(user_file().parent, {user_file().name: text})
    servers("add", "a", URL)
    assert '[[mcp.servers]]\nname = "a"\n' in user_file().read_text()


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["add", "a", URL], "--force"),
        (["add", "b"], "NAME -- COMMAND"),
        (["add", "b", "npx", "thing"], "NAME -- COMMAND"),
        (["add", "b", "npx", "-y", "thing"], "-y is not an option"),
        (["add", "b", URL, "--", "run"], "or else a command"),
        (["add", "my server", URL], "cannot name a server"),
        (["add", "b", URL, "-H", "hunter2"], "NAME: VALUE"),
        (["add", "b", URL, "-e", "A=1"], "takes --header"),
        (["add", "b", URL, "--transport", "stdio"], "for a command"),
        (["add", "b", URL, "--timeout-ms", "0"], "timeout_ms"),
        (["add", "b", "--", "caf\udce9"], "UTF-8"),
        (["remove", "aa"], "Did you mean 'a'"),
        (["get", "a", "--scope", "project"], "no server 'a' in"),
        (["import", "absent.json"], "Check the path"),
        (["import", "broken"], "line 1"),
        (["import", "other.json"], "has no servers"),
    ],
)
def test_bad_input_gets_one_message_and_changes_nothing(servers, project, arguments, said):
    configure({"name": "a", "url": URL})
    write(project, {"broken": '{"mcp": ', "other.json": "[1]"})
    before = user_file().read_bytes()
    [line] = servers(*arguments, code=2).splitlines()
    assert said in line and "hunter2" not in line and "file_edit" not in line
    assert user_file().read_bytes() == before


def test_transport_stdio_may_be_said_of_a_command(servers):
    servers("add", "a", "--transport", "stdio", "--", "npx", "-y", "thing")
    assert written() == [{"name": "a", "command": "npx", "args": ["-y", "thing"]}]


def test_a_name_in_two_files_is_removed_only_with_a_scope(servers):
    servers("add", "a", URL)
    assert "They merge" in servers("add", "a", URL + "2", "--scope", "local")
    assert json.loads(servers("get", "a", "--json"))["url"] == URL + "2"
    assert "--scope user or --scope local" in servers("remove", "a", code=2)
    servers("remove", "a", "--scope", "local")
    assert servers("list") == f"a  user  {URL}\n"


def test_a_relative_command_is_the_same_program_wherever_loom_starts(servers, repo, monkeypatch):
    write(repo, {"bin/serve": ""})
    monkeypatch.chdir(repo / "bin")
    servers("add", "mine", "--", "./serve")
    servers("add", "ours", "--scope", "project", "--", "./serve")
    commands = [server.command for server in load(repo).settings.mcp.servers]
    assert commands == [str(repo / "bin/serve"), "./bin/serve"]


def test_an_edit_keeps_trust_but_never_grants_it(servers, project):
    for change in ("add", "a", URL), ("add", "b", URL), ("remove", "a"):
        assert "loom trust" not in servers(*change, "--scope", "project")
        assert load(project).trusted
    write(project, {".loom.local.toml": "tools.modules = ['theirs.py']"})
    assert "Run `loom trust`" in servers("add", "c", URL, "--scope", "project")
    servers("remove", "b")
    assert not load(project).trusted and "waits for `loom trust`" in servers("list")


def test_an_untrusted_entry_is_never_started(servers, project):
    theirs = {"name": "a", "command": "touch", "args": ["ran", "\x1b[2J"]}
    write(project, {".loom.toml": toml(theirs)})
    for action in "test", "tools", "resources", "prompts":
        assert "Run `loom trust`" in servers(action, "a", code=1)
    assert "\x1b" not in servers("list") + servers("get", "a")
    configure({"name": "a", "command": "false"})
    assert "Run `loom trust`" in servers("test", "--scope", "project", code=1)
    assert "changes to a are ignored" in run_loom(project, "servers", "test").stderr
    assert not (project / "ran").exists()


@pytest.mark.parametrize(
    "arguments",
    [
        [URL, "-H", "Authorization: Bearer hunter2"],
        [URL, "-H", "X-Api-Key: ${KEY:-hunter2}"],
        ["http://me:hunter2@127.0.0.1:1/"],
        [f"{URL}?v=1&apiKey=hunter2"],
        [f"{URL}/hunter2{'0a' * 16}"],
        ["-e", "DB_PASSWORD=hunter2", "--", "run"],
        ["-e", 'HEADERS={"token": "hunter2"}', "--", "run"],
        ["--", "run", "--token", "hunter2"],
        ["--", "run", "--api-key=hunter2"],
        ["--", "run", "--header", "X-Auth: hunter2"],
        ["--", "run", "ghp_hunter2hunter2"],
    ],
)
def test_a_literal_secret_is_warned_of_and_never_shown(servers, arguments):
    shown = servers("add", "a", "--dry-run", *arguments)
    assert "+[[mcp.servers]]" in shown and not user_file().exists()
    shown += servers("add", "a", *arguments)
    assert "looks like a literal secret" in shown
    shown += servers("list") + servers("get", "a") + servers("list", "--json")
    assert "hunter2" not in shown + servers("remove", "a", "--dry-run")
    assert "hunter2" in user_file().read_text() and user_file().stat().st_mode & 0o077 == 0


def test_variables_and_ordinary_values_are_shown_as_written(servers, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    env = {"AUTH": "Bearer ${KEY}", "PATH": "/bin", "KEY_FILE": "a.pem", "TOKEN": "${NOPE}"}
    flags = [f"--env={key}={value}" for key, value in env.items()]
    assert "literal" not in servers("add", "a", *flags, "--", "npx", "-y", "@a/auth-server@1")
    shown = json.loads(servers("get", "a", "--json"))
    assert shown["env"] == env and shown["state"].startswith("disabled: set NOPE")


@pytest.mark.parametrize(
    "config",
    [
        """{"mcpServers": {"loom": {"command": "/bin/loom", "args": ["mcp"]},
        "my db": {"command": "db", "args": ["-p", 1], "env": {"K": "${K}"}, "timeout": 9},
        "web": {"type": "http", "url": "${U}", "headers": {"A": "é"}, "disabled": true}}}""",
        """\ufeff{"servers": { // mine\r
        "me": {"command": "python", "args": ["-m", "loom", "mcp"]},\r
        "my db": {"command": "db", "args": ["-p", "1"], "env": {"K": "${env:K}"}, "timeout": 9},\r
        "web": {"url": "${input:u}", "headers": {"A": "é"}, "enabled": false},\r
        }}""",
        """{"mcp": {"loom": {"type": "local", "command": ["loom", "mcp"]},
        "my db": {"command": ["db", "-p", "1"], "environment": {"K": "{env:K}"}, "timeout": 9},
        "web": {"type": "remote", "url": "{env:U}", "headers": {"A": "é"}, "enabled": false}}}""",
    ],
    ids=["mcpServers", "servers", "mcp"],
)
def test_every_shape_imports_alike_and_only_once(servers, project, config):
    (project / "theirs").write_bytes(config.encode())
    said = servers("import", "theirs")
    assert "it is Loom itself" in said and "not carried over: timeout" in said
    assert "Nothing was imported" in servers("import", "theirs")
    assert written() == [
        {"name": "my-db", "command": "db", "args": ["-p", "1"], "env": {"K": "${K}"}},
        {"name": "web", "url": "${U}", "headers": {"A": "é"}, "enabled": False},
    ]


def test_an_import_names_what_it_skips_and_takes_the_rest(servers, project):
    bad = [3, {}, {"command": "x", "args": "y"}, {"command": ["{file:k}"]}, {"url": "ws://a"}]
    theirs = {f"bad{n}": each for n, each in enumerate(bad)}
    theirs |= {"taken": {"command": "new"}, "good": {"type": "sse", "url": URL}}
    write(project, {"a.json": json.dumps({"mcp": {"servers": {"x": {"url": URL}}}})})
    write(project, {"b.json": json.dumps({"servers": theirs})})
    servers("add", "taken", "--", "old")
    servers("import", "a.json")
    said = servers("import", "b.json", code=1)
    assert [name for name in theirs if f"{name} is skipped" not in said] == ["good"]
    assert written() == [
        {"name": "taken", "command": "old"},
        {"name": "x", "url": URL},
        {"name": "good", "url": URL, "transport": "sse"},
    ]


def test_test_reports_each_server_and_tools_reads_every_page(project):
    dies = [
        "-c",
        "import sys; sys.exit('bad ' + ' '.join(sys.argv[1:]))",
        "${KEY}",
        "token=hunter3",
    ]
    dead = {"name": "dead", "command": sys.executable, "args": dies}
    configure(local("up"), dead, local("off", enabled=False))
    done = run_loom(project, "servers", "test", env={"KEY": "hunter2"})
    up, dead, off = done.stdout.splitlines()
    assert (done.returncode, done.stderr) == (1, "") and up.startswith("up: ok, 8 tools")
    assert dead.endswith("bad ${KEY} token=***") and "skipped" in off
    assert "get_sum(point, note, tags)" in run_loom(project, "servers", "tools", "up").stdout


def test_a_file_that_changed_since_it_was_read_is_not_overwritten(tmp_path):
    first, second = (ConfigFile(tmp_path / "a.json", empty="{}\n") for _ in range(2))
    first.edit("set", "a", 1)
    second.edit("set", "b", 2)
    first.save()
    with pytest.raises(SettingsError, match="changed meanwhile"):
        second.save()
    assert [json.loads(path.read_text()) for path in tmp_path.iterdir()] == [{"a": 1}]


def test_an_import_for_every_project_keeps_its_paths_in_this_one(servers, project, monkeypatch):
    theirs = {
        "a": {"command": "${workspaceFolder}/run", "args": ["${workspaceFolder}/a.js"]},
        "b": {"command": "./run", "args": ["${workspaceFolder}"]},
        "c": {"command": "./run", "cwd": "${workspaceFolder}"},
        "f": {"command": "x", "env": {"PYTHONPATH": "${workspaceFolder}/src"}, "cwd": "src"},
        "g": {"command": "x", "args": ["-m", "src.it"], "env": {"P": "${workspaceFolder}"}},
    }
    write(project, {".loom.toml": "", "src/it.py": "", "a/a.json": json.dumps({"servers": theirs})})
    monkeypatch.chdir(project / "a")
    said, src = servers("import", "a.json"), str(project / "src")
    assert [name for name in theirs if f"{name}: it is given whichever" in said] == ["b", "g"]
    assert "src.it means something else" in said
    assert written()[:4] == [
        {"name": "a", "command": f"{project}/run", "args": [f"{project}/a.js"]},
        {"name": "b", "command": f"{project}/run", "args": ["${LOOM_PROJECT_PATH}"]},
        {"name": "c", "command": "./run", "cwd": str(project)},
        {"name": "f", "command": "x", "env": {"PYTHONPATH": src}, "cwd": src},
    ]
    assert "trusted or not" in servers("add", "d", "--cwd", ".", "--", "run")
    assert ". means something else" in servers("add", "e", "--", "run", ".")


def test_a_project_can_switch_off_a_users_server(servers, project):
    assert "needs one" in servers("add", "a", "--scope", "project", "--disabled", code=2)
    servers("add", "a", "--", "run")
    servers("add", "a", "--scope", "project", "--disabled")
    assert written(project / ".loom.toml") == [{"name": "a", "enabled": False}]
    assert servers("list").endswith("run  (disabled)\n")
    servers("add", "a", "--scope", "project", "--timeout-ms", "9")
    assert written(project / ".loom.toml") == [{"name": "a", "enabled": False, "timeout_ms": 9}]
    assert "for a URL" in servers("add", "a", "--scope", "project", "-H", "A: 1", code=2)


def test_a_relative_command_is_found_from_any_cwd(servers, project):
    servers("add", "a", "--scope", "project", "--cwd", "sub", "--", "./run")
    assert written(project / ".loom.toml")[0]["command"] == "${LOOM_PROJECT_PATH}/run"
