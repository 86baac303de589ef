import pytest

from loom import FileRead, Server, SettingsError, ToolError
from support import upstreams


@pytest.mark.parametrize(("gateway", "notices"), [(None, 1), (False, 0)])
def test_a_script_says_once_which_servers_it_ignores(project, caplog, gateway, notices):
    upstreams.configure(upstreams.local("far"), upstreams.local("off", enabled=False))
    with Server(tools=[FileRead], project=project, gateway=gateway).start() as running:
        running.supervisor.reloader.reload()
        assert [each["name"] for each in running.tools()] == ["file_read"]
    assert caplog.text.count("ignores mcp.servers: far. Pass Server(gateway=True)") == notices


def test_the_built_in_server_can_go_without_the_gateway(project):
    upstreams.configure(upstreams.local("far"))
    with Server(project=project, gateway=False).start() as running:
        assert not [each for each in running.tools() if "far" in each["name"]]


def test_a_script_can_opt_out_of_the_projects_settings(project):
    (project / "a.txt").write_text("a")
    (project / ".loom.toml").write_text('tools.disabled = ["file_read"]\n')
    with Server(tools=[FileRead], project=project).start() as running, pytest.raises(ToolError):
        running.call("file_read", path="a.txt")
    (project / ".loom.local.toml").write_text("broken [")
    with pytest.raises(SettingsError):
        Server(tools=[FileRead], project=project).start()
    with Server(tools=[FileRead], project=project, project_settings=False).start() as running:
        running.supervisor.reloader.reload()
        assert "a" in running.call("file_read", path="a.txt")
