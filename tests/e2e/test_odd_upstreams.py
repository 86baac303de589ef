import json
import sys
from pathlib import Path

import pytest

from loom.cli.servers import foreign
from loom.gateway.expand import Expanded
from loom.settings.model import Upstream
from loom.transports.pipes import MESSAGE_LIMIT
from support.command import SERVE
from support.upstreams import SCRIPT, configure, relayed
from support.waiting import all_end, until
from support.wire import Wire


def odd(*habits, **fields):
    script = str(Path(SCRIPT).with_name("odd_upstream.py"))
    return {"name": "odd", "command": sys.executable, "args": [script, *habits], **fields}


def facts(wire, **arguments):
    return json.loads(wire.call("odd_postgres_query", **arguments))


def test_a_tool_whose_name_holds_a_variables_value_can_be_called(project, monkeypatch):
    monkeypatch.setenv("DB", "postgres")
    configure(odd(env={"KIND": "${DB}"}))
    with Wire(project) as wire:
        [name] = until(lambda: relayed(wire), 30).keys() - {"odd_big"}
        assert json.loads(wire.call(name))["tool"] == "postgres_query"


def test_no_line_of_a_value_reaches_the_log(project, monkeypatch):
    monkeypatch.setenv("PEM", "hunter2-first\nhunter2-second\n")
    configure(odd(env={"KEY": "${PEM}"}))
    with Wire(project, command=(*SERVE, "-v")) as wire:
        until(lambda: wire.stderr().count("odd says") == 2, 30)
        assert "hunter2" not in wire.stderr()


@pytest.mark.parametrize("spelling", ["a/b%20c", "a%2Fb%20c", "a%2Fb+c"])
def test_a_value_is_hidden_however_a_url_spells_it(monkeypatch, spelling):
    monkeypatch.setenv("KEY", "a/b c")
    assert Expanded(Upstream(name="a", url="${KEY}")).redact(spelling) == "${KEY}"


def test_a_burst_of_changes_is_not_a_list_for_each(project):
    configure(odd())
    with Wire(project) as wire:
        until(lambda: relayed(wire), 30)
        facts(wire, changes=100)
        until(lambda: facts(wire)["lists"] > 1)
        # Each call gives a reading that is still owed its turn.
        assert [facts(wire)["lists"] for _ in range(100)][-1] < 20


def test_a_local_server_that_fails_to_list_again_is_kept(project):
    configure(odd("unsteady"))
    with Wire(project) as wire:
        until(lambda: relayed(wire), 30)
        pid = facts(wire, changes=1)["pid"]
        until(lambda: "odd did not list its tools again" in wire.stderr())
        assert facts(wire)["pid"] == pid


def test_an_answer_over_the_limit_is_named_as_the_cause(project):
    configure(odd())
    with Wire(project) as wire:
        until(lambda: relayed(wire), 30)
        assert "over the limit of 32 MiB" in wire.refused("crashed", "odd_big", size=MESSAGE_LIMIT)
        facts(wire)


def test_a_server_that_is_removed_while_it_connects_is_ended(project):
    configure({"name": "hung", "command": "sh", "args": ["-c", "echo $$ > pid; exec sleep 600"]})
    with Wire(project):
        note = project / "pid"
        pid = int(until(lambda: note.exists() and note.read_text(), 30))
        configure()
        all_end([pid])


def test_a_command_may_be_under_the_home_folder(project, home):
    (home / "python").symlink_to(Path(sys.executable).resolve())
    configure(odd(command="~/python"))
    with Wire(project) as wire:
        assert until(lambda: relayed(wire), 30)


@pytest.mark.parametrize(
    ("section", "command", "words"),
    [
        ("mcpServers", "npx -y 'a b'", ["npx", "-y", "a b"]),
        ("context_servers", "/My Apps/server", ["/My Apps/server"]),
    ],
)
def test_an_import_splits_a_command_line_but_not_a_path(project, section, command, words):
    file = project / "theirs.json"
    file.write_text(json.dumps({section: {"a": {"command": command}}}))
    [entry] = foreign.read(str(file)).entries
    assert [entry["command"], *entry.get("args", [])] == words
