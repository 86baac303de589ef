import re

import pytest

import loom
from loom import Server, SettingsError
from loom.project.settings.deny import deny_regex
from loom.project.settings.load import load
from loom.project.settings.places import find_root, user_file
from support.calls import refused
from support.repos import write


def write_user(text):
    write(user_file().parent, {user_file().name: text})


def test_each_layer_beats_the_one_below(project, monkeypatch):
    def surface(flags=None):
        return load(project, flags).settings.mcp.surface

    assert surface() == "full"
    write_user('[mcp]\nsurface = "core"')
    assert surface() == "core"
    write(project, {".loom.toml": '[mcp]\nsurface = "full"'})
    assert surface() == "full"
    write(project, {".loom.local.toml": '[mcp]\nsurface = "core"'})
    assert surface() == "core"
    monkeypatch.setenv("LOOM_MCP_SURFACE", "full")
    assert surface() == "full"
    assert surface({"mcp.surface": "core"}) == "core"


def test_read_only_sticks_and_deny_lists_add_up(project, monkeypatch):
    write_user('[mcp]\nread_only = true\n[workspace]\ndeny = ["a"]')
    write(project, {".loom.toml": '[mcp]\nread_only = false\n[workspace]\ndeny = ["b"]'})
    monkeypatch.setenv("LOOM_READ_ONLY", "off")
    settings = load(project).settings
    assert settings.mcp.read_only and settings.workspace.deny == ["a", "b"]


@pytest.mark.parametrize("name", [".loom.toml", ".loom.local.toml"])
def test_a_project_cannot_run_code_or_loosen_a_guard_unasked(project, name):
    write_user("[shell]\nnetwork = false")
    text = """
        tools.modules = ["x.py"]
        model.editor = "openai:x"
        mcp.servers = [{name = "x", command = "x"}]
        shell = {env = {A = "1"}, sandbox = false, network = true, writable = ["/"], timeout_ms = 9}
    """
    write(project, {name: text})
    loaded = load(project)
    flags = {"shell.timeout_ms": 9}
    assert loaded.settings == load(None, flags).settings
    assert len(loaded.sensitive) == 7 and "tools.modules" in loaded.warnings[0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[mcp]\nsurfce = 1", "mcp.surfce is not a setting. Did you mean 'surface'?"),
        ('[[mcp.servers]]\nname = "a"\ncomand = "b"', "Did you mean 'command'?"),
        ('[mcp]\nsurface = "all"', "mcp.surface: Input should be 'core', 'full' or 'companion'."),
        ('[mcp]\nserver_enabled = "no"', "mcp.server_enabled: Input should be a valid boolean."),
        ("[shell]\ntimeout_ms = true", "shell.timeout_ms: Input should be a valid integer."),
        ("[shell]\nactivate = 1", "shell.activate.bool: Input should be a valid boolean."),
        ("[shell.env]\nA = 1", "shell.env.A: Input should be a valid string."),
        ('[workspace]\ndeny = "a"', "workspace.deny: Input should be a valid list."),
        ("[workspace]\ndeny = [1]", "workspace.deny.0: Input should be a valid string."),
        ("[history]\nmax_days = nan", "history.max_days: Input should be greater than 0."),
        ('[history]\nmax_size = "1KB"', "Input should be greater than or equal to 1000000."),
        ('[mcp]\nmax_result_bytes = "2MB"', "Input should be less than or equal to 1048576."),
        ("[[languages]]\nenabled = true", "languages.0.name: Field required."),
        ('[[languages]]\nname = "a\\n"', "languages.0.name: String should match pattern"),
        ("server_enabled = false", "Put it under [mcp]."),
        ("[mcp", "is not valid TOML"),
        ("[mcp]".encode("utf-16"), "Save it as UTF-8."),
    ],
)
def test_a_bad_file_is_named_with_the_repair(project, text, said):
    write(project, {".loom.toml": text})
    with pytest.raises(SettingsError, match=rf"\.loom\.toml.*{re.escape(said)}"):
        load(project)


def test_a_file_with_a_bom_and_crlf_reads_the_same_and_an_unknown_section_warns(project):
    assert not loom.enabled(project)
    write(project, {".loom.toml": "\ufeff[mcp]\r\nserver_enabled = true # é\r\n[shel]\r\n"})
    assert loom.enabled(project)
    assert "Did you mean 'shell'?" in load(project).warnings[0]


def test_a_misspelt_switch_is_an_error_rather_than_off(monkeypatch):
    monkeypatch.setenv("LOOM_READ_ONLY", "ture")
    with pytest.raises(SettingsError, match="LOOM_READ_ONLY=ture"):
        load(None)


def test_the_root_is_named_or_found_but_never_home(project, home, monkeypatch):
    write(project, {".loom.toml": "", "a/b/c": ""})
    write(home, {".git/HEAD": "", "notes/a": ""})
    for start, root in (project / "a/b", project), (home / "notes", home / "notes"), (home, None):
        monkeypatch.chdir(start)
        assert find_root() == root
    assert find_root(home) == home
    monkeypatch.setenv("LOOM_PROJECT_PATH", str(project / "a"))
    assert find_root() == project / "a" and find_root(project) == project
    with pytest.raises(SettingsError, match="not a folder"):
        find_root(project / "missing")


def test_with_no_root_tools_give_the_repair(monkeypatch):
    monkeypatch.chdir("/")
    with Server().start() as running:
        assert "--project" in refused(running, "not_configured", "shell", command="true")
        assert running.call("server_info")["root"] is None


def test_deny_rules_match_as_gitignore_does():
    deny = re.compile(deny_regex(("secrets/**", "*.token", "/top", "vault/")))
    denied = ".env a/.env.local id_rsa a/tls.key privkey.pem secrets/a/b a/.b.token top a/vault/x"
    allowed = ".env.example a/.env.local.sample id_rsa.pub cert.pem a/secrets/b a/top env .envrc"
    assert [name for name in f"{denied} {allowed}".split() if deny.match(name)] == denied.split()


def test_a_disabled_tool_is_gone(project):
    write(project, {".loom.toml": '[tools]\ndisabled = ["shell"]'})
    with Server(project=project).start() as running:
        assert "shell" not in [listing["name"] for listing in running.tools()]
        refused(running, "not_found", "shell", command="true")
